package parquet

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// The footer gives only the average size of a row. Where a few rows hold most of a row
// group's values, a batch of the average length decodes to gigabytes. So before a batch is
// cut, a sizer runs ahead through each column that is large enough for that to matter. It
// decodes no value: it reads page headers, the repetition levels of lists, and in rare cases
// the lengths of strings.

const (
	// unmeasuredBytes is the most that a row group, or a page of strings, may decode to and
	// yet be taken for evenly spread.
	unmeasuredBytes = 16 << 20

	// skewedBatchBytes is the measured size at which a batch is cut back to batchBytes.
	skewedBatchBytes = 12 << 20

	// markSpacing is how many bytes may lie between two marks that are several rows apart.
	markSpacing = 256 << 10

	// A sizer pauses within a page after so many marks or entries, to see whether it has gone far enough.
	maxMarks, maxEntries = 4096, 1 << 20

	// levelBytes is what the two levels of a nested value take while it is decoded.
	levelBytes = 8
)

// A sizeMark says how many bytes the rows before a row decode to.
type sizeMark struct {
	row   int
	bytes int64
}

// A chunkSizer measures what the rows of one column chunk decode to.
type chunkSizer struct {
	chunk *chunkReader // its own

	marks    []sizeMark // ascending; the rows between two marks are taken to be of one size
	rowStart sizeMark   // the start of the latest row, which may be unfinished
	measured sizeMark   // how many rows have started, and the bytes of all entries so far
	done     bool       // at the end of the chunk, or after an error, which the read then reports

	// Of the current page:
	entryBytes        int64                 // what each entry decodes to, beside its length from lengths
	lengths           encoding.LengthReader // nil unless values are measured one by one
	averageEntryBytes int64                 // bytes for each entry, by the header
}

// A batchLimiter shortens the batches of a row group that would decode to too much.
type batchLimiter struct {
	sizers   []*chunkSizer
	maxBytes int64
}

// add gives a chunk a sizer if it could decode to more than its part of a batch. The chunk
// must be unread, and its dictionary loaded.
func (b *batchLimiter) add(chunk *chunkReader, part float64) {
	most := chunk.unevenBytes()
	if most <= part {
		return
	}
	// A sizer fetches a distant chunk a second time, which pays only if that is small beside its values.
	const distantExpansion = 16
	pages := chunk.pages
	if formats.IsDistant(pages.table.File) {
		if most < distantExpansion*float64(chunk.metadata.TotalCompressedSize) {
			return
		}
		pages.buffer = new(chunkBuffer)
	}
	pages.budget, pages.decompressed = maxColumnBudget, new(atomic.Int64)
	own := &chunkReader{column: chunk.column, metadata: chunk.metadata, pages: pages, unreadEntries: chunk.metadata.NumValues}
	own.longestDictionaryValue, own.dictionaryOffsets = chunk.longestDictionaryValue, chunk.dictionaryOffsets
	b.sizers = append(b.sizers, &chunkSizer{chunk: own, marks: []sizeMark{{}}})
}

// newBatchLimiter returns one with no sizers if the whole row group is small enough.
func newBatchLimiter(fields []*fieldReader, recordBytes int) batchLimiter {
	unmeasured := unmeasuredBytes
	var uneven []*chunkReader
	var total float64
	for _, f := range fields {
		for _, chunk := range f.chunks {
			if most := chunk.unevenBytes(); most > 0 {
				uneven, total = append(uneven, chunk), total+most
			}
			if chunk.column.repLevel > 0 { // A row above the limit has to be alone in its batch, where it is refused.
				unmeasured = min(unmeasured, recordBytes)
			}
		}
	}
	b := batchLimiter{maxBytes: int64(min(skewedBatchBytes, unmeasured))}
	if total > float64(unmeasured) {
		for _, chunk := range uneven {
			b.add(chunk, float64(b.maxBytes)/float64(4*len(uneven)))
		}
	}
	return b
}

// unevenBytes bounds what a chunk decodes to, as far as that may be spread unevenly over its
// rows. It leaves out what [chunkReader.estimate] bounds for every row.
func (r *chunkReader) unevenBytes() (most float64) {
	entries, pageBytes := float64(r.metadata.NumValues), float64(r.metadata.TotalUncompressedSize)
	if r.column.repLevel > 0 {
		most = entries * float64(levelBytes+r.column.decodedWidth())
	}
	if r.column.repLevel > 0 || r.dictionaryOffsets != nil {
		most += entries * float64(r.longestDictionaryValue)
	}
	switch {
	case r.column.width > 0:
		return most
	case slices.Contains(r.metadata.Encodings, meta.DeltaByteArray): // Every value may repeat the whole of a long one.
		return most + entries*pageBytes
	}
	return most + pageBytes
}

// limitRows returns how many of the rows from first on belong in one batch: at least one. Each
// call must start at a later row than the one before.
func (b *batchLimiter) limitRows(ctx context.Context, first, rows int) int {
	if len(b.sizers) == 0 {
		return rows
	}
	for _, s := range b.sizers {
		s.measure(ctx, first, first+rows, b.maxBytes)
	}
	sizeOf := func(rows int) (size int64) {
		for _, s := range b.sizers {
			size += s.bytesBefore(first+rows) - s.bytesBefore(first)
		}
		return size
	}
	if sizeOf(rows) <= b.maxBytes {
		return rows
	}
	target := min(targetBatchBytes, b.maxBytes)
	return max(1, sort.Search(rows, func(n int) bool { return sizeOf(n+1) > target }))
}

// measure goes on until it has passed the row end, or the rows from first on exceed maxBytes.
func (s *chunkSizer) measure(ctx context.Context, first, end int, maxBytes int64) {
	for {
		s.marks = s.marks[s.markAt(first):]
		isTooLarge := s.rowStart.row >= first && s.measured.bytes-s.bytesBefore(first) > maxBytes
		if s.done || s.rowStart.row >= end || isTooLarge {
			return
		}
		if s.done = ctx.Err() != nil || s.measurePage() != nil || s.chunk.isExhausted(); s.done {
			s.startRow()
			s.chunk.release()
		}
	}
}

// markAt returns the index of the last mark at or before a row.
func (s *chunkSizer) markAt(row int) int {
	return sort.Search(len(s.marks), func(i int) bool { return s.marks[i].row > row }) - 1
}

// bytesBefore interpolates between marks. Past the latest row it returns all that is measured.
func (s *chunkSizer) bytesBefore(row int) int64 {
	if row > s.rowStart.row {
		return s.measured.bytes
	}
	i := s.markAt(row)
	from, to := s.marks[i], s.rowStart
	if i+1 < len(s.marks) {
		to = s.marks[i+1]
	}
	if row == from.row {
		return from.bytes
	}
	return from.bytes + int64(float64(to.bytes-from.bytes)*float64(row-from.row)/float64(to.row-from.row))
}

// startRow notes that a row starts after all that is measured. Once the last mark is far
// behind, it marks both ends of the row before, which may be a long one among short ones.
func (s *chunkSizer) startRow() {
	if last := s.marks[len(s.marks)-1]; s.measured.bytes-last.bytes > s.spacing() {
		if s.rowStart.row > last.row {
			s.marks = append(s.marks, s.rowStart)
		}
		if s.measured.row > s.rowStart.row {
			s.marks = append(s.marks, s.measured)
		}
	}
	s.rowStart = s.measured
}

// spacing is markSpacing, unless that is too coarse to single out a row above record_bytes.
func (s *chunkSizer) spacing() int64 {
	return int64(min(markSpacing, s.chunk.pages.table.Limits.RecordBytes/2))
}

// measurePage goes on with the current page, or else starts the next one.
func (s *chunkSizer) measurePage() error {
	r := s.chunk
	if r.page.remaining == 0 {
		if err := s.openPage(); err != nil {
			return err
		}
	}
	pauseAtMarks, pauseAtLeft := len(s.marks)+maxMarks, max(r.page.remaining-maxEntries, 0)
	for r.page.remaining > pauseAtLeft && len(s.marks) < pauseAtMarks {
		if err := r.fillRepLevels(); err != nil {
			return err
		}
		if err := s.measureEntries(r.pendingRepLevels); err != nil {
			return err
		}
		r.page.remaining, r.pendingRepLevels = r.page.remaining-len(r.pendingRepLevels), nil
	}
	if r.page.remaining == 0 {
		r.page.release()
		s.lengths = nil
	}
	return nil
}

// openPage moves to the next data page. If its header tells enough, it measures the page by
// that. Otherwise it loads the page, of which it decompresses only the start if it is large.
func (s *chunkSizer) openPage() error {
	r := s.chunk
	h, entries, enc, err := r.nextDataPage()
	if err != nil {
		return err
	}
	previous := s.averageEntryBytes
	s.averageEntryBytes = int64(h.UncompressedPageSize)/int64(max(entries, 1)) + 1
	exact := r.column.width == 0 && s.needsLengths(h, enc, previous)
	if s.entryBytes = 0; r.column.width == 0 && !exact && !isDictionaryEncoding(enc) {
		s.entryBytes = s.averageEntryBytes
	}
	if r.column.repLevel > 0 {
		s.entryBytes += int64(levelBytes + r.column.decodedWidth())
		if isDictionaryEncoding(enc) && !exact {
			s.entryBytes += int64(r.longestDictionaryValue)
		}
	}
	if r.column.repLevel == 0 && !exact || entries == 0 {
		r.pages.skip(h)
		s.addEvenRows(entries, int64(entries)*s.entryBytes)
		return nil
	}

	const smallPage = 256 << 10 // It is decompressed whole more quickly than a stream is set up.
	var stream *pageStream
	h.CRC = nil // The read verifies the checksum.
	if h.UncompressedPageSize > smallPage && streamDecoders[r.pages.codec] != nil && (!exact || r.column.canStream(enc)) {
		stream, r.page.body, err = r.pages.openStream(h, r.column)
	} else {
		r.page.body, err = r.pages.readBody(h)
	}
	if err != nil {
		return err
	}
	r.page.remaining = entries
	data, err := r.page.openLevels(h, r.column)
	if err == nil && exact {
		err = r.page.openValues(data, stream, enc, r.column, r.dictionaryOffsets)
		s.lengths, _ = r.page.values.(encoding.LengthReader)
	}
	return err
}

// needsLengths reports whether the strings of a page have to be measured one by one. That is
// so if they may expand, or if the page is larger than a batch and shows a sign of skew:
// it compresses very well, or its values are far longer than those of the page before.
func (s *chunkSizer) needsLengths(h *meta.PageHeader, enc meta.Encoding, previousAverage int64) bool {
	const wellCompressed, farLonger = 8, 4
	switch {
	case enc == meta.DeltaByteArray:
		return true
	case isDictionaryEncoding(enc):
		return s.chunk.dictionaryOffsets != nil
	case s.chunk.column.repLevel > 0 && int(h.UncompressedPageSize) > s.chunk.pages.table.Limits.RecordBytes:
		return true
	}
	return h.UncompressedPageSize > unmeasuredBytes && (h.UncompressedPageSize/wellCompressed > h.CompressedPageSize || previousAverage > 0 && s.averageEntryBytes > farLonger*previousAverage)
}

// measureEntries adds the entries that have the given repetition levels.
func (s *chunkSizer) measureEntries(rep []uint32) error {
	if s.lengths != nil {
		return s.measureStrings(rep)
	}
	if int64(len(rep))*s.entryBytes > s.spacing() {
		for _, level := range rep {
			s.addEntry(level, s.entryBytes)
		}
		return nil
	}
	// These are too few bytes to need a mark among them, so only their first and last row starts count.
	starts := encoding.CountBelow(rep, 1)
	if starts == 0 {
		s.measured.bytes += int64(len(rep)) * s.entryBytes
		return nil
	}
	first, last := slices.Index(rep, 0), len(rep)-1
	for rep[last] != 0 {
		last--
	}
	s.measured.bytes += int64(first) * s.entryBytes
	s.startRow()
	s.measured = sizeMark{s.measured.row + starts - 1, s.measured.bytes + int64(last-first)*s.entryBytes}
	s.addEntry(0, int64(len(rep)-last)*s.entryBytes)
	return nil
}

func (s *chunkSizer) measureStrings(rep []uint32) error {
	var defs [lookAheadEntries]uint32
	var buf [lookAheadEntries]int32
	present, err := s.chunk.readDefLevels(defs[:len(rep)])
	if err != nil {
		return err
	}
	lengths := buf[:present]
	if err := s.lengths.Lengths(lengths); err != nil {
		return err
	}
	total := int64(len(rep)) * s.entryBytes
	for _, length := range lengths {
		total += int64(max(length, 0))
	}
	if s.chunk.column.repLevel == 0 && total <= s.spacing() { // These rows are too few bytes to need a mark among them.
		s.addEvenRows(len(rep), total)
		return nil
	}
	for i, level := range rep {
		size := s.entryBytes
		if defs[i] == s.chunk.column.defLevel {
			size, lengths = size+int64(max(lengths[0], 0)), lengths[1:]
		}
		s.addEntry(level, size)
	}
	return nil
}

// addEvenRows adds whole rows that are taken to be of one size, and have so many bytes in all.
func (s *chunkSizer) addEvenRows(rows int, bytes int64) {
	s.startRow()
	s.measured = sizeMark{s.measured.row + rows, s.measured.bytes + bytes}
	s.startRow()
}

func (s *chunkSizer) addEntry(rep uint32, size int64) {
	if rep == 0 {
		s.startRow()
		s.measured.row++
	}
	s.measured.bytes += size
}
