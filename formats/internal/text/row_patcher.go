package text

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/jsontext"
	"github.com/berthdata/berth/internal/text/render"
)

// A rowPatcher replaces some cells of a record with new values, and keeps the rest of its text.
// It is not safe for concurrent use.
type rowPatcher struct {
	src     *Source
	null    []byte                              // the syntax's word for NULL, if it has one
	finish  func(record []byte) (string, error) // see [encode.Encoder.FinishUpdated]
	patches []*patch
	arrays  []arrow.Array // hold the values that the patches render
}

// A patch has the new values of one field.
type patch struct {
	column tableColumn
	values arrow.Array
	isKept []bool // by row of values, whether the cell keeps its text; nil if none does
	render render.Func
	span   raw.Span // the text that it replaces in the current record
}

// newRowPatcher returns a patcher for new values, which has a column for each column to update.
// The caller must release the patcher, and must keep values until then.
func newRowPatcher(t *Table, encoder encode.Encoder, values arrow.RecordBatch) (*rowPatcher, error) {
	p := &rowPatcher{src: t.src, null: []byte(encoder.Null), finish: encoder.FinishUpdated}
	for i, arr := range values.Columns() {
		index, err := column.Find(t.layout.Schema, values.ColumnName(i))
		if err == nil {
			err = p.addPatch(t.columns[index], encoder, arr)
		}
		if err != nil {
			p.release()
			return nil, err
		}
	}
	return p, nil
}

func (p *rowPatcher) addPatch(c tableColumn, encoder encode.Encoder, values arrow.Array) error {
	formatted, err := newFormatter(p.src).Format(values, c.Format)
	if err != nil {
		return encode.ColumnError(c.name, err)
	}
	p.arrays = append(p.arrays, formatted)
	renderCell, err := encoder.Cells(formatted)
	if err != nil {
		return encode.ColumnError(c.name, err)
	}
	p.patches = append(p.patches, &patch{column: c, values: values, render: renderCell})
	return nil
}

func (p *rowPatcher) release() { column.Release(p.arrays) }

// appendRow appends a row of b, with its cells replaced by row valueRow of the new values.
func (p *rowPatcher) appendRow(dst []byte, b *raw.Block, row, valueRow int) ([]byte, error) {
	record, cells := b.Rows[row], b.Cells[row*p.src.Fields:]
	for _, patch := range p.patches {
		patch.span = p.spanOf(b.Text, record, cells[patch.column.field])
	}
	// Each JSON object may have its keys in a different order.
	slices.SortFunc(p.patches, func(x, y *patch) int {
		return cmp.Or(cmp.Compare(x.span.Start, y.span.Start), cmp.Compare(x.column.field, y.column.field))
	})

	start, copiedTo := len(dst), record.Start
	for _, patch := range p.patches {
		if patch.isKept != nil && patch.isKept[valueRow] {
			continue
		}
		dst = append(dst, b.Text[copiedTo:patch.span.Start]...)
		copiedTo = patch.span.End
		if keyIsAbsent := p.src.JSON && patch.span.Start == patch.span.End; keyIsAbsent {
			dst = appendKey(dst, p.src.Names[patch.column.field])
		}
		dst = patch.render(dst, valueRow)
	}
	dst = append(dst, b.Text[copiedTo:record.End]...)
	if p.finish == nil {
		return dst, nil
	}
	suffix, err := p.finish(dst[start:])
	return append(dst, suffix...), err
}

// spanOf returns the text that a new value replaces: the cell with its quotes, or the word for NULL.
// For a key that a JSON object lacks, it is the empty span before the closing brace.
func (p *rowPatcher) spanOf(text []byte, record raw.Span, cell raw.Cell) raw.Span {
	switch {
	case cell.IsQuoted():
		return raw.Span{Start: cell.Start - 1, End: cell.Start + cell.Len() + 1}
	case p.src.JSON && cell.Start == 0:
		brace := uint32(bytes.LastIndexByte(text[:record.End], '}'))
		return raw.Span{Start: brace, End: brace}
	case cell.Size == 0 && bytes.HasPrefix(text[cell.Start:], p.null):
		return raw.Span{Start: cell.Start, End: cell.Start + uint32(len(p.null))}
	}
	return raw.Span{Start: cell.Start, End: cell.Start + cell.Len()}
}

// appendKey starts a new member of the unfinished JSON object that dst ends with.
func appendKey(dst []byte, key string) []byte {
	if !bytes.HasSuffix(bytes.TrimSpace(dst), []byte{'{'}) {
		dst = append(dst, ',')
	}
	return append(jsontext.AppendQuoted(dst, []byte(key)), ':')
}
