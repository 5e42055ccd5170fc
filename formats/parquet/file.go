package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A outputRowGroup can be put anywhere in a file. Its offsets count from the start of
// each chunk or, if it is to be copied, of its source.
type outputRowGroup struct {
	meta.RowGroup
	indexes []pageIndex // by chunk
	data    [][]byte    // by chunk, of package pool
	source  *table
}

// A pageIndex describes the pages of a chunk. Either part may be missing.
type pageIndex struct {
	offsetIndex meta.OffsetIndex
	columnIndex []byte // an encoded meta.ColumnIndex
}

// A fileWriter puts row groups one after another, each followed by its bloom
// filters, and then the page indexes and the footer.
type fileWriter struct {
	ctx     context.Context
	out     *bufio.Writer // It keeps its first error.
	offset  int64
	footer  meta.FileMetaData
	indexes [][]pageIndex // by row group
}

// writeBufferPool are recycled, or a table of many small files would be mostly garbage.
var writeBufferPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// newFileWriter takes all of footer but its rows.
func newFileWriter(ctx context.Context, out io.Writer, footer meta.FileMetaData) *fileWriter {
	footer.RowGroups, footer.NumRows = []meta.RowGroup{}, 0
	w := &fileWriter{ctx: ctx, out: writeBufferPool.Get().(*bufio.Writer), footer: footer}
	w.out.Reset(out)
	w.write([]byte(magic))
	return w
}

func (w *fileWriter) write(b []byte) (at int64, size int32) {
	_, _ = w.out.Write(b)
	w.offset += int64(len(b))
	return w.offset - int64(len(b)), int32(len(b))
}

// err returns the error of an earlier write.
func (w *fileWriter) err() error {
	_, err := w.out.Write(nil)
	return err
}

// writeRowGroup takes g over.
func (w *fileWriter) writeRowGroup(g *outputRowGroup) error {
	g.FileOffset = w.offset
	if g.source != nil {
		if err := w.copyRowGroup(g); err != nil {
			return err
		}
	} else {
		for i, chunk := range g.Columns {
			c := chunk.MetaData
			if c.DataPageOffset += w.offset; slices.Contains(c.Encodings, meta.RLEDictionary) {
				c.DictionaryPageOffset += w.offset
			}
			g.indexes[i].shift(w.offset)
			w.write(g.data[i])
			pool.Put(g.data[i])
		}
	}
	w.footer.RowGroups, w.indexes = append(w.footer.RowGroups, g.RowGroup), append(w.indexes, g.indexes)
	w.footer.NumRows += g.NumRows
	return w.err()
}

func (x *pageIndex) shift(by int64) {
	for i := range x.offsetIndex.PageLocations {
		x.offsetIndex.PageLocations[i].Offset += by
	}
}

func (w *fileWriter) finish() error {
	w.assignOrdinals()
	for chunk, index := range w.chunks {
		if index.columnIndex != nil {
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = w.write(index.columnIndex)
		}
	}
	for chunk, index := range w.chunks {
		if index.offsetIndex.PageLocations != nil {
			chunk.OffsetIndexOffset, chunk.OffsetIndexLength = w.write(thrift.Append(w.out.AvailableBuffer(), &index.offsetIndex))
		}
	}
	b := thrift.Append(nil, &w.footer)
	if limit := (connector.Limits{}).WithDefaults().FooterBytes; len(b) > limit {
		return connector.Errorf(connector.ErrLimit, "the footer would have %d bytes, and a read accepts %d; write several files", len(b), limit)
	}
	w.write(append(binary.LittleEndian.AppendUint32(b, uint32(len(b))), magic...))
	defer writeBufferPool.Put(w.out)
	defer w.out.Reset(nil)
	return w.out.Flush()
}

func (w *fileWriter) chunks(yield func(*meta.ColumnChunk, *pageIndex) bool) {
	for g, indexes := range w.indexes {
		for i := range indexes {
			if !yield(&w.footer.RowGroups[g].Columns[i], &indexes[i]) {
				return
			}
		}
	}
}

// assignOrdinals gives every row group its ordinal if one came with it, since
// readers want all or none.
func (w *fileWriter) assignOrdinals() {
	groups := w.footer.RowGroups
	numbered := len(groups) <= math.MaxInt16 && slices.ContainsFunc(groups, func(g meta.RowGroup) bool { return g.Ordinal != nil })
	for i := range groups {
		if groups[i].Ordinal = nil; numbered {
			groups[i].Ordinal = new(int16(i))
		}
	}
}
