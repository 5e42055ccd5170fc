package json

import (
	"bytes"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/jsontext"
)

const whiteSpace = " \t\r\n"

// A syntax is the [split.Syntax] of a JSON file. It splits the file into objects, and each object
// into a cell for each known key.
type syntax struct {
	isArray    bool // the objects are the elements of one array
	maxDepth   int
	keys       []string // by field
	fieldByKey map[string]int
}

// Unescape implements [split.Syntax].
func (*syntax) Unescape(dst, cell []byte, _ bool) ([]byte, bool) { return jsontext.Unescape(dst, cell) }

// Cut implements [split.Syntax].
func (s *syntax) Cut(chunk []byte) int {
	if s.isArray {
		return cutArray(chunk)
	}
	// An object may span lines, so prefer a line that starts with a brace.
	if lineEnd := bytes.LastIndex(chunk, []byte("\n{")); lineEnd > 0 {
		return lineEnd + 1
	}
	return raw.LastLineEnd(chunk)
}

// cutArray looks for the last object that follows a comma and starts with the same key as the
// first object of the chunk. An object with another key is probably nested within a row.
func cutArray(chunk []byte) int {
	first := chunk[jsontext.Space(chunk, 0):]
	opening := first[:bytes.IndexByte(first, ':')+1]
	for end := len(chunk); len(opening) > 0; {
		end = bytes.LastIndex(chunk[:end], opening)
		if end <= 0 {
			break
		}
		if before := bytes.TrimRight(chunk[:end], whiteSpace); bytes.HasSuffix(before, []byte{','}) {
			return len(before)
		}
	}
	return bytes.LastIndexByte(chunk, ',') + 1
}

// Split implements [split.Syntax].
func (s *syntax) Split(b *raw.Block) {
	p := newParser(s, b)
	src := b.Text
	for {
		start := jsontext.Space(src, b.End)
		if s.isArray && (start == len(src) || src[start] == ']') {
			checkEndOfArray(b, start)
			return
		}
		if start == len(src) {
			b.End = start
			return
		}

		cellsBefore, unknownKeysBefore := len(b.Cells), len(b.UnknownKeys)
		end := p.parseObject(start)
		if end >= 0 {
			end = s.endOfRecord(b, end)
		}
		if end < 0 || p.problem != "" {
			b.Cells, b.UnknownKeys = b.Cells[:cellsBefore], b.UnknownKeys[:unknownKeysBefore]
			if !s.reject(b, start, end, p.problem) {
				return
			}
			continue
		}

		span := raw.Span{Start: uint32(start), End: uint32(end)}
		for i := unknownKeysBefore; i < len(b.UnknownKeys); i++ {
			b.UnknownKeys[i].Span = span
		}
		if s.isArray { // An element includes the white space before it, so that deleting it removes that too.
			span.Start = uint32(b.End)
		}
		b.Rows = append(b.Rows, span)
		b.End = end
	}
}

// endOfRecord takes the offset after an object's closing brace, and returns the end of its record.
// In an array that includes the comma, and otherwise the rest of the line. It returns
// [jsontext.Malformed] if anything else follows, or if the block ends too early to tell.
func (s *syntax) endOfRecord(b *raw.Block, i int) int {
	src := b.Text
	if s.isArray {
		switch next := jsontext.Space(src, i); {
		case next < len(src) && src[next] == ',':
			return next + 1
		case next < len(src) && src[next] == ']':
			return i
		}
		return jsontext.Malformed
	}

	for ; i < len(src) && src[i] != '{'; i++ { // The next object may start on the same line.
		switch src[i] {
		case '\n':
			return i + 1
		case '\r':
			if i+1 == len(src) || src[i+1] != '\n' {
				return i + 1
			}
		case ' ', '\t':
		default:
			return jsontext.Malformed
		}
	}
	if i == len(src) && !b.Final {
		return jsontext.Malformed
	}
	return i
}

// checkEndOfArray is called when no more objects follow in b. It adds a fatal fault if there is text
// after the closing bracket, or if the file ends without that bracket.
func checkEndOfArray(b *raw.Block, offset int) {
	rest := bytes.TrimRight(b.Text[offset:], whiteSpace)
	fault := raw.Fault{Span: raw.Span{Start: uint32(offset), End: uint32(len(b.Text))}, Fatal: connector.ErrParse}
	switch {
	case len(rest) > len("]"):
		fault.Reason = "text follows the array"
	case b.Final && len(rest) == 0:
		fault.Reason = "the array is never closed, so the file may be cut off"
	default:
		return
	}
	b.Faults = append(b.Faults, fault)
}

// reject adds a fault for the record at start, and reports whether splitting can continue after it.
// Either end is a negative error code of package jsontext, or problem says what is wrong. If the
// record may merely be cut off by the end of the block, reject adds no fault and returns false.
func (s *syntax) reject(b *raw.Block, start, end int, problem string) bool {
	fault := raw.Fault{Reason: problem}
	switch {
	case end == jsontext.TooDeep:
		fault.Fatal, fault.Reason = connector.ErrLimit, fmt.Sprintf("values are nested beyond the limit of %d levels (depth)", s.maxDepth)
		end = len(b.Text)
	case end < 0:
		var mayBeCutOff bool
		fault.Reason, mayBeCutOff = diagnose(b.Text[start:], s.isArray)
		if mayBeCutOff && !b.Final {
			return false
		}
		// JSON lines can resume at the next line. In an array there is no such safe place.
		end = len(b.Text)
		if s.isArray {
			fault.Fatal = connector.ErrParse
		} else if lineEnd := bytes.IndexByte(b.Text[start:], '\n'); lineEnd >= 0 {
			end = start + lineEnd + 1
		} else if !b.Final {
			return false
		}
	}

	const maxBytesShown = 200
	fault.Span = raw.Span{Start: uint32(start), End: uint32(end)}
	fault.Cell = string(bytes.TrimRight(b.Text[start:min(end, start+maxBytesShown)], whiteSpace))
	b.Faults = append(b.Faults, fault)
	b.End = end
	return !fault.IsFatal()
}
