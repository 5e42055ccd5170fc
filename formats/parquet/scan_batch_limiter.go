package parquet

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// The footer gives only the average size of a row. If a few rows hold most of a row group's values,
// a batch of the average length can decode to gigabytes. So before a batch is cut, a chunkSizer
// measures the coming rows of each column that is large enough for this to matter.

const (
	// unmeasuredBytes is the most that a row group, or a page of strings, may decode to and still
	// be assumed to have rows of equal size.
	unmeasuredBytes = 16 << 20

	// skewedBatchBytes is the measured size above which a batch is cut back to targetBatchBytes.
	skewedBatchBytes = 12 << 20

	// levelBytes is the memory that the two levels of an entry take while it is decoded.
	levelBytes = 8
)

// A batchLimiter shortens the batches of a row group that would decode to too much.
type batchLimiter struct {
	sizers   []*chunkSizer
	maxBytes int64
}

// newBatchLimiter returns a limiter for the chunks of a row group. The chunks must be unread, and
// estimateRowBytes must have been called on them. A small row group gets no sizers.
func newBatchLimiter(fields []*fieldReader, recordBytes int) batchLimiter {
	threshold := unmeasuredBytes
	var unevenChunks []*chunkReader
	var totalBytes float64
	for _, field := range fields {
		for _, chunk := range field.chunks {
			if size := chunk.unevenBytes(); size > 0 {
				unevenChunks = append(unevenChunks, chunk)
				totalBytes += size
			}
			if chunk.column.repLevel > 0 {
				// A row above record_bytes must be alone in its batch, where a rowLimit refuses it.
				threshold = min(threshold, recordBytes)
			}
		}
	}
	b := batchLimiter{maxBytes: int64(min(skewedBatchBytes, threshold))}
	if totalBytes <= float64(threshold) {
		return b
	}
	// Chunks this small add up to at most a quarter of a batch.
	negligibleBytes := float64(b.maxBytes) / float64(4*len(unevenChunks))
	for _, chunk := range unevenChunks {
		size := chunk.unevenBytes()
		if size <= negligibleBytes {
			continue
		}
		// A sizer downloads a remote chunk a second time, which only pays if the chunk expands greatly.
		const minRemoteExpansion = 16
		if chunk.pages.input.isRemote() && size < minRemoteExpansion*float64(chunk.metadata.TotalCompressedSize) {
			continue
		}
		b.sizers = append(b.sizers, newChunkSizer(chunk))
	}
	return b
}

// unevenBytes returns an upper bound on the decoded bytes of a chunk that may be spread unevenly
// over its rows. It leaves out the bytes that [chunkReader.estimateRowBytes] bounds for every row.
func (r *chunkReader) unevenBytes() (size float64) {
	entries, pageBytes := float64(r.metadata.NumValues), float64(r.metadata.TotalUncompressedSize)
	if r.column.repLevel > 0 {
		size = entries * float64(levelBytes+r.column.decodedWidth())
	}
	if r.column.repLevel > 0 || r.dictionaryOffsets != nil {
		size += entries * float64(r.longestDictionaryValue)
	}
	switch {
	case r.column.width > 0:
		return size
	case slices.Contains(r.metadata.Encodings, meta.DeltaByteArray): // Every value may repeat a long one as its prefix.
		return size + entries*pageBytes
	}
	return size + pageBytes
}

// limitRows returns how many of the rows from firstRow on belong in one batch: at least one, and at
// most rows. Each call must have a later firstRow than the call before.
func (b *batchLimiter) limitRows(ctx context.Context, firstRow, rows int) int {
	if len(b.sizers) == 0 {
		return rows
	}
	for _, s := range b.sizers {
		s.measure(ctx, firstRow, firstRow+rows, b.maxBytes)
	}
	sizeOf := func(rows int) (size int64) {
		for _, s := range b.sizers {
			size += s.bytesBefore(firstRow+rows) - s.bytesBefore(firstRow)
		}
		return size
	}
	if sizeOf(rows) <= b.maxBytes {
		return rows
	}
	target := min(targetBatchBytes, b.maxBytes)
	return max(1, sort.Search(rows, func(n int) bool { return sizeOf(n+1) > target }))
}

// minEntryBytes is the least that one entry counts toward record_bytes.
const minEntryBytes = 8

// A rowLimit refuses a row whose lists and maps decode to more than record_bytes. A [batchLimiter]
// puts any such row in a batch of its own, so only batches of one row have a rowLimit. It is safe
// for concurrent use, because the fields of the row may be decoded at the same time.
type rowLimit struct {
	row   int64 // the row's number in the file, starting at 1
	limit int64
	used  atomic.Int64
}

// read decodes the values of some entries from the current page of r, and fails as soon as the row
// exceeds the limit.
func (l *rowLimit) read(r *chunkReader, out *encoding.Values, entries, values int) error {
	if err := l.add(entries * max(r.column.decodedWidth(), minEntryBytes)); err != nil {
		return err
	}
	if r.column.width > 0 {
		return r.page.values.Read(out, values)
	}
	for range values { // Read one value at a time, because each may be as long as a page.
		before := out.Data.Len()
		if err := r.page.values.Read(out, 1); err != nil {
			return err
		}
		if err := l.add(max(out.Data.Len()-before-minEntryBytes, 0)); err != nil {
			return err
		}
	}
	return nil
}

// add counts more bytes toward the limit.
func (l *rowLimit) add(bytes int) error {
	if l.used.Add(int64(bytes)) > l.limit {
		return connector.Errorf(connector.ErrLimit, "the lists and maps of row %d decode to more than record_bytes, which is %d; "+
			"raise that limit, or leave the column out", l.row, l.limit)
	}
	return nil
}
