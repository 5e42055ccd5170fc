package parquet

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

const (
	// A mark is a [sizeMark]: a row at which the decoded size so far is known. markSpacing is the
	// most bytes that may lie between two marks, unless only one row lies between them.
	markSpacing = 256 << 10

	// Within a page, a sizer pauses after this many marks or entries to check whether it has
	// measured enough.
	maxMarks, maxEntries = 4096, 1 << 20
)

// A sizeMark records how many bytes all the rows before a given row decode to.
type sizeMark struct {
	row   int
	bytes int64
}

// A chunkSizer measures what the rows of one column chunk will decode to, so that a [batchLimiter]
// can end a batch before it grows too large. It runs ahead of the jobs that decode the chunk (see [batchJob]).
//
// It decodes no values. It reads page headers, the repetition levels of lists, and in
// rare cases the lengths of strings. An entry is one pair of levels: a value, a NULL or an empty list.
type chunkSizer struct {
	chunk *chunkReader // not shared with any job

	marks    []sizeMark // in ascending order; the rows between two marks are assumed to be of equal size
	rowStart sizeMark   // the start of the latest row, which may not be fully measured yet
	measured sizeMark   // the number of rows that have started, and the bytes of all entries so far
	done     bool       // set at the end of the chunk, and after an error, which the job's own read reports

	// These describe the current page.
	entryBytes        int64                 // what each entry decodes to, not counting a string that lengths measures
	lengths           encoding.LengthReader // nil unless the values are measured one by one
	averageEntryBytes int64                 // according to the page header
}

// newChunkSizer returns a sizer with its own reader for a chunk that has not been read yet.
func newChunkSizer(chunk *chunkReader) *chunkSizer {
	pages := chunk.pages
	if pages.input.isRemote() {
		pages.buffer = new(chunkBuffer)
	}
	pages.budget, pages.decompressed = maxColumnBudget, new(atomic.Int64)
	reader := &chunkReader{
		column:                 chunk.column,
		metadata:               chunk.metadata,
		pages:                  pages,
		unreadEntries:          chunk.metadata.NumValues,
		longestDictionaryValue: chunk.longestDictionaryValue,
		dictionaryOffsets:      chunk.dictionaryOffsets,
	}
	return &chunkSizer{chunk: reader, marks: []sizeMark{{}}}
}

// measure advances until it has reached endRow, or until the rows from firstRow on exceed maxBytes.
// It discards the marks that are no longer needed for firstRow.
func (s *chunkSizer) measure(ctx context.Context, firstRow, endRow int, maxBytes int64) {
	for {
		s.marks = s.marks[s.markAt(firstRow):]
		isTooLarge := s.rowStart.row >= firstRow && s.measured.bytes-s.bytesBefore(firstRow) > maxBytes
		if s.done || s.rowStart.row >= endRow || isTooLarge {
			return
		}
		s.done = ctx.Err() != nil || s.measurePage() != nil || s.chunk.isExhausted()
		if s.done {
			s.startRow()
			s.chunk.release()
		}
	}
}

// markAt returns the index of the last mark at or before a row.
func (s *chunkSizer) markAt(row int) int {
	return sort.Search(len(s.marks), func(i int) bool { return s.marks[i].row > row }) - 1
}

// bytesBefore estimates the decoded size of all rows before a row, by interpolating between marks.
// For a row that has not been reached, it returns all the bytes measured so far.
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

// startRow records that a new row starts here. If the last mark is far behind, it marks both ends
// of the row that just ended, because that may be one long row among short ones.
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
	return int64(min(markSpacing, s.chunk.pages.input.Limits.RecordBytes/2))
}

// measurePage measures some more of the current page, or else opens the next page and starts on that.
func (s *chunkSizer) measurePage() error {
	r := s.chunk
	if r.page.remaining == 0 {
		if err := s.openPage(); err != nil {
			return err
		}
	}
	pauseAtMarks, pauseAtRemaining := len(s.marks)+maxMarks, max(r.page.remaining-maxEntries, 0)
	for r.page.remaining > pauseAtRemaining && len(s.marks) < pauseAtMarks {
		if err := r.fillRepLevels(); err != nil {
			return err
		}
		if err := s.measureEntries(r.pendingRepLevels); err != nil {
			return err
		}
		r.page.remaining -= len(r.pendingRepLevels)
		r.pendingRepLevels = nil
	}
	if r.page.remaining == 0 {
		r.page.release()
		s.lengths = nil
	}
	return nil
}

// openPage moves to the next data page. If the header says enough, it measures the whole page from
// the header. Otherwise it loads the page. A large page is streamed, so that only as much of it is
// decompressed as the sizer reads.
func (s *chunkSizer) openPage() error {
	r := s.chunk
	header, entries, enc, err := r.nextDataPage()
	if err != nil {
		return err
	}
	isVariable, isRepeated := r.column.width == 0, r.column.repLevel > 0
	previousAverage := s.averageEntryBytes
	s.averageEntryBytes = int64(header.UncompressedPageSize)/int64(max(entries, 1)) + 1
	readsLengths := isVariable && s.needsLengths(header, enc, previousAverage)

	s.entryBytes = 0
	if isVariable && !readsLengths && !isDictionaryEncoding(enc) {
		s.entryBytes = s.averageEntryBytes
	}
	if isRepeated {
		s.entryBytes += int64(levelBytes + r.column.decodedWidth())
		if isDictionaryEncoding(enc) && !readsLengths {
			s.entryBytes += int64(r.longestDictionaryValue)
		}
	}
	headerSuffices := !isRepeated && !readsLengths
	if headerSuffices || entries == 0 {
		r.pages.skip(header)
		s.addEvenRows(entries, int64(entries)*s.entryBytes)
		return nil
	}

	const smallPage = 256 << 10 // Decompressing this much is faster than setting up a stream.
	format := r.column.valueFormat()
	canStream := streamDecoders[r.pages.codec] != nil && (!readsLengths || format.canStream(enc))
	header.CRC = nil // The job's own read verifies the checksum.
	data, stream, err := r.openPage(header, entries, canStream && header.UncompressedPageSize > smallPage)
	if err == nil && readsLengths {
		err = r.page.openValues(data, stream, enc, format, r.dictionaryOffsets)
		s.lengths, _ = r.page.values.(encoding.LengthReader)
	}
	return err
}

// needsLengths reports whether the strings of a page must be measured one by one. That is so if
// they may expand when they are decoded, as shared prefixes and long dictionary values do, or if a page
// of lists exceeds record_bytes. It is also so if a very large page may hide a few huge strings: it
// compresses very well, or its average entry is much larger than that of the previous page.
func (s *chunkSizer) needsLengths(header *meta.PageHeader, enc meta.Encoding, previousAverage int64) bool {
	size := header.UncompressedPageSize
	switch {
	case enc == meta.DeltaByteArray:
		return true
	case isDictionaryEncoding(enc):
		return s.chunk.dictionaryOffsets != nil
	case s.chunk.column.repLevel > 0 && int(size) > s.chunk.pages.input.Limits.RecordBytes:
		return true
	}
	const highCompressionRatio, sharpGrowth = 8, 4
	compressesVeryWell := size/highCompressionRatio > header.CompressedPageSize
	valuesGrewSharply := previousAverage > 0 && s.averageEntryBytes > sharpGrowth*previousAverage
	return size > unmeasuredBytes && (compressesVeryWell || valuesGrewSharply)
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
	// These entries are too small to need a mark among them, so only the first and the last row that
	// start here are recorded.
	rowStarts := encoding.CountBelow(rep, 1)
	if rowStarts == 0 {
		s.measured.bytes += int64(len(rep)) * s.entryBytes
		return nil
	}
	first, last := slices.Index(rep, 0), len(rep)-1
	for rep[last] != 0 {
		last--
	}
	s.measured.bytes += int64(first) * s.entryBytes
	s.startRow()
	s.measured = sizeMark{s.measured.row + rowStarts - 1, s.measured.bytes + int64(last-first)*s.entryBytes}
	s.addEntry(0, int64(len(rep)-last)*s.entryBytes)
	return nil
}

// measureStrings is measureEntries for a page whose values are measured one by one.
func (s *chunkSizer) measureStrings(rep []uint32) error {
	var defs [repLevelBlock]uint32
	var buf [repLevelBlock]int32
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
	if s.chunk.column.repLevel == 0 && total <= s.spacing() { // These rows are too small to need a mark among them.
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

// addEvenRows adds whole rows that are assumed to be of equal size. bytes is their total.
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
