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

// Conform returns the schema under which rows are written to a table: the
// declared columns in their order and types, then the other columns of rows as
// they are. A declared column that rows lacks is [connector.ErrInvalid].
func Conform(rows *arrow.Schema, declared connector.Columns) (*arrow.Schema, error) {
	var fields []arrow.Field
	taken := make([]bool, rows.NumFields())
	for _, c := range declared {
		i, err := column.Find(rows, c.Name)
		if err != nil {
			return nil, misfitRows(err)
		}
		taken[i] = true
		fields = append(fields, arrow.Field{Name: c.Name, Type: column.Declared(c.Type, rows.Field(i).Type), Nullable: true})
	}
	for i, f := range rows.Fields() {
		if !taken[i] {
			fields = append(fields, f)
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// Cast returns rows with the order and types of schema, matching columns by name.
// A missing or extra column, a value that would not stay the same, and a NULL in
// a field that is not nullable are [connector.ErrInvalid].
//
// The caller releases the result, and rows too.
func Cast(rows array.RecordReader, schema *arrow.Schema) (array.RecordReader, error) {
	if err := rows.Err(); err != nil { // It explains more than the schema of a failed stream.
		return nil, err
	}
	c := &casting{rows: rows, to: view{schema: schema}}
	for _, f := range schema.Fields() {
		i, err := column.Find(rows.Schema(), f.Name)
		if err != nil {
			return nil, misfitRows(err)
		}
		if err := column.Convertible(rows.Schema().Field(i).Type, f.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		c.to.columns = append(c.to.columns, i)
	}
	for _, f := range rows.Schema().Fields() {
		if !schema.HasField(f.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows have a column %q, which the table lacks", f.Name)
		}
	}
	return feed.Reader(schema, c.next, nil), nil
}

func misfitRows(err error) error {
	return connector.Errorf(connector.ErrInvalid, "the rows do not fit the table: %v", err)
}

// A casting is the state of one Cast.
type casting struct {
	rows array.RecordReader
	to   view
	done int64
}

func (c *casting) next() (arrow.RecordBatch, error) {
	if !c.rows.Next() {
		return nil, cmp.Or(c.rows.Err(), io.EOF)
	}
	ordered := pick(c.rows.RecordBatch(), c.to.columns)
	defer ordered.Release()
	batch, err := column.ConvertBatch(pool.Allocator, ordered, c.to.schema)
	if err != nil {
		release(batch)
		if misfit, ok := errors.AsType[*column.ValueError](err); ok {
			misfit.Row += c.done
		}
		return nil, err
	}
	c.done += batch.NumRows()
	return batch, nil
}
