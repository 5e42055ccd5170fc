package lines

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/formats/internal/textio"
)

// Open takes the columns from the first line, and infers their types from a sample.
func (c codec) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Limits = in.Limits.WithDefaults()
	syntax, err := c.newSyntax(in.Options.FormatOptions)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%s: %v", in.Name, err)
	}
	firstLine, secondLineStart, err := readFirstLine(in)
	if err != nil {
		return nil, err
	}
	names, isHeader, err := syntax.Columns(firstLine)
	if err != nil {
		return nil, &connector.ParseError{File: in.Name, Line: 1, Cell: firstLine, Reason: err.Error()}
	}
	if len(names) == 0 {
		return nil, &connector.ParseError{File: in.Name, Line: 1, Cell: firstLine, Reason: "the first line names no column"}
	}

	file := fileSyntax{syntax: syntax, names: names}
	src := &text.Source{Body: split.Body{Input: in, Syntax: file, ParseRecord: file.parseRecord, Line: 1, Fields: len(names)}}
	if isHeader {
		src.Start, src.Line = int64(secondLineStart), 2
	}
	src.SetHeader(names)
	src.NewEncoder = func(lineEnd string) encode.Encoder { return file.encoder(lineEnd, in.Options.NullValues) }
	opened, err := text.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	return newTable(opened, in.Name), nil
}

// readFirstLine returns the first line of a file's text, and the offset of the line after it.
func readFirstLine(in formats.Input) (line string, next int, err error) {
	for size := 16 << 10; ; size *= 4 {
		head, err := textio.Head(in, size)
		if err != nil {
			return "", 0, err
		}
		first, next, isWhole := cutLine(head.Text, head.Final)
		line, isEmpty := string(first), len(head.Text) == 0
		head.Release()
		switch {
		case isEmpty:
			return "", 0, textio.EmptyFileError(in)
		case isWhole:
			return line, next, nil
		case size > in.Limits.RecordBytes:
			return "", 0, connector.Errorf(connector.ErrLimit,
				"%s: the first line does not end within the limit of %d bytes (record_bytes)", in.Name, in.Limits.RecordBytes)
		}
	}
}

// cutLine returns the first line of text, and the offset after its LF, CRLF or CR. isWhole is
// false if the line, or its line end, may continue in more text. final says that there is no more.
func cutLine(text []byte, final bool) (line []byte, next int, isWhole bool) {
	end := bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, len(text), final
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return text[:end], end + 2, true
	}
	mayBeHalfOfCRLF := text[end] == '\r' && end == len(text)-1
	return text[:end], end + 1, final || !mayBeHalfOfCRLF
}

// A fileSyntax is the [split.Syntax] of one file, whose columns are known.
type fileSyntax struct {
	syntax Syntax
	names  []string // as Syntax.Columns gave them, before repeated ones are renamed
}

func (fileSyntax) Cut(text []byte) int { return raw.LastLineEnd(text) }

// Unescape is never called, since no cell is marked as escaped.
func (fileSyntax) Unescape(dst, text []byte, _ bool) ([]byte, bool) {
	return append(dst, text...), true
}

func (f fileSyntax) Split(b *raw.Block) {
	for b.End = 0; b.End < len(b.Text); {
		line, length, isWhole := cutLine(b.Text[b.End:], b.Final)
		if !isWhole {
			return
		}
		row := raw.Span{Start: uint32(b.End), End: uint32(b.End + length)}
		b.End += length
		if len(line) == 0 {
			b.EmptyRows++
			continue
		}
		cells, err := f.appendCells(b.Cells, string(line), row.Start)
		if err != nil {
			b.Faults = append(b.Faults, raw.Fault{Span: row, Cell: string(line), Reason: err.Error()})
			continue
		}
		b.Cells, b.Rows = cells, append(b.Rows, row)
	}
}

// appendCells splits a line that starts at an offset in its block, and appends the positions of its cells.
func (f fileSyntax) appendCells(cells []raw.Cell, line string, offset uint32) ([]raw.Cell, error) {
	values, err := f.syntax.Split(f.names, line)
	if err != nil {
		return nil, err
	}
	if len(values) != len(f.names) {
		return nil, fmt.Errorf("the table has %d fields and this row has %d", len(f.names), len(values))
	}
	// Only a cell's text matters, so the first place that has the same text will do.
	position := 0
	for _, value := range values {
		skipped := strings.Index(line[position:], value)
		if skipped < 0 {
			return nil, fmt.Errorf("the format's Split returned %q, which is not the next part of the line", value)
		}
		position += skipped
		cells = append(cells, raw.Cell{Start: offset + uint32(position), Size: uint32(len(value))})
		position += len(value)
	}
	return cells, nil
}

// parseRecord serves the checks that recognize footers and repeated headers.
func (f fileSyntax) parseRecord(lineNumber int, text []byte) raw.Record {
	line := strings.TrimRight(string(text), "\r\n")
	values, err := f.syntax.Split(f.names, line)
	if err != nil {
		values = []string{line}
	}
	return raw.NewRecord(lineNumber, values)
}

// A table has those abilities of a [text.Table] that suit any syntax.
type table struct {
	formats.Table
	formats.Reparser
	formats.PartialReader
	formats.Styled

	editor formats.Editor
	name   string
}

func newTable(t *text.Table, name string) table {
	return table{Table: t, Reparser: t, PartialReader: t, Styled: t, editor: t, name: name}
}

// Rewrite implements [formats.Editor] for deletes and appends. An update would replace the text of
// single cells, which is wrong in a syntax such as fixed-width text.
func (t table) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	if match := edit.Match; match != nil {
		edit.Match = func(batch arrow.RecordBatch) (formats.Change, error) {
			change, err := match(batch)
			if change.NewValues == nil {
				return change, err
			}
			change.NewValues.Release()
			return formats.Change{}, errNoUpdates(t.name)
		}
	}
	return t.editor.Rewrite(ctx, w, edit)
}

func errNoUpdates(file string) error {
	return connector.Errorf(connector.ErrUnsupported, "%s: rows in this format cannot be updated in place; delete and append them, or store the whole table", file)
}
