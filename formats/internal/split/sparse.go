package split

import (
	"bytes"
	"cmp"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A sparseChunk is a chunk whose rows have far more cells than it has bytes, as when each JSON
// object has only a few of many keys. It is split in pieces, so that no block or batch takes
// much more memory than one of ordinary text.
type sparseChunk struct {
	text  []byte // from package pool; nil if there is no such chunk
	taken int    // the length of the pieces that have been returned
	final bool
}

// nextPiece returns a copy of the next piece. After the last piece, s.text is nil.
func (s *sparseChunk) nextPiece(body *Body) (piece []byte, final bool) {
	rest := s.text[s.taken:]
	size := endOfRows(body, rest, formats.MaxBatchRows(body.Fields+body.NestedFields))
	piece = append(pool.Get(size)[:0], rest[:size]...)
	s.taken += size
	if s.taken < len(s.text) {
		return piece, false
	}
	pool.Put(s.text)
	s.text = nil
	return piece, s.final
}

// isSparse reports whether the rows of a chunk may have too many cells for one batch. That is
// never true of a chunk with several bytes for each cell, nor of a CSV chunk of the default size.
func isSparse(body *Body, chunk []byte) bool {
	const bytesPerCell = 4
	fields := max(body.Fields, 1)
	maxCells := max(defaultBlock, len(chunk)/bytesPerCell)
	maxRows := maxCells / (fields + body.NestedFields)

	// Each condition is a tighter and slower bound on the number of rows than the one before it.
	if body.JSON {
		return len(chunk)/len("{}") > maxRows &&
			bytes.Count(chunk, []byte("{")) > maxRows &&
			endOfObjects(chunk, maxRows, body.isJSONArray()) < len(chunk)
	}
	// A CSV row has a separator or a line end for each field. If there is no LF, any byte may be a CR.
	return len(chunk)/fields > maxRows && cmp.Or(bytes.Count(chunk, []byte("\n")), len(chunk)) > maxRows
}

// isJSONArray reports whether the rows are the elements of one array, which start after its bracket.
func (body *Body) isJSONArray() bool { return body.JSON && body.Start > 0 }

// endOfRows returns the length of a prefix of text that has at most the given number of rows,
// and most likely ends with a whole record. As with any chunk, a wrong guess costs only time.
func endOfRows(body *Body, text []byte, rows int) int {
	if body.JSON {
		return endOfObjects(text, rows, body.isJSONArray())
	}
	size := rows * body.Fields // A row has at least one byte for each field.
	if size >= len(text) {
		return len(text)
	}
	return cmp.Or(body.Syntax.Cut(text[:size]), size)
}

// endOfObjects returns the offset in text after the given number of rows, or len(text) if it has
// no more than that. It does not parse. It counts every brace as a row, unless the character
// before the brace shows that the object is nested.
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
		if rows > 0 {
			rows--
			continue
		}
		if inArray { // The white space after a comma belongs to the next element.
			return len(bytes.TrimRight(text[:i], " \t\r\n"))
		}
		return i
	}
}
