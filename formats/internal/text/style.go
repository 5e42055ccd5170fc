package text

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/textio"
)

// Style implements [formats.Styled]. It looks only at the start of the file.
func (t *Table) Style() (style formats.Style, err error) {
	s := t.src
	if style.LineEnd, err = firstLineEnd(s); err != nil {
		return style, err
	}
	r, err := textio.NewReader(s.Input, nil)
	if err != nil {
		return style, err
	}
	if r.ByteOrderMark != "" {
		style.ByteOrderMark = cmp.Or(r.Encoding, "utf-8")
	}
	if s.JSON {
		style.JSONArray = new(s.NewEncoder(style.LineEnd).Array)
	}
	style.NotKept = slices.Clone(s.StyleNotKept)

	head, err := textio.Head(s.Input, split.SampleBytes)
	if err != nil {
		return style, err
	}
	defer head.Release()
	lines := head.Text
	if !head.Final { // The head may end within a character.
		lines = lines[:raw.LastLineEnd(lines)]
	}
	if !utf8.Valid(lines) {
		style.NotKept = append(style.NotKept, formats.BecomesUTF8)
	}
	return style, nil
}

// firstLineEnd returns the first line end of the file, or LF if it has none near its start.
func firstLineEnd(s *Source) (string, error) {
	head, err := textio.Head(s.Input, int(s.Start)+64<<10)
	if err != nil {
		return "", err
	}
	defer head.Release()
	switch i := bytes.IndexAny(head.Text, "\r\n"); {
	case i < 0 || head.Text[i] == '\n':
		return "\n", nil
	case i+1 < len(head.Text) && head.Text[i+1] != '\n':
		return "\r", nil
	}
	return "\r\n", nil
}
