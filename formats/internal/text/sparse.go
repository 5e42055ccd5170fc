package text

import (
	"bytes"
	"cmp"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A sparseChunk is a chunk whose rows have far more cells than it has bytes, as when JSON
// objects each have a few of many keys. It is handed out in pieces, so that no block's grid
// or batch is much larger than that of ordinary text.
type sparseChunk struct {
	text  []byte // from package pool; nil if there is no such chunk
	taken int
	final bool
}

// nextChunk returns the cutter's next chunk, or a piece of it if it is sparse.
func (r *relay) nextChunk() (chunk []byte, final bool, err error) {
	s := &r.sparse
	if s.text == nil {
		if chunk, final, err = r.cutter.next(); err != nil || !r.src.isSparse(chunk) {
			return chunk, final, err
		}
		*s = sparseChunk{text: chunk, final: final}
	}
	rest := s.text[s.taken:]
	size := r.src.endOfRecords(rest, formats.BatchRows(r.src.Fields+r.src.nestedFields))
	chunk = append(pool.Get(size)[:0], rest[:size]...)
	if s.taken += size; s.taken < len(s.text) {
		return chunk, false, nil
	}
	pool.Put(s.text)
	s.text = nil
	return chunk, s.final, nil
}

// isSparse tells whether the rows of a chunk may have too many cells for one batch. A chunk
// with a few bytes to each cell never has, and neither has a usual block of separated text.
func (s *Source) isSparse(chunk []byte) bool {
	const bytesPerCell = 4
	fields := max(s.Fields, 1)
	mostRows := max(usualBlock, len(chunk)/bytesPerCell) / (fields + s.nestedFields)
	if !s.JSON { // A row has a separator or a line end for each field. Without an LF, any byte may be a CR.
		return len(chunk)/fields > mostRows && cmp.Or(bytes.Count(chunk, []byte("\n")), len(chunk)) > mostRows
	}
	return len(chunk)/len("{}") > mostRows && bytes.Count(chunk, []byte("{")) > mostRows && endOfObjects(chunk, mostRows, s.Start > 0) < len(chunk)
}

// endOfRecords returns a length of text that holds at most so many rows, and most likely
// ends with a record. As with any chunk, a wrong guess costs only time.
func (s *Source) endOfRecords(text []byte, rows int) int {
	if s.JSON {
		return endOfObjects(text, rows, s.Start > 0)
	}
	size := rows * s.Fields
	if size >= len(text) {
		return len(text)
	}
	return cmp.Or(s.Syntax.Cut(text[:size]), size)
}

// endOfObjects returns where text has had so many braces that may open a row, or else its
// length. It does not parse: it passes over only the braces that follow a colon or a
// bracket, or a comma unless the rows are the elements of an array.
func endOfObjects(text []byte, rows int, inArray bool) int {
	for i := 0; ; i++ {
		offset := bytes.IndexByte(text[i:], '{')
		if offset < 0 {
			return len(text)
		}
		i += offset
		if before := bytes.TrimRight(text[:i], " "); len(before) > 0 {
			if c := before[len(before)-1]; c == ':' || c == '[' || c == ',' && !inArray {
				continue
			}
		}
		if rows--; rows >= 0 {
			continue
		}
		if inArray { // The white space after a comma belongs to the next element.
			return len(bytes.TrimRight(text[:i], " \t\r\n"))
		}
		return i
	}
}
