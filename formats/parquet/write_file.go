package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// An outputRowGroup is a row group that is ready to be written at any position of a file. Each of its
// columns has either been encoded, or is to be copied from another file.
type outputRowGroup struct {
	meta.RowGroup
	indexes []pageIndex // by column

	// data has the pages of each encoded column, in pooled buffers. The offsets in such a column's
	// metadata and indexes count from the start of its chunk.
	data [][]byte

	// source is the file to copy the other columns from. Their offsets are positions in that file.
	source *inputFile
}

func (g *outputRowGroup) isEncoded(column int) bool {
	return g.source == nil || g.data != nil && g.data[column] != nil
}

// A pageIndex describes the pages of one column chunk. Either part may be missing.
type pageIndex struct {
	offsetIndex meta.OffsetIndex
	columnIndex []byte // an encoded meta.ColumnIndex
}

// shift adds delta to the offset of every page.
func (x *pageIndex) shift(delta int64) {
	for i := range x.offsetIndex.PageLocations {
		x.offsetIndex.PageLocations[i].Offset += delta
	}
}

// A fileWriter lays out a file: the row groups, each followed by its bloom filters, then the page
// indexes, and then the footer.
type fileWriter struct {
	ctx     context.Context
	out     *bufio.Writer // It remembers its first error, so single writes are not checked.
	offset  int64         // the bytes written so far
	footer  meta.FileMetaData
	indexes [][]pageIndex // by row group and column
}

// writeBufferPool recycles write buffers, which would otherwise be most of what is allocated when
// a table is written as many small files.
var writeBufferPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// newFileWriter starts a file. It keeps everything in footer but the row groups and the row count.
func newFileWriter(ctx context.Context, out io.Writer, footer meta.FileMetaData) *fileWriter {
	footer.RowGroups, footer.NumRows = []meta.RowGroup{}, 0
	w := &fileWriter{ctx: ctx, out: writeBufferPool.Get().(*bufio.Writer), footer: footer}
	w.out.Reset(out)
	w.write([]byte(magic))
	return w
}

// errNoMoreRowGroups ends a stream of row groups. io.EOF cannot do that, because the caller's
// reader might fail with it.
var errNoMoreRowGroups = errors.New("no more row groups")

// writeAll runs the jobs in parallel, writes their row groups in order, and finishes the file.
func (w *fileWriter) writeAll(threads int, jobs iter.Seq[rowGroupJob]) error {
	next, stop := parallel.Pull(jobs)
	defer stop()
	groups := parallel.Start(w.ctx, threads, func() (rowGroupJob, error) {
		if job, ok := next(); ok {
			return job, nil
		}
		return nil, errNoMoreRowGroups
	}, func(*outputRowGroup) {})
	defer groups.Close()
	for {
		group, err := groups.Next()
		if errors.Is(err, errNoMoreRowGroups) {
			return w.finish()
		}
		if group != nil {
			err = w.writeRowGroup(group)
		}
		if err != nil {
			return err
		}
	}
}

// write appends b to the file, and returns its offset and size.
func (w *fileWriter) write(b []byte) (offset int64, size int32) {
	_, _ = w.out.Write(b)
	w.offset += int64(len(b))
	return w.offset - int64(len(b)), int32(len(b))
}

// err returns the first error of an earlier write.
func (w *fileWriter) err() error {
	_, err := w.out.Write(nil)
	return err
}

// writeRowGroup appends a row group to the file, and takes ownership of it.
func (w *fileWriter) writeRowGroup(group *outputRowGroup) error {
	group.FileOffset = w.offset
	for i := range group.Columns {
		if group.isEncoded(i) {
			w.writeEncodedChunk(group, i)
		} else if err := w.copyChunk(group, i); err != nil {
			return err
		}
	}
	for i, chunk := range group.Columns {
		if group.isEncoded(i) {
			continue
		}
		if err := w.copyBloomFilter(group.source, chunk.MetaData); err != nil {
			return err
		}
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group.RowGroup)
	w.footer.NumRows += group.NumRows
	w.indexes = append(w.indexes, group.indexes)
	return w.err()
}

// writeEncodedChunk writes the pages of an encoded column, and turns its offsets into positions in the file.
func (w *fileWriter) writeEncodedChunk(group *outputRowGroup, column int) {
	chunk := group.Columns[column].MetaData
	chunk.DataPageOffset += w.offset
	if slices.Contains(chunk.Encodings, meta.RLEDictionary) {
		chunk.DictionaryPageOffset += w.offset
	}
	group.indexes[column].shift(w.offset)
	w.write(group.data[column])
	pool.Put(group.data[column])
}

// finish writes the page indexes, the footer and the trailer, and flushes the file.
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
	footer := thrift.Append(nil, &w.footer)
	if limit := (connector.Limits{}).WithDefaults().FooterBytes; len(footer) > limit {
		return connector.Errorf(connector.ErrLimit, "the footer would have %d bytes, but reads accept at most %d by default; write several files", len(footer), limit)
	}
	withLength := binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	w.write(append(withLength, magic...))
	defer writeBufferPool.Put(w.out)
	defer w.out.Reset(nil)
	return w.out.Flush()
}

// chunks yields every column chunk of the file together with its page index.
func (w *fileWriter) chunks(yield func(*meta.ColumnChunk, *pageIndex) bool) {
	for g, indexes := range w.indexes {
		for i := range indexes {
			if !yield(&w.footer.RowGroups[g].Columns[i], &indexes[i]) {
				return
			}
		}
	}
}

// assignOrdinals numbers the row groups if any copied one had an ordinal. Readers require an ordinal
// on either all row groups or none.
func (w *fileWriter) assignOrdinals() {
	groups := w.footer.RowGroups
	hasOrdinal := func(g meta.RowGroup) bool { return g.Ordinal != nil }
	numbered := len(groups) <= math.MaxInt16 && slices.ContainsFunc(groups, hasOrdinal)
	for i := range groups {
		groups[i].Ordinal = nil
		if numbered {
			groups[i].Ordinal = new(int16(i))
		}
	}
}
