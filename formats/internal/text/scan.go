package text

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A read that goes on after bad rows cuts blocks of faultyBlock bytes while it finds
// more than one fault in every bytesPerFault.
const (
	faultyBlock   = 64 << 10
	bytesPerFault = 256
)

// A cursor makes a job of each block.
type cursor struct {
	*Table
	ctx      context.Context
	relay    *relay
	mem      memory.Allocator
	schema   *arrow.Schema
	wanted   []int // the columns of the batches
	tested   []int // other columns that must parse all the same
	all      bool  // every column is wanted
	tolerant bool

	// manyFaults says that the latest block had many bad cells. A fault takes far more memory
	// than its cell, so blocks are kept small while that lasts.
	manyFaults atomic.Bool

	remarks
	lateAmbiguity lateAmbiguity
}

// Scan prepares to decode the rows.
func (t *Table) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	return t.newCursor(ctx, req)
}

func (t *Table) newCursor(ctx context.Context, req formats.Request) (*cursor, error) {
	r, err := t.relay(req.Limit > 0 || req.Tolerant, req.Unpacked)
	if err != nil {
		return nil, err
	}
	c := &cursor{Table: t, ctx: ctx, relay: r, mem: req.Allocator, wanted: req.Fields, tolerant: req.Tolerant}
	found := 0
	for i, col := range t.columns {
		if found < len(req.Fields) && req.Fields[found] == i {
			found++
		} else if req.Tolerant || col.declared && col.typ != connector.String {
			c.tested = append(c.tested, i)
		}
	}
	if c.all, c.schema = found == len(t.columns), t.layout.Schema; c.all && found == len(req.Fields) {
		return c, nil
	}
	fields := make([]arrow.Field, 0, len(req.Fields))
	for _, i := range req.Fields[:found] {
		fields = append(fields, t.layout.Schema.Field(i))
	}
	if found < len(req.Fields) {
		fields = append(fields, lineField)
	}
	c.schema = arrow.NewSchema(fields, nil)
	return c, nil
}

func (c *cursor) Next() (formats.Job, error) {
	if c.manyFaults.Load() {
		c.relay.size = min(c.relay.size, faultyBlock)
	}
	split, err := c.relay.next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		b := split()
		if b == nil {
			return nil, nil
		}
		defer b.Release()
		return c.batch(b)
	}, nil
}

// batch decodes the rows of b that precede its first fault, or all that are good.
func (c *cursor) batch(b *Block) (arrow.RecordBatch, error) {
	if len(c.Options.Columns) == 0 && (c.all || c.tolerant) {
		b.Faults, b.Strays = append(b.Faults, b.Strays...), nil // All was asked for, so none may be dropped.
	}
	c.observe(c.ctx, c.Table, b)
	for _, index := range c.tested {
		c.decodeColumn(b, c.columns[index], c.columns[index].typ.Arrow()).Release()
	}
	batch := c.decode(b, c.wanted, c.schema)
	if c.tolerant {
		c.manyFaults.Store(len(b.Faults) > b.End/bytesPerFault)
	}
	if len(b.Faults) == 0 {
		return batch, nil
	}
	defer batch.Release()
	if c.tolerant {
		return c.withoutBadRows(b, batch)
	}
	first := b.firstFault()
	return batch.NewSlice(0, int64(b.rowsBefore(first.Start))), c.ErrorOf(b, first)
}

// decode returns some columns of all rows of b.
func (c *cursor) decode(b *Block, columns []int, schema *arrow.Schema) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	defer column.Release(arrays)
	for i, index := range columns {
		var data arrow.ArrayData
		if index < len(c.columns) {
			data = c.decodeColumn(b, c.columns[index], schema.Field(i).Type)
		} else {
			data = c.lines(b)
		}
		arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	return array.NewRecordBatch(schema, arrays, int64(len(b.Rows)))
}

var lineField = arrow.Field{Name: connector.LineColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true}

func (c *cursor) lines(b *Block) arrow.ArrayData {
	buf, lines := pool.Buffer[int64](c.mem, len(b.Rows))
	defer buf.Release()
	for row, span := range b.Rows {
		lines[row] = b.lineOf(span)
	}
	return array.NewData(lineField.Type, len(lines), []*memory.Buffer{nil, buf}, nil, 0, 0)
}

// decodeColumn adds a fault to b for each cell that does not fit.
func (c *cursor) decodeColumn(b *Block, col tableColumn, dt arrow.DataType) arrow.ArrayData {
	d := decoder{cells: c.cells(b, col), mem: c.mem, depth: c.Limits.Depth, amounts: col.declared && col.isNumeric()}
	if c.Sheet != nil {
		c.fit(b, col, d.cells)
	}
	data := d.decode(col.reading, dt)
	var why explanation // Faults share its memory, since every cell of a block may be bad in the same way.
	b.Faults = slices.Grow(b.Faults, len(d.bad))
	for _, row := range d.bad {
		value, ok := d.value(row)
		if !ok {
			value = d.at(row).In(b.Text)
		}
		if own := col.whyNot(value, c.JSON); own != why {
			why = own
		}
		b.Faults = append(b.Faults, col.fault(b.Rows[row], value, why))
	}
	if col.isNumeric() {
		c.checkCurrencies(b, col, &d)
		c.checkAssumedPoint(b, col, &d)
	}
	return data
}

func (c *cursor) Notes() []string { return c.notes(c.Source) }

func (c *cursor) Stats() connector.Stats { return connector.Stats{FilesRead: 1} }

func (c *cursor) Close() {}
