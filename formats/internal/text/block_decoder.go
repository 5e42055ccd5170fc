package text

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// lineField is the virtual column that has the line of each row. Its index follows those of the
// table's own columns.
var lineField = arrow.Field{Name: connector.LineColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true}

// A projection is a choice of columns to decode.
type projection struct {
	columns []int // indexes in the table, in ascending order
	schema  *arrow.Schema
}

func newProjection(t *Table, columns []int) projection {
	wantsLines := len(columns) > 0 && columns[len(columns)-1] >= len(t.columns)
	if len(columns) == len(t.columns) && !wantsLines {
		return projection{columns: columns, schema: t.layout.Schema}
	}
	fields := make([]arrow.Field, len(columns))
	for i, index := range columns {
		fields[i] = lineField
		if index < len(t.columns) {
			fields[i] = t.layout.Schema.Field(index)
		}
	}
	return projection{columns: columns, schema: arrow.NewSchema(fields, nil)}
}

// A blockDecoder converts the blocks of one pass over a file to Arrow. A cell that does not fit
// becomes NULL, and adds a fault to its block. It is safe for concurrent use.
type blockDecoder struct {
	ctx    context.Context
	table  *Table
	mem    memory.Allocator
	points pointChecker
}

func newBlockDecoder(ctx context.Context, t *Table, mem memory.Allocator) *blockDecoder {
	return &blockDecoder{ctx: ctx, table: t, mem: mem, points: pointChecker{src: t.src}}
}

// decodeBatch decodes all rows of b.
func (d *blockDecoder) decodeBatch(b *raw.Block, p projection) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(p.columns))
	defer column.Release(arrays)
	for i, index := range p.columns {
		var data arrow.ArrayData
		if index < len(d.table.columns) {
			data = d.decodeColumn(b, d.table.columns[index], p.schema.Field(i).Type)
		} else {
			data = d.lineNumbers(b)
		}
		arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	return array.NewRecordBatch(p.schema, arrays, int64(len(b.Rows)))
}

func (d *blockDecoder) lineNumbers(b *raw.Block) arrow.ArrayData {
	buffer, lines := pool.Buffer[int64](d.mem, len(b.Rows))
	defer buffer.Release()
	for row, span := range b.Rows {
		lines[row] = b.LineOf(span)
	}
	return array.NewData(lineField.Type, len(lines), []*memory.Buffer{nil, buffer}, nil, 0, 0)
}

func (d *blockDecoder) decodeColumn(b *raw.Block, c tableColumn, dt arrow.DataType) arrow.ArrayData {
	src := d.table.src
	cells, decoded := c.decode(src, b, dt, d.mem)

	// Every cell of a block may be bad in the same way, so equal explanations share one string.
	var shared explanation
	b.Faults = slices.Grow(b.Faults, len(decoded.BadRows))
	for _, row := range decoded.BadRows {
		value, ok := cells.Value(row)
		if !ok {
			value = cells.At(row).In(b.Text)
		}
		if why := c.explain(value, src.JSON); why != shared {
			shared = why
		}
		b.Faults = append(b.Faults, c.fault(b.Rows[row], value, shared))
	}

	d.checkNumbers(b, c, cells, decoded)
	return decoded.Data
}

// checkNumbers adds a fatal fault to b if the decoded numbers are inconsistent with the rest of their column.
func (d *blockDecoder) checkNumbers(b *raw.Block, c tableColumn, cells *raw.Column, decoded decode.Result) {
	if c.IsNumeric() {
		checkCurrency(b, c, cells, decoded.Currencies, d.table.currencies)
		d.points.check(d.ctx, b, c, cells, decoded.Retried)
	}
}
