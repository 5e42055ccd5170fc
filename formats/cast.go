package formats

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// SchemaForWrite returns the schema in which rows are written to a table that has declared columns.
// The declared columns come first, in their order and types. The other columns of rows follow
// unchanged. It fails with [connector.ErrInvalid] if rows lacks a declared column.
func SchemaForWrite(rows *arrow.Schema, declared connector.Columns) (*arrow.Schema, error) {
	var fields []arrow.Field
	isDeclared := make([]bool, rows.NumFields())
	for _, c := range declared {
		i, err := column.Find(rows, c.Name)
		if err != nil {
			return nil, rowsMismatchError(err)
		}
		isDeclared[i] = true
		fields = append(fields, arrow.Field{Name: c.Name, Type: column.Declared(c.Type, rows.Field(i).Type), Nullable: true})
	}
	for i, field := range rows.Fields() {
		if !isDeclared[i] {
			fields = append(fields, field)
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// Cast converts rows to the column order and the types of schema, matching columns by name.
// The caller releases both rows and the result.
//
// Cast fails with [connector.ErrInvalid] if a column is missing or extra. The result fails
// likewise on a value that the conversion would change, or a NULL in a field that is not nullable.
//
// Cast converts values that are already parsed. To write rows that may come from a text file, a
// connector uses outbox.ConvertRows, which keeps the text of cells such as 1.10.
func Cast(rows array.RecordReader, schema *arrow.Schema) (array.RecordReader, error) {
	// A stream that has already failed may have a meaningless schema, so report its own error.
	if err := rows.Err(); err != nil {
		return nil, err
	}
	c := &caster{rows: rows, target: projection{schema: schema}}
	for _, field := range schema.Fields() {
		i, err := column.Find(rows.Schema(), field.Name)
		if err != nil {
			return nil, rowsMismatchError(err)
		}
		if err := column.Convertible(rows.Schema().Field(i).Type, field.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		c.target.columns = append(c.target.columns, i)
	}
	for _, field := range rows.Schema().Fields() {
		if !schema.HasField(field.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows have a column %q, which the table lacks", field.Name)
		}
	}
	return feed.Reader(schema, c.next, nil), nil
}

func rowsMismatchError(cause error) error {
	return connector.Errorf(connector.ErrInvalid, "the rows do not fit the table: %v", cause)
}

// A caster converts the batches of one call of [Cast].
type caster struct {
	rows     array.RecordReader
	target   projection
	rowsDone int64
}

func (c *caster) next() (arrow.RecordBatch, error) {
	if !c.rows.Next() {
		return nil, cmp.Or(c.rows.Err(), io.EOF)
	}
	ordered := selectColumns(c.rows.RecordBatch(), c.target.columns)
	defer ordered.Release()
	batch, err := column.ConvertBatch(pool.Allocator, ordered, c.target.schema)
	if err != nil {
		releaseIfAny(batch)
		if valueErr, ok := errors.AsType[*column.ValueError](err); ok {
			valueErr.Row += c.rowsDone // Count from the start of the stream, and not of the batch.
		}
		return nil, err
	}
	c.rowsDone += batch.NumRows()
	return batch, nil
}
