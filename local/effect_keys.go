package local

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// givenKeys are the keys that an effect was given, numbered in order.
type givenKeys struct {
	shape
	set    *keys.Set
	len    int
	schema *arrow.Schema // the key columns in the table's order, as they are compared
	fields []int         // their places in the table

	// filters has the values of each key column whose type a filter spells exactly.
	filters map[string]*keys.FilterBuilder
}

func (s shape) newKeys() (*givenKeys, error) {
	set, err := keys.New(s.declared, s.key)
	if err != nil {
		return nil, err
	}
	k := &givenKeys{shape: s, set: set, filters: map[string]*keys.FilterBuilder{}}
	var columns connector.Columns
	for i, f := range s.declared.Fields() {
		if k.isKey(f.Name) {
			t, _ := connector.TypeOf(f.Type) // The set has taken it.
			k.fields, columns = append(k.fields, i), append(columns, connector.Column{Name: f.Name, Type: t})
			if filter := keys.NewFilterBuilder(connector.Column{Name: f.Name, Type: t}, maxKeyRanges); filter != nil {
				k.filters[f.Name] = filter
			}
		}
	}
	k.schema = columns.Schema()
	return k, nil
}

// maxKeyRanges bounds the ranges in the filter of a key column. It is tested only against statistics, so it can have many.
const maxKeyRanges = 1000

func (s shape) isKey(name string) bool { return slices.Contains(s.key, name) }

// add adds the key of each row, and refuses one that is NULL or repeated.
func (k *givenKeys) add(batch arrow.RecordBatch) error {
	if err := k.set.Add(batch); err != nil {
		return err
	}
	k.len += int(batch.NumRows())
	for name, filter := range k.filters {
		if filter.Add(batch.Column(batch.Schema().FieldIndices(name)[0])) != nil {
			delete(k.filters, name) // Statistics only ever save work.
		}
	}
	return nil
}

// addFitting is add for a batch of the key columns, without the rows that their
// types cannot hold. Halving finds those in few passes, however many they are.
func (k *givenKeys) addFitting(batch arrow.RecordBatch) error {
	fitted, err := column.ConvertBatch(pool.Allocator, batch, k.schema)
	if fitted != nil {
		defer fitted.Release()
	}
	if err == nil {
		return k.add(fitted)
	}
	if _, misfit := errors.AsType[*column.ValueError](err); !misfit {
		return err
	}
	n := batch.NumRows()
	if n == 1 {
		return nil
	}
	low, high := batch.NewSlice(0, n/2), batch.NewSlice(n/2, n)
	defer low.Release()
	defer high.Release()
	if err := k.addFitting(low); err != nil {
		return err
	}
	return k.addFitting(high)
}

// search finds the rows that have the keys added so far.
func (k *givenKeys) search() *search {
	var terms connector.Conjunction
	for _, values := range k.filters {
		terms = append(terms, values.Filter())
	}
	where, _ := predicate.Bind(terms, k.declared) // Without it every part is decoded.
	return &search{k.request(k.fields, where), func(batch arrow.RecordBatch) (rows, keys []int32, err error) {
		all, err := k.set.Match(make([]int32, 0, batch.NumRows()), batch)
		keys = all[:0]
		for row, key := range all {
			if key >= 0 {
				rows, keys = append(rows, int32(row)), append(keys, key)
			}
		}
		return rows, keys, err
	}}
}
