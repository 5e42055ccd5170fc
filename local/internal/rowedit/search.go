package rowedit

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

// A search finds rows of a table, by their values in some columns or by a filter.
type search struct {
	// request names the fields that find needs, and the parts of the table that may match.
	request formats.Request

	// find returns the matching rows of a batch of the requested fields, in ascending order.
	// A search by values also returns, for each row, the number of the given row that it equals.
	// It is safe for concurrent use.
	find func(batch arrow.RecordBatch) (rows, keyNumbers []int32, err error)

	byValues bool // a [keySet] or a [matchSet] finds the rows
	isAll    bool // it finds every row, whatever its values
}

// request asks for some fields. Unless where is nil, it skips the parts of a table whose
// statistics show that they cannot match.
func (s Schema) request(fields []int, where *predicate.Predicate) formats.Request {
	request := formats.Request{Fields: slices.Sorted(slices.Values(fields)), Allocator: pool.Allocator}
	if where == nil {
		return request
	}
	request.MayMatch = func(parts int, bounds func(field int) formats.Bounds) []bool {
		return where.MayMatch(pool.Allocator, parts, func(field int) predicate.Bounds {
			// Statistics describe the stored type, and say nothing about a type that sorts differently.
			if !column.KeepsOrder(s.stored.Field(field).Type, s.declared.Field(field).Type) {
				return predicate.Bounds{}
			}
			return predicate.Bounds(bounds(field))
		})
	}
	return request
}

// searchWhere returns a search for the rows for which filter is true.
func (s Schema) searchWhere(filter connector.Filter) (*search, error) {
	where, err := predicate.Bind(filter, s.declared)
	if err != nil {
		return nil, err
	}
	filterFields := where.Fields()
	request := s.request(filterFields, where)
	find := func(batch arrow.RecordBatch) (rows, _ []int32, err error) {
		columns := make([]arrow.Array, len(filterFields))
		defer column.Release(columns)
		for i, field := range filterFields {
			batchIndex, _ := slices.BinarySearch(request.Fields, field)
			columns[i], err = column.Convert(pool.Allocator, batch.Column(batchIndex), s.declared.Field(field).Type)
			if err != nil {
				return nil, nil, fmt.Errorf("column %q: %w", batch.ColumnName(batchIndex), err)
			}
		}
		rows, err = where.SelectColumns(pool.Allocator, columns, int(batch.NumRows()))
		return rows, nil, err
	}
	return &search{request: request, find: find}, nil
}

// searchAll returns a search that finds every row, and reads no column.
func (s Schema) searchAll() *search {
	find := func(batch arrow.RecordBatch) (rows, _ []int32, _ error) {
		return rowNumbers(int(batch.NumRows())), nil, nil
	}
	return &search{request: s.request(nil, nil), find: find, isAll: true}
}

// HasValues reports whether one of the columns is not NULL in some row of table that
// matches where. A nil filter matches every row.
func (s Schema) HasValues(ctx context.Context, table formats.Table, where connector.Filter, columns ...string) (bool, error) {
	var anyNotNull connector.Disjunction
	for _, name := range columns {
		anyNotNull = append(anyNotNull, connector.Not(connector.IsNull(name)))
	}
	filter := connector.Conjunction{anyNotNull}
	if where != nil {
		filter = append(filter, where)
	}
	values, err := s.searchWhere(filter)
	if err != nil {
		return false, err
	}
	row, err := values.firstMatch(ctx, table)
	return row != "", err
}

// alsoReading returns a search that finds the same rows, and also requests some other fields.
func (s *search) alsoReading(fields []int) *search {
	request := s.request
	request.Fields = slices.Concat(s.request.Fields, fields)
	slices.Sort(request.Fields)
	request.Fields = slices.Compact(request.Fields)
	if len(request.Fields) == len(s.request.Fields) {
		return s
	}
	find := func(batch arrow.RecordBatch) (rows, keyNumbers []int32, err error) {
		original := SelectColumns(batch, func(name string) bool {
			batchIndex := batch.Schema().FieldIndices(name)[0]
			field := request.Fields[batchIndex]
			return slices.Contains(s.request.Fields, field)
		})
		defer original.Release()
		return s.find(original)
	}
	return &search{request: request, find: find}
}

// except returns a search for the rows that s finds and other does not.
func (s *search) except(other *search) *search {
	included := s.alsoReading(other.request.Fields)
	excluded := other.alsoReading(s.request.Fields)
	find := func(batch arrow.RecordBatch) (rows, _ []int32, err error) {
		rows, _, err = included.find(batch)
		if len(rows) == 0 || err != nil {
			return nil, nil, err
		}
		excludedRows, _, err := excluded.find(batch)
		rows = slices.DeleteFunc(rows, func(row int32) bool {
			_, isExcluded := slices.BinarySearch(excludedRows, row)
			return isExcluded
		})
		return rows, nil, err
	}
	return &search{request: included.request, find: find}
}

// columnOf returns the column of a batch that holds a requested field of the table.
func (s *search) columnOf(batch arrow.RecordBatch, field int) arrow.Array {
	batchIndex, _ := slices.BinarySearch(s.request.Fields, field)
	return batch.Column(batchIndex)
}

// firstMatch returns the requested fields of the first matching row of table, as text, or ""
// if no row matches. It stops reading at that row.
func (s *search) firstMatch(ctx context.Context, table formats.Table) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cursor, err := table.Scan(ctx, s.request)
	if err != nil {
		return "", err
	}
	defer cursor.Close()
	nextJob := func() (func() (string, error), error) {
		decode, err := cursor.Next()
		return func() (string, error) { return s.firstMatchInBatch(decode) }, err
	}
	matches := parallel.Start(ctx, allCores, nextJob, func(string) {})
	defer matches.Close()
	defer cancel() // This runs before Close, so that Close does not wait for jobs to finish their work.
	for {
		row, err := matches.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return "", nil
		}
		if row != "" || err != nil {
			return row, err
		}
	}
}

func (s *search) firstMatchInBatch(decode formats.Job) (string, error) {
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
	return plans.FormatRow(batch, int(rows[0])), nil
}
