package local

import (
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// appending streams rows to the end of the table, and holds only their keys.
func appending(s shape, given array.RecordReader) (_ *change, err error) {
	c := new(change)
	if len(s.key) > 0 {
		if c.newKeys, err = s.newKeys(); err != nil {
			return nil, err
		}
	}
	rows, err := s.cast(given)
	if err != nil {
		return nil, err
	}
	if err := s.checkComplete(rows.Schema()); err != nil {
		rows.Release()
		return nil, err
	}
	c.held = append(c.held, rows)
	c.appended = func() (array.RecordReader, error) {
		rows.Retain()
		return mapRows(rows, s.native, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
			if c.newKeys != nil {
				if err := c.newKeys.add(batch); err != nil {
					return nil, err
				}
			}
			return s.widen(batch), nil
		}), nil
	}
	return c, nil
}

// upserting holds all of its rows, since the table asks for them in its own order.
func upserting(s shape, given array.RecordReader) (*change, error) {
	wanted, err := s.newKeys()
	if err != nil {
		return nil, err
	}
	rows, err := s.cast(given)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	all, err := collect(rows)
	if err != nil {
		return nil, err
	}
	if err := wanted.add(all); err != nil {
		all.Release()
		return nil, err
	}
	c := byKeys(wanted)
	c.updates = pickColumns(all, func(name string) bool { return !s.isKey(name) })
	c.held = append(c.held, all, c.updates)
	c.appended = func() (array.RecordReader, error) { return unmatched(s, all, c.matched) }
	return c, nil
}

// unmatched returns the rows whose keys the table lacks, with all its columns.
func unmatched(s shape, all arrow.RecordBatch, matched []atomic.Bool) (array.RecordReader, error) {
	var fresh []int32
	for row := range matched {
		if !matched[row].Load() {
			fresh = append(fresh, int32(row))
		}
	}
	if len(fresh) == 0 {
		return array.NewRecordReader(s.native, nil)
	}
	if err := s.checkComplete(all.Schema()); err != nil {
		return nil, err
	}
	taken := column.TakeBatch(pool.Allocator, all, fresh)
	defer taken.Release()
	wide := s.widen(taken)
	defer wide.Release()
	return array.NewRecordReader(s.native, []arrow.RecordBatch{wide})
}

// deletingKeys checks the keys as they are given, and looks for those that the
// table could hold.
func deletingKeys(s shape, given array.RecordReader) (*change, error) {
	if err := plans.CheckUnread(given); err != nil {
		return nil, err
	}
	keyColumns := slices.DeleteFunc(s.columns(), func(c connector.Column) bool { return !s.isKey(c.Name) })
	given, err := plans.RequestKeys(given, keyColumns, s.required)
	if err != nil {
		return nil, err
	}
	if err := plans.CheckKeyTypes(given.Schema(), s.declared, s.key); err != nil {
		return nil, err
	}
	wanted, err := s.newKeys()
	if err != nil {
		return nil, err
	}
	seen, err := keys.New(given.Schema(), s.key)
	if err != nil {
		return nil, err
	}
	for given.Next() {
		if err := seen.Add(given.RecordBatch()); err != nil {
			return nil, err
		}
		batch := inOrder(given.RecordBatch(), wanted.schema)
		err := wanted.addFitting(batch)
		if batch.Release(); err != nil {
			return nil, err
		}
	}
	if err := given.Err(); err != nil {
		return nil, err
	}
	return byKeys(wanted), nil
}

// inOrder returns the columns of batch that schema names, all of which it has.
func inOrder(batch arrow.RecordBatch, schema *arrow.Schema) arrow.RecordBatch {
	fields, columns := schema.Fields(), make([]arrow.Array, schema.NumFields())
	for i, f := range fields {
		columns[i] = batch.Column(batch.Schema().FieldIndices(f.Name)[0])
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

func byKeys(wanted *givenKeys) *change {
	return &change{search: wanted.search(), matched: make([]atomic.Bool, wanted.len)}
}

func deletingWhere(s shape, filter connector.Filter) (*change, error) {
	found, err := s.searchWhere(filter)
	return &change{search: found}, err
}
