package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const errInconsistentLevels = encoding.CorruptError("the repetition and definition levels of a nested column are inconsistent")

// A fieldReader reads one top-level field of a row group. Only one job uses it at a time.
type fieldReader struct {
	chunks  []*chunkReader // one for each leaf column
	nextRow int            // the row that all the chunks have reached
	err     error          // once this is set, the position in the chunks is unknown
}

// read decodes the wanted rows, which are counted from firstRow. It returns nil if there are none.
func (f *fieldReader) read(mem memory.Allocator, n *schemaNode, firstRow int, wanted rowRanges, limit *rowLimit) (*array.Data, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	a := assembler{mem: mem, wanted: wanted, nextRow: f.nextRow - firstRow, chunks: f.chunks, limit: limit}
	f.nextRow = firstRow + wanted[len(wanted)-1].to
	data, lv, err := a.assemble(n)
	lv.release()
	return data, err
}

// verifyCounts calls [chunkReader.verifyCounts] on each chunk, after the last read of a row group.
func (f *fieldReader) verifyCounts(groupRows int) error {
	for _, chunk := range f.chunks {
		if err := chunk.verifyCounts(f.nextRow < groupRows); err != nil {
			return err
		}
	}
	return nil
}

func (f *fieldReader) release() {
	for _, chunk := range f.chunks {
		chunk.release()
	}
}

// An assembler decodes some rows of a field's leaf columns, and builds the field's Arrow array from
// their values and levels.
type assembler struct {
	mem     memory.Allocator
	wanted  rowRanges
	nextRow int            // the row that the chunks have reached, counted like wanted; it may be negative
	chunks  []*chunkReader // of the leaves that have not been assembled yet
	limit   *rowLimit      // nil unless the batch is a single row
}

// assemble returns the array of n. It also returns the levels of one leaf below n, from which the
// caller builds the parent: every leaf describes the NULLs and lists of all its ancestors.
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
		children[i] = data
		if lv == nil {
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

// assembleLeaf returns the array of a leaf column. The levels are nil if the column is flat.
func (a *assembler) assembleLeaf(r *chunkReader) (data *array.Data, lv *levels, err error) {
	values := encoding.NewValues(a.mem, r.column.width)
	defer values.Release()
	var valid *memory.Buffer
	length := a.wanted.len()
	if r.column.isFlat() {
		const headroom = 1.125 // rowBytes is an average, and growing the buffer would copy it.
		values.Reserve(length, min(int(r.rowBytes*float64(length)*headroom), maxBatchBytes))
		valid = newBitmap(a.mem, length)
		err = a.readRanges(r, func(rowsRead, rows int) error { return r.readFlat(values, valid.Bytes(), rowsRead, rows) })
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

// readRanges skips to each wanted range in turn, and calls read with the number of rows that have
// been read so far and the number to read.
func (a *assembler) readRanges(r *chunkReader, read func(rowsRead, rows int) error) error {
	nextRow, rowsRead := a.nextRow, 0
	for _, wanted := range a.wanted {
		if err := r.skipRows(wanted.from - nextRow); err != nil {
			return err
		}
		if err := read(rowsRead, wanted.len()); err != nil {
			return err
		}
		nextRow, rowsRead = wanted.to, rowsRead+wanted.len()
	}
	return nil
}

// newBitmap returns a zeroed bitmap of n bits, with eight spare bytes at its end.
func newBitmap(mem memory.Allocator, n int) *memory.Buffer {
	buf, bitmap := pool.Buffer[byte](mem, (n+7)/8+8)
	clear(bitmap)
	return buf
}
