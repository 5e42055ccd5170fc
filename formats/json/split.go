package json

import (
	"bytes"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// A syntax splits a file into objects, and those into the cells of known keys.
type syntax struct {
	array  bool // the objects are the elements of one array
	depth  int
	names  []string
	fields map[string]int
}

// Unescape resolves the escapes of a string.
func (*syntax) Unescape(dst, cell []byte, _ bool) ([]byte, bool) { return jsontext.Unescape(dst, cell) }

// Cut looks for an object that follows another. In an array, it must also begin
// as the chunk's first does, or it is likely nested in a row.
func (s *syntax) Cut(chunk []byte) int {
	opening := []byte("\n{")
	if s.array {
		first := chunk[jsontext.Space(chunk, 0):]
		opening = first[:bytes.IndexByte(first, ':')+1]
	}
	for end := len(chunk); len(opening) > 0; {
		if end = bytes.LastIndex(chunk[:end], opening); end <= 0 {
			break
		}
		if !s.array {
			return end + 1
		}
		if before := bytes.TrimRight(chunk[:end], space); bytes.HasSuffix(before, []byte{','}) {
			return len(before)
		}
	}
	if s.array {
		return bytes.LastIndexByte(chunk, ',') + 1
	}
	return text.LastLineEnd(chunk)
}

const space = " \t\r\n"

// Split finds the rows of b.
func (s *syntax) Split(b *text.Block) {
	p := newParser(s, b)
	src := b.Text
	for {
		start := jsontext.Space(src, b.End)
		if s.array && (start == len(src) || src[start] == ']') {
			s.endArray(b, start)
			return
		}
		if start == len(src) {
			b.End = start
			return
		}
		cells, strays := len(b.Cells), len(b.Strays)
		end := p.object(start)
		if end >= 0 {
			end = s.endOfRecord(b, end)
		}
		span := text.Span{Start: uint32(b.End), End: uint32(end)}
		if end >= 0 && p.problem == "" {
			if !s.array {
				span.Start = uint32(start)
			}
			b.Rows, b.End = append(b.Rows, span), end
			for i := strays; i < len(b.Strays); i++ {
				b.Strays[i].Span = text.Span{Start: uint32(start), End: span.End}
			}
			continue
		}
		p.forget(cells, strays)
		if !s.reject(b, start, end, p.problem) {
			return
		}
	}
}

// endOfRecord passes what belongs to an object after its brace: a comma in an
// array, and otherwise the rest of the line.
func (s *syntax) endOfRecord(b *text.Block, i int) int {
	src := b.Text
	if s.array {
		switch next := jsontext.Space(src, i); {
		case next < len(src) && src[next] == ',':
			return next + 1
		case next < len(src) && src[next] == ']':
			return i
		}
		return jsontext.Malformed
	}
	for ; i < len(src) && src[i] != '{'; i++ {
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

// endArray checks that the file ends with its array.
func (s *syntax) endArray(b *text.Block, at int) {
	rest := bytes.TrimRight(b.Text[at:], space)
	fault := text.Fault{Span: text.Span{Start: uint32(at), End: uint32(len(b.Text))}, Kind: connector.ErrParse}
	switch {
	case len(rest) > 1:
		fault.Reason = "text follows the array"
	case b.Final && len(rest) == 0:
		fault.Reason = "the array is never closed, so the file may be cut off"
	default:
		return
	}
	b.Faults = append(b.Faults, fault)
}

// reject faults the record at start, whose end is negative if it is malformed.
// It tells whether splitting can go on, and not if the record may only be
// unfinished.
func (s *syntax) reject(b *text.Block, start, end int, problem string) bool {
	fault := text.Fault{Reason: problem}
	switch {
	case end == jsontext.TooDeep:
		fault.Kind, fault.Reason = connector.ErrLimit, fmt.Sprintf("values are nested beyond the limit of %d levels (depth)", s.depth)
		end = len(b.Text)
	case end < 0:
		var cutOff bool
		if fault.Reason, cutOff = diagnose(b.Text[start:], s.array); cutOff && !b.Final {
			return false
		}
		if end = len(b.Text); s.array {
			fault.Kind = connector.ErrParse
		} else if i := bytes.IndexByte(b.Text[start:], '\n'); i >= 0 {
			end = start + i + 1
		} else if !b.Final {
			return false
		}
	}
	fault.Span = text.Span{Start: uint32(start), End: uint32(end)}
	fault.Cell = string(bytes.TrimRight(b.Text[start:min(end, start+200)], space))
	b.Faults, b.End = append(b.Faults, fault), end
	return fault.Kind == nil
}
