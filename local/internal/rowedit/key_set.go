package rowedit

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// maxKeyRanges limits the ranges in the filter for one key column. That filter is tested only
// against statistics, and never against rows, so it can afford many.
const maxKeyRanges = 1000

// A keySet holds the keys that an effect was given. Each key has a number, which is its
// position in the order in which the keys were added.
type keySet struct {
	table Schema
	set   *keys.Set
	count int

	columns *arrow.Schema // the key columns in the table's order, with their declared types
	fields  []int         // their indexes in the table

	// filters collects the values of each key column whose type a filter can express exactly.
	// A search uses them to skip the parts of a table that statistics rule out.
	filters map[string]*keys.FilterBuilder
}

func newKeySet(table Schema) (*keySet, error) {
	set, err := keys.New(table.declared, table.key)
	if err != nil {
		return nil, err
	}
	k := &keySet{table: table, set: set, filters: map[string]*keys.FilterBuilder{}}
	var columns connector.Columns
	for i, field := range table.declared.Fields() {
		if !table.isKey(field.Name) {
			continue
		}
		typ, _ := connector.TypeOf(field.Type) // keys.New has accepted the type.
		keyColumn := connector.Column{Name: field.Name, Type: typ}
		k.fields = append(k.fields, i)
		columns = append(columns, keyColumn)
		if filter := keys.NewFilterBuilder(keyColumn, maxKeyRanges); filter != nil {
			k.filters[field.Name] = filter
		}
	}
	k.columns = columns.Schema()
	return k, nil
}

// add adds the key of each row. It refuses a key that is NULL or repeated.
func (k *keySet) add(batch arrow.RecordBatch) error {
	if err := k.set.Add(batch); err != nil {
		return err
	}
	k.count += int(batch.NumRows())
	for name, filter := range k.filters {
		if err := filter.Add(columnNamed(batch, name)); err != nil {
			delete(k.filters, name) // The filter only saves work, so the search can do without it.
		}
	}
	return nil
}

// addConvertible converts a batch of the key columns to the table's types, and adds its keys.
// It skips the rows that those types cannot hold, since the table cannot have such a key.
func (k *keySet) addConvertible(batch arrow.RecordBatch) error {
	return forEachConvertible(batch, 0, func(part arrow.RecordBatch, _ int) error {
		converted, err := convertBatch(part, k.columns)
		if err != nil {
			return err
		}
		defer converted.Release()
		return k.add(converted)
	})
}

// search returns a search for the rows that have one of the keys added so far.
func (k *keySet) search() *search {
	var terms connector.Conjunction
	for _, filter := range k.filters {
		terms = append(terms, filter.Filter())
	}
	where, _ := predicate.Bind(terms, k.table.declared) // If this fails, no part is skipped.
	return &search{request: k.table.request(k.fields, where), find: k.find, byValues: true}
}

func (k *keySet) find(batch arrow.RecordBatch) (rows, keyNumbers []int32, err error) {
	byRow, err := k.set.Match(make([]int32, 0, batch.NumRows()), batch)
	keyNumbers = byRow[:0]
	for row, number := range byRow {
		if number >= 0 {
			rows = append(rows, int32(row))
			keyNumbers = append(keyNumbers, number)
		}
	}
	return rows, keyNumbers, err
}

// checkAbsentFrom fails if table has a row with one of the keys. It ignores the rows that the
// searches in removed find, since the effect removes those.
func (k *keySet) checkAbsentFrom(ctx context.Context, table formats.Table, removed ...*search) error {
	duplicates := k.search()
	for _, other := range removed {
		duplicates = duplicates.except(other)
	}
	key, err := duplicates.firstMatch(ctx, table)
	if key != "" {
		return connector.Errorf(connector.ErrInvalid, "the table already has the key %s; an upsert would update its row", key)
	}
	return err
}
