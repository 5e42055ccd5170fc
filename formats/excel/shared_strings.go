package excel

import (
	"bytes"
	"context"
	"unicode/utf8"

	"github.com/berthdata/berth/formats/excel/internal/markup"
)

// sharedStrings is the shared string table, which cells refer to by index.
type sharedStrings struct {
	text    []byte // all the strings, back to back
	offsets []int  // string i is text[offsets[i]:offsets[i+1]]
}

// at returns string i, and whether there is one.
func (s *sharedStrings) at(i int) ([]byte, bool) {
	if i < 0 || i+1 >= len(s.offsets) {
		return nil, false
	}
	return s.text[s.offsets[i]:s.offsets[i+1]], true
}

// readSharedStrings reads the shared strings part.
func readSharedStrings(ctx context.Context, pkg *opcPackage, part string) (sharedStrings, error) {
	s, err := pkg.openPart(part)
	if err != nil {
		return sharedStrings{}, err
	}
	table := sharedStrings{offsets: []int{0}}
	var scratch []byte
	const stringsPerCancelCheck = 4096
	for {
		if len(table.offsets)%stringsPerCancelCheck == 0 && ctx.Err() != nil {
			return sharedStrings{}, context.Cause(ctx)
		}
		// Nearly every item has this simple form, which is matched without parsing it.
		value, matched := matchPlainText(s.Buffered(), "<si><t>", "</t></si>")
		switch {
		case matched > 0:
			s.Advance(matched)
		case !s.Child():
			return table, pkg.wrapError(part, s.Finish())
		case s.Is("si"):
			scratch = appendRichText(s, scratch[:0])
			value = scratch
		default:
			s.Skip()
			continue
		}
		table.text = append(table.text, value...)
		table.offsets = append(table.offsets, len(table.text))
	}
}

// appendRichText appends the text of the string item that s has entered: its own text and that of
// its runs. It leaves out phonetic runs, which are the readings printed above Japanese words.
func appendRichText(s *markup.Scanner, dst []byte) []byte {
	for s.Child() {
		if !s.Is("r") {
			dst = appendRunText(s, dst)
			continue
		}
		for s.Child() {
			dst = appendRunText(s, dst)
		}
	}
	return dst
}

// appendRunText leaves the element that s has entered, and appends its text if it is a t element.
func appendRunText(s *markup.Scanner, dst []byte) []byte {
	if !s.Is("t") {
		s.Skip()
		return dst
	}
	start := len(dst)
	dst = s.Text(dst)
	return dst[:start+len(markup.DecodeXstring(dst[start:]))]
}

// matchPlainText matches the start of b against the tags before, some text that needs no unescaping,
// and the tags after. It returns the text and the length of the match, which is 0 if there is none.
func matchPlainText(b []byte, before, after string) ([]byte, int) {
	if !hasPrefix(b, before) {
		return nil, 0
	}
	var bits byte // the OR of all bytes, which shows whether they are ASCII
	for i := len(before); i < len(b); i++ {
		switch c := b[i]; c {
		case '<':
			text := b[len(before):i]
			if !hasPrefix(b[i:], after) || bits >= utf8.RuneSelf && !utf8.Valid(text) {
				return nil, 0
			}
			return text, i + len(after)
		case '&', '\r':
			return nil, 0
		case '_':
			if bytes.HasPrefix(b[i:], []byte("_x")) {
				return nil, 0
			}
		default:
			bits |= c
		}
	}
	return nil, 0
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}
