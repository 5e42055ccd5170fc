package csv

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/text"
)

// A recordEditor is the [text.RecordEditor] of a CSV file. It puts the added fields after the last
// named one, and so before any empty fields that come from trailing separators.
type recordEditor struct {
	syntax // of the old file
	src    *text.Source
	start  tableStart
	edit   text.FieldEdit

	dropped     []bool // by field
	changesRows bool   // fields are added or dropped
	newFields   int
	quoter      *quoter // for the new file
	delimiter   []byte  // what comes before an added field
}

// NewRecordEditor implements [text.FieldSyntax].
func (s syntax) NewRecordEditor(src *text.Source, edit text.FieldEdit) (text.RecordEditor, error) {
	start, err := readTableStart(src.Input)
	if err != nil {
		return nil, err
	}
	e := &recordEditor{syntax: s, src: src, start: start, edit: edit, dropped: make([]bool, len(src.Names)), delimiter: []byte{s.separator}}
	e.newFields, e.changesRows = s.fields+len(edit.Added), len(edit.Added) > 0
	for field, name := range src.Names {
		if edit.Dropped[name] {
			e.dropped[field], e.changesRows = true, true
			e.newFields--
		}
	}
	if s.spaced {
		e.delimiter = append(e.delimiter, ' ')
	}
	edited := s
	edited.fields = e.newFields
	e.quoter = newQuoter(edited)
	return e, nil
}

// newNames returns the names of the new file's fields.
func (e *recordEditor) newNames() (names []string) {
	for field, name := range e.src.Names {
		if !e.dropped[field] {
			names = append(names, cmp.Or(e.edit.Renamed[name], name))
		}
	}
	return append(names, e.edit.Added...)
}

// EditPreamble implements [text.RecordEditor].
func (e *recordEditor) EditPreamble(preamble []byte) (_ []byte, err error) {
	if !e.start.placement.HasHeader {
		return preamble, nil
	}
	header := e.start.records[0]
	if int(header.End) != len(preamble) {
		return nil, connector.Errorf(connector.ErrInvalid, "%s: its header cannot be found again; set header_row", e.src.Name)
	}
	// A header may lack the name of the first field, or those of the last ones.
	missingAtStart := oneIf(e.start.placement.RowNames)
	written := make([][]byte, max(len(e.src.Names), missingAtStart+len(header.Cells)))
	for i, cell := range header.Cells {
		written[missingAtStart+i] = e.extentOf(preamble, cell, header.End).In(preamble)
	}

	names := e.newNames()
	var cells [][]byte
	for field := range e.src.Names {
		if e.dropped[field] {
			continue
		}
		position, value := len(cells), ""
		if field >= missingAtStart {
			value = header.Value(field - missingAtStart)
		}
		// An empty or repeated name stands for one that depends on the other fields, so that one is written out.
		staysUnnamed := value == "" && names[position] == sniff.PositionalName(position) && position < len(names)-1
		if value == names[position] || staysUnnamed {
			cells = append(cells, written[field])
		} else if cells, err = e.appendName(cells, names[position]); err != nil {
			return nil, err
		}
	}
	for _, name := range e.edit.Added {
		if cells, err = e.appendName(cells, name); err != nil {
			return nil, err
		}
	}
	cells = append(cells, written[len(e.src.Names):]...)

	delimiter := []byte{e.separator}
	if len(header.Cells) < 2 || e.isPrecededBySpace(preamble, header.Cells[1]) {
		delimiter = e.delimiter
	}
	lineEnd := preamble[e.extentOf(preamble, header.Cells[len(header.Cells)-1], header.End).End:]
	return slices.Concat(preamble[:header.Start], bytes.Join(cells, delimiter), lineEnd), nil
}

func (e *recordEditor) appendName(cells [][]byte, name string) ([][]byte, error) {
	cell, err := e.quoter.appendName(nil, name)
	return append(cells, cell), err
}

func (e *recordEditor) isPrecededBySpace(src []byte, cell raw.Cell) bool {
	return src[cell.Start-uint32(oneIf(cell.IsQuoted()))-1] == ' '
}

// extentOf returns all the text of a field: its cell with its quotes and any spaces after them, or the word for NULL.
func (e *recordEditor) extentOf(src []byte, cell raw.Cell, recordEnd uint32) raw.Span {
	quote := uint32(oneIf(cell.IsQuoted()))
	extent := raw.Span{Start: cell.Start - quote, End: cell.Start + cell.Len() + quote}
	for extent.End < recordEnd && src[extent.End] != e.separator && src[extent.End] != '\n' && src[extent.End] != '\r' {
		extent.End++
	}
	return extent
}

// AppendRecord implements [text.RecordEditor].
func (e *recordEditor) AppendRecord(dst []byte, b *raw.Block, row int, newCells [][]byte) ([]byte, error) {
	record, recordStart := b.Rows[row], len(dst)
	previousEnd, isFirst := record.Start, true
	for field, cell := range b.Cells[row*e.fields:][:e.namedFields] {
		extent := e.extentOf(b.Text, cell, record.End)
		delimiter := b.Text[previousEnd:extent.Start]
		previousEnd = extent.End
		if e.dropped[field] {
			continue
		}
		if !isFirst {
			dst = append(dst, delimiter...)
		}
		isFirst = false
		if newCells[field] != nil {
			dst = append(dst, newCells[field]...)
		} else {
			dst = append(dst, extent.In(b.Text)...)
		}
	}
	for range e.edit.Added {
		if !isFirst {
			dst = append(dst, e.delimiter...)
		}
		isFirst = false
		dst = append(dst, e.quoter.null...)
	}
	dst = append(dst, b.Text[previousEnd:record.End]...)
	if len(dst) == recordStart { // The last row is one NULL, and would vanish without a line end.
		dst = append(dst, e.edit.LineEnd...)
	}
	return dst, nil
}

// AppendSkipped implements [text.RecordEditor]. If the number of fields changes, it leaves out
// the empty lines that could become rows of NULLs.
func (e *recordEditor) AppendSkipped(dst, skipped []byte) []byte {
	if !e.changesRows {
		return append(dst, skipped...)
	}
	for len(skipped) > 0 {
		line := skipped[:raw.LineStart(skipped, 2)]
		skipped = skipped[len(line):]
		isEndMarker := e.unquotedEscapes && bytes.HasPrefix(line, []byte{e.escape, endLetter})
		if isEndMarker || e.newFields > 1 && bytes.IndexByte(line, e.separator) < 0 {
			dst = append(dst, line...)
		}
	}
	return dst
}

// AdjustOptions implements [text.RecordEditor].
func (e *recordEditor) AdjustOptions(o *formats.Options) {
	o.KeepEmptyRows = o.KeepEmptyRows || e.changesRows // A row may be left with nothing but NULLs.
	// If all the names that are left have quotes, they could suggest that "" is NULL.
	if o.QuotedNulls == nil && e.start.placement.HasHeader && slices.ContainsFunc(e.start.records[0].Cells, raw.Cell.IsQuoted) {
		o.QuotedNulls = new(false)
	}
}

// IsReadAsIntended implements [text.RecordEditor].
func (e *recordEditor) IsReadAsIntended(edited formats.Input) (bool, error) {
	intended := headerOf(e.start, e.src)
	intended.names, intended.spaced = e.newNames(), e.spaced && e.newFields > 1
	if !intended.exists {
		for field := range intended.names {
			intended.names[field] = sniff.PositionalName(field)
		}
	}
	return intended.isSameIn(edited)
}
