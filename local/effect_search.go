package local

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A search finds some rows of a table, by their keys or by a filter.
type search struct {
	formats.Request

	// find returns the matching rows of a batch that has the requested fields. A
	// search by key also returns the number of each one's key. It is safe for
	// concurrent use.
	find func(batch arrow.RecordBatch) (rows, keys []int32, err error)
}

// request asks for some fields, in the parts of a file that could match where,
// which may be nil.
func (s shape) request(fields []int, where *predicate.Predicate) formats.Request {
	req := formats.Request{Fields: slices.Sorted(slices.Values(fields)), Allocator: pool.Allocator}
	if where == nil {
		return req
	}
	req.MayMatch = func(parts int, bounds func(field int) formats.Bounds) []bool {
		return where.MayMatch(pool.Allocator, parts, func(field int) (b predicate.Bounds) {
			if column.KeepsOrder(s.native.Field(field).Type, s.declared.Field(field).Type) {
				b = predicate.Bounds(bounds(field))
			}
			return b
		})
	}
	return req
}

// withFileColumn lets a filter on a folder test the path of a row's file. That is the
// first virtual field, so a request numbers it right after the table's own.
func (s shape) withFileColumn(folder formats.Layout) shape {
	if file := folder.Virtual[0]; !s.native.HasField(file.Name) {
		s.native = arrow.NewSchema(append(s.native.Fields(), file), nil)
		s.declared = arrow.NewSchema(append(s.declared.Fields(), file), nil)
	}
	return s
}

// searchWhere finds the rows for which filter is true.
func (s shape) searchWhere(filter connector.Filter) (*search, error) {
	where, err := predicate.Bind(filter, s.declared)
	if err != nil {
		return nil, err
	}
	if err := plans.CheckDeleteFilter(filter); err != nil {
		return nil, err
	}
	tested := where.Fields()
	req := s.request(tested, where)
	return &search{req, func(batch arrow.RecordBatch) (rows, _ []int32, err error) {
		columns := make([]arrow.Array, len(tested))
		defer column.Release(columns)
		for i, field := range tested {
			at, _ := slices.BinarySearch(req.Fields, field)
			if columns[i], err = column.Convert(pool.Allocator, batch.Column(at), s.declared.Field(field).Type); err != nil {
				return nil, nil, fmt.Errorf("column %q: %w", batch.ColumnName(at), err)
			}
		}
		rows, err = where.SelectColumns(pool.Allocator, columns, int(batch.NumRows()))
		return rows, nil, err
	}}, nil
}

// searchAll finds every row, and reads no column to do so.
func (s shape) searchAll() *search {
	return &search{s.request(nil, nil), func(batch arrow.RecordBatch) (rows, _ []int32, _ error) {
		return firstRowNumbers(int(batch.NumRows())), nil, nil
	}}
}

// firstRowNumbers returns the numbers below n, in order.
func firstRowNumbers(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// withFields finds the same rows as s, and also reads some other fields of the table.
func (s *search) withFields(fields []int) *search {
	req := s.Request
	req.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Fields, fields))))
	if len(req.Fields) == len(s.Fields) {
		return s
	}
	return &search{req, func(batch arrow.RecordBatch) (rows, keys []int32, err error) {
		own := pickColumns(batch, func(name string) bool {
			return slices.Contains(s.Fields, req.Fields[batch.Schema().FieldIndices(name)[0]])
		})
		defer own.Release()
		return s.find(own)
	}}
}

// columnOf returns one of the requested fields of a batch, by its place in the table.
func (s *search) columnOf(batch arrow.RecordBatch, field int) arrow.Array {
	at, _ := slices.BinarySearch(s.Fields, field)
	return batch.Column(at)
}

// without finds the rows that s does, and other does not.
func (s *search) without(other *search) *search {
	s, other = s.withFields(other.Fields), other.withFields(s.Fields)
	return &search{s.Request, func(batch arrow.RecordBatch) (rows, _ []int32, err error) {
		if rows, _, err = s.find(batch); len(rows) == 0 || err != nil {
			return nil, nil, err
		}
		others, _, err := other.find(batch)
		return slices.DeleteFunc(rows, func(row int32) bool {
			_, found := slices.BinarySearch(others, row)
			return found
		}), nil, err
	}}
}

// matchesAny tells whether a batch of the requested fields has a matching row.
func (s *search) matchesAny(batch arrow.RecordBatch) (bool, error) {
	rows, _, err := s.find(batch)
	return len(rows) > 0, err
}

// first returns the requested fields of the first row of table that matches, as
// text, or "" if none does. It reads no further.
func (s *search) first(ctx context.Context, table formats.Table) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cursor, err := table.Scan(ctx, s.Request)
	if err != nil {
		return "", err
	}
	defer cursor.Close()
	found := parallel.Start(ctx, 0, func() (func() (string, error), error) {
		decode, err := cursor.Next()
		return func() (string, error) { return s.firstOf(decode) }, err
	}, func(string) {})
	defer found.Close()
	defer stop() // First, so that jobs give up.
	for {
		if row, err := found.Next(); err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return "", nil
		} else if row != "" || err != nil {
			return row, err
		}
	}
}

func (s *search) firstOf(decode formats.Job) (string, error) {
	batch, err := decode()
	if batch != nil {
		defer batch.Release()
	}
	if batch == nil || err != nil {
		return "", err
	}
	rows, _, err := s.find(batch)
	if len(rows) == 0 {
		return "", err
	}
	return plans.SpellRow(batch, int(rows[0])), nil
}
