package text

import (
	"cmp"
	"unicode/utf8"

	"github.com/berthdata/berth/formats"
)

// Style implements [formats.Styled]. It looks only at the start of the file.
func (t *Table) Style() (style formats.Style, err error) {
	if style.LineEnd, err = t.lineEnd(); err != nil {
		return style, err
	}
	stream, err := openStream(t.Input, nil)
	if err != nil {
		return style, err
	}
	if stream.mark != "" {
		style.ByteOrderMark = cmp.Or(stream.encoding, "utf-8")
	}
	if t.JSON {
		style.JSONArray = new(t.Syntax.Encoder(style.LineEnd).Array)
	}
	if syntax, ok := t.Syntax.(interface{ NotKept() []string }); ok {
		style.NotKept = syntax.NotKept()
	}
	head, err := Head(t.Input, sampleBytes)
	if err != nil {
		return style, err
	}
	defer head.Release()
	text := head.Text
	if !head.Final {
		text = text[:LastLineEnd(text)]
	}
	if !utf8.Valid(text) {
		style.NotKept = append(style.NotKept, formats.BecomesUTF8)
	}
	return style, nil
}
