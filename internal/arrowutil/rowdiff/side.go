package rowdiff

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
)

// mem allocates all the arrays of this package. The garbage collector frees its memory, so the rows
// that wait for a partner need no reference counts.
var mem = memory.NewGoAllocator()

// A side is one version of the table, and what the first pass has found out about its rows.
type side struct {
	version *Version // nil if the table does not exist on this side
	columns []int    // see [layout]

	// A row is in neither set if it is inserted or deleted.
	unchanged, updated rowSet
}

// A rowSet is a set of row numbers, as a bitmap.
type rowSet []uint64

func (s *rowSet) add(row int64) {
	for int64(len(*s)) <= row/64 {
		*s = append(*s, 0)
	}
	(*s)[row/64] |= 1 << (row % 64)
}

func (s rowSet) has(row int64) bool {
	return row/64 < int64(len(s)) && s[row/64]&(1<<(row%64)) != 0
}

// A cursor reads one side once, in the compared columns.
type cursor struct {
	side   *side
	schema *arrow.Schema
	reader array.RecordReader // nil before the first batch, and after the last
	ended  bool

	batch    arrow.RecordBatch // valid until the next call of advance
	firstRow int64             // the number of the batch's first row
	nextRow  int64
}

func newCursor(s *side, schema *arrow.Schema) *cursor {
	return &cursor{side: s, schema: schema, ended: s.version == nil}
}

// advance moves to the next batch, and reports whether there is one.
func (c *cursor) advance(ctx context.Context) (_ bool, err error) {
	if c.ended {
		return false, nil
	}
	if c.reader == nil {
		if c.reader, err = c.side.version.Read(ctx); err != nil {
			c.reader = nil
			return false, err
		}
	}
	c.releaseBatch()
	if !c.reader.Next() {
		defer c.close()
		return false, c.reader.Err()
	}
	if c.batch, err = c.convert(c.reader.RecordBatch()); err != nil {
		return false, err
	}
	c.firstRow, c.nextRow = c.nextRow, c.nextRow+c.batch.NumRows()
	return true, nil
}

func (c *cursor) releaseBatch() {
	if c.batch != nil {
		c.batch.Release()
		c.batch = nil
	}
}

func (c *cursor) close() {
	c.releaseBatch()
	if c.reader != nil {
		c.reader.Release()
	}
	c.reader, c.ended = nil, true
}

// convert returns a batch of the side's own columns in the compared columns.
func (c *cursor) convert(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	arrays := make([]arrow.Array, c.schema.NumFields())
	defer column.Release(arrays)
	for i, source := range c.side.columns {
		dataType := c.schema.Field(i).Type
		switch {
		case source == absent:
			arrays[i] = column.Nulls(mem, dataType, int(batch.NumRows()))
		case dataType.ID() == arrow.STRING && batch.Column(source).DataType().ID() != arrow.STRING:
			arrays[i], err = asText(batch.Column(source))
		default:
			arrays[i], err = column.Convert(mem, batch.Column(source), dataType)
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(c.schema, arrays, batch.NumRows()), nil
}

func asText(values arrow.Array) (arrow.Array, error) {
	format, err := render.Text(values)
	if err != nil {
		return nil, err
	}
	builder := array.NewStringBuilder(mem)
	var text []byte
	for row := range values.Len() {
		if values.IsNull(row) {
			builder.AppendNull()
			continue
		}
		text = format(text[:0], row)
		builder.BinaryBuilder.Append(text)
	}
	return builder.NewArray(), nil
}

// A digest stands for the values of a row, or of its key.
type digest = xxh3.Uint128

// digestRows returns the digest of each row of batch in the given columns, or in all if columns is nil.
// It hashes the cells as JSON, which has a distinct form on one line for every value of every type.
func digestRows(batch arrow.RecordBatch, columns []int) ([]digest, error) {
	cells := make([]render.Column, 0, batch.NumCols())
	for i, values := range batch.Columns() {
		if columns != nil && !slices.Contains(columns, i) {
			continue
		}
		prepared, err := render.JSONColumn(values)
		if err != nil {
			return nil, err
		}
		cells = append(cells, prepared)
	}
	const null = "" // and not "null", which is a value of a JSON column
	gaps := append(slices.Repeat([]string{","}, len(cells)), "\n")
	text := render.NewRecordTemplate(gaps, null).Append(nil, cells, int(batch.NumRows()))

	digests := make([]digest, 0, batch.NumRows())
	for line := range bytes.Lines(text) {
		digests = append(digests, xxh3.Hash128(line))
	}
	return digests, nil
}
