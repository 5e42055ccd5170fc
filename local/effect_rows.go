package local

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// fitRows returns rows in the declared columns of table. They fail at a value
// that does not fit, and at a key that is NULL or repeated. The caller releases
// the result, and rows too.
func fitRows(rows array.RecordReader, table Table) (array.RecordReader, error) {
	if err := plans.CheckUnread(rows); err != nil {
		return nil, err
	}
	if err := plans.KeepKeysAsText(rows, table.Key, table.Columns.Names()); err != nil {
		return nil, err
	}
	rows, err := plans.RequestColumns(rows, table.Columns, table.Columns.Names())
	if err != nil {
		return nil, err
	}
	schema, err := formats.Conform(rows.Schema(), table.Columns)
	if err != nil {
		return nil, err
	}
	if rows, err = formats.Cast(rows, schema); err != nil || len(table.Key) == 0 {
		return rows, err
	}
	seen, err := keys.New(schema, table.Key)
	if err != nil {
		rows.Release()
		return nil, err
	}
	return mapRows(rows, schema, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) { return retained(batch, seen.Add(batch)) }), nil
}

// mapRows returns what step makes of each batch of rows, which it takes over.
// The result owns the batches that step returns.
func mapRows(rows array.RecordReader, schema *arrow.Schema, step func(arrow.RecordBatch) (arrow.RecordBatch, error)) array.RecordReader {
	return feed.Reader(schema, func() (arrow.RecordBatch, error) {
		if !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		return step(rows.RecordBatch())
	}, sync.OnceFunc(rows.Release))
}

// retained is the result of a step that passes its batch on, unless it has failed.
func retained(batch arrow.RecordBatch, err error) (arrow.RecordBatch, error) {
	if err != nil {
		return nil, err
	}
	batch.Retain()
	return batch, nil
}

// collect reads rows to their end, as one batch.
func collect(rows array.RecordReader) (arrow.RecordBatch, error) {
	schema := rows.Schema()
	parts, columns := make([][]arrow.Array, schema.NumFields()), make([]arrow.Array, schema.NumFields())
	defer func() { column.Release(slices.Concat(append(parts, columns)...)) }()
	var n int64
	for rows.Next() {
		for i, arr := range rows.RecordBatch().Columns() {
			arr.Retain()
			parts[i] = append(parts[i], arr)
		}
		n += rows.RecordBatch().NumRows()
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	for i, field := range schema.Fields() {
		var err error
		if n == 0 {
			columns[i] = column.Nulls(pool.Allocator, field.Type, 0)
		} else if columns[i], err = array.Concatenate(parts[i], memory.DefaultAllocator); err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "column %q is too large for one item: %v", field.Name, err)
		}
	}
	return array.NewRecordBatch(schema, columns, n), nil
}

// pickColumns returns the columns of batch whose names pass keep, sharing their memory.
func pickColumns(batch arrow.RecordBatch, keep func(name string) bool) arrow.RecordBatch {
	var fields []arrow.Field
	var columns []arrow.Array
	for i, field := range batch.Schema().Fields() {
		if keep(field.Name) {
			fields, columns = append(fields, field), append(columns, batch.Column(i))
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}
