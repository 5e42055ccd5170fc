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

// A rowGroup can be put anywhere in a file. Its offsets count from the start of
// each chunk or, if it is to be copied, of its source.
type rowGroup struct {
	meta.Group
	indexes []pageIndex // by chunk
	data    [][]byte    // by chunk, of package pool
	source  *table
}

// A pageIndex describes the pages of a chunk. Either part may be missing.
type pageIndex struct {
	offsets meta.OffsetIndex
	bounds  []byte // an encoded meta.ColumnIndex
}

// A fileWriter puts row groups one after another, each followed by its bloom
// filters, and then the page indexes and the footer.
type fileWriter struct {
	ctx     context.Context
	out     *bufio.Writer // It keeps its first error.
	at      int64
	footer  meta.File
	indexes [][]pageIndex // by row group
}

// buffers are recycled, or a table of many small files would be mostly garbage.
var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// newFileWriter takes all of footer but its rows.
func newFileWriter(ctx context.Context, out io.Writer, footer meta.File) *fileWriter {
	footer.Groups, footer.Rows = []meta.Group{}, 0
	w := &fileWriter{ctx: ctx, out: buffers.Get().(*bufio.Writer), footer: footer}
	w.out.Reset(out)
	w.write([]byte(magic))
	return w
}

func (w *fileWriter) write(b []byte) (at int64, size int32) {
	_, _ = w.out.Write(b)
	w.at += int64(len(b))
	return w.at - int64(len(b)), int32(len(b))
}

// err returns the error of an earlier write.
func (w *fileWriter) err() error {
	_, err := w.out.Write(nil)
	return err
}

// add takes g over.
func (w *fileWriter) add(g *rowGroup) error {
	g.Offset = w.at
	if g.source != nil {
		if err := w.copyGroup(g); err != nil {
			return err
		}
	} else {
		for i, chunk := range g.Chunks {
			c := chunk.Column
			if c.DataOffset += w.at; slices.Contains(c.Encodings, meta.RLEDictionary) {
				c.DictionaryOffset += w.at
			}
			g.indexes[i].shift(w.at)
			w.write(g.data[i])
			pool.Put(g.data[i])
		}
	}
	w.footer.Groups, w.indexes = append(w.footer.Groups, g.Group), append(w.indexes, g.indexes)
	w.footer.Rows += g.Rows
	return w.err()
}

func (x *pageIndex) shift(by int64) {
	for i := range x.offsets.Pages {
		x.offsets.Pages[i].Offset += by
	}
}

func (w *fileWriter) finish() error {
	w.numberGroups()
	for chunk, index := range w.chunks {
		if index.bounds != nil {
			chunk.ColumnIndexAt, chunk.ColumnIndexBytes = w.write(index.bounds)
		}
	}
	for chunk, index := range w.chunks {
		if index.offsets.Pages != nil {
			chunk.OffsetIndexAt, chunk.OffsetIndexBytes = w.write(thrift.Append(w.out.AvailableBuffer(), &index.offsets))
		}
	}
	b := thrift.Append(nil, &w.footer)
	if limit := (connector.Limits{}).WithDefaults().FooterBytes; len(b) > limit {
		return connector.Errorf(connector.ErrLimit, "the footer would have %d bytes, and a read accepts %d; write several files", len(b), limit)
	}
	w.write(append(binary.LittleEndian.AppendUint32(b, uint32(len(b))), magic...))
	defer buffers.Put(w.out)
	defer w.out.Reset(nil)
	return w.out.Flush()
}

func (w *fileWriter) chunks(yield func(*meta.Chunk, *pageIndex) bool) {
	for g, indexes := range w.indexes {
		for i := range indexes {
			if !yield(&w.footer.Groups[g].Chunks[i], &indexes[i]) {
				return
			}
		}
	}
}

// numberGroups gives every row group its ordinal if one came with it, since
// readers want all or none.
func (w *fileWriter) numberGroups() {
	groups := w.footer.Groups
	numbered := len(groups) <= math.MaxInt16 && slices.ContainsFunc(groups, func(g meta.Group) bool { return g.Ordinal != nil })
	for i := range groups {
		if groups[i].Ordinal = nil; numbered {
			groups[i].Ordinal = new(int16(i))
		}
	}
}
