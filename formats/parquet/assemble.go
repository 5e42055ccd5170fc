package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const errInconsistentLevels = encoding.CorruptError("the parts of a nested column disagree")

// An assembler decodes some rows of a field into an array.
type assembler struct {
	mem     memory.Allocator
	wanted  rowRanges
	nextRow int            // the row that the chunks have come to, as wanted counts them
	chunks  []*chunkReader // of the leaves that are still to come
	limit   *rowLimit      // nil unless the batch is one row
}

// assemble returns the values of n, and the levels of one of its leaves. Any leaf
// tells the shape of all that lies above it.
func (a *assembler) assemble(n *schemaNode) (*array.Data, *levels, error) {
	if len(n.children) == 0 {
		r := a.chunks[0]
		a.chunks = a.chunks[1:]
		return a.assembleLeaf(r)
	}
	var lv *levels
	children := make([]arrow.ArrayData, len(n.children))
	for i, child := range n.children {
		data, childLevels, err := a.assemble(child)
		if err != nil {
			return nil, nil, err
		}
		defer data.Release()
		if lv != nil && !lv.agreeDownTo(childLevels, n.levelInfo) {
			return nil, nil, errInconsistentLevels
		}
		if children[i] = data; lv == nil {
			lv = childLevels
		} else {
			childLevels.release()
		}
	}
	valid, length, nulls := lv.validity(a.mem, n.levelInfo)
	if valid != nil {
		defer valid.Release()
	}
	buffers := []*memory.Buffer{valid}
	if n.field.Type.ID() != arrow.STRUCT {
		buf, offsets := pool.Buffer[int32](a.mem, length+1)
		defer buf.Release()
		if !lv.fillOffsets(offsets, n.levelInfo) {
			return nil, nil, errInconsistentLevels
		}
		buffers = append(buffers, buf)
	}
	if n.field.Type.ID() == arrow.MAP && children[0].Children()[0].NullN() > 0 {
		return nil, nil, corruptf("a map has a NULL key")
	}
	return array.NewData(n.field.Type, length, buffers, children, nulls, 0), lv, nil
}

func (a *assembler) assembleLeaf(r *chunkReader) (data *array.Data, lv *levels, err error) {
	values := encoding.NewValues(a.mem, r.column.width)
	defer values.Release()
	var valid *memory.Buffer
	length := a.wanted.len()
	if r.column.isFlat() {
		values.Reserve(length, min(int(r.rowBytes*float64(length)*1.125), maxBatchBytes))
		valid = newBitmap(a.mem, length)
		err = a.readRanges(r, func(done, rows int) error { return r.readFlat(values, valid.Bytes(), done, rows) })
		if r.column.width == 0 {
			values.Trim(a.mem)
		}
	} else {
		lv, r.rowLimit = newLevels(), a.limit
		if err = a.readRanges(r, func(_, rows int) error { return r.readNested(values, lv, rows) }); err == nil {
			valid, length, _ = lv.validity(a.mem, r.column.levelInfo)
		}
	}
	if valid != nil {
		defer valid.Release()
	}
	if err == nil {
		data, err = r.column.toArrow(a.mem, values, valid, length)
	}
	return data, lv, err
}

// readRanges skips to every wanted span, and has it read.
func (a *assembler) readRanges(r *chunkReader, read func(done, rows int) error) error {
	at, done := a.nextRow, 0
	for _, s := range a.wanted {
		if err := r.skipRows(s.from - at); err != nil {
			return err
		}
		if err := read(done, s.len()); err != nil {
			return err
		}
		at, done = s.to, done+s.len()
	}
	return nil
}

// newBitmap returns n bits that are clear, and a word to spare.
func newBitmap(mem memory.Allocator, n int) *memory.Buffer {
	buf, bitmap := pool.Buffer[byte](mem, (n+7)/8+8)
	clear(bitmap)
	return buf
}
