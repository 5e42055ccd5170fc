package text

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A FieldEdit is a [formats.ColumnEdit] in the terms of a file. It knows fields by their [Source.Names],
// which need not be the names of their columns.
type FieldEdit struct {
	Renamed map[string]string
	Dropped map[string]bool
	Added   []string
	LineEnd string // the file's own
}

// A FieldSyntax is a split.Syntax whose records can gain, lose and rename fields.
type FieldSyntax interface {
	NewRecordEditor(src *Source, edit FieldEdit) (RecordEditor, error)
}

// A RecordEditor carries out a [FieldEdit] on the text of one file, and keeps all the text that the
// edit does not touch. It must be safe for concurrent use.
type RecordEditor interface {
	// EditPreamble returns the new text before the first record.
	EditPreamble(preamble []byte) ([]byte, error)

	// AppendRecord appends the new text of a row of b. newCells has an element for each field, which
	// replaces that field's cell unless it is nil.
	AppendRecord(dst []byte, b *raw.Block, row int, newCells [][]byte) ([]byte, error)

	// AppendSkipped appends what is kept of some text between two records, such as blank lines.
	AppendSkipped(dst, text []byte) []byte

	// AdjustOptions sets the options without which the new file would be read differently.
	AdjustOptions(options *formats.Options)

	// IsReadAsIntended reports whether the start of the new file gives the intended header and fields.
	IsReadAsIntended(edited formats.Input) (bool, error)
}

var _ formats.ColumnEditor = (*Table)(nil)

// EditColumns implements [formats.ColumnEditor]. It decodes only the widened columns, and changes
// one of their cells only if it would otherwise be read as another value.
func (t *Table) EditColumns(ctx context.Context, w io.Writer, edit formats.ColumnEdit) (formats.Options, error) {
	syntax, ok := t.src.Syntax.(FieldSyntax)
	if !ok {
		return formats.Options{}, connector.Errorf(connector.ErrUnsupported, "%s: the columns of a file of this format cannot be changed in place", t.src.Name)
	}
	options, err := optionsAfter(ctx, t, edit)
	if err != nil {
		return options, err
	}
	if len(options.Columns)+len(options.Inferred) == 0 {
		return options, formats.NoColumnLeftError(t.src.Name)
	}
	recorder := newHeadRecorder(t.src, w)
	r, err := newRewriter(t, recorder, formats.Edit{})
	if err != nil {
		return options, err
	}
	records, err := syntax.NewRecordEditor(t.src, newFieldEdit(t, edit, r.lineEnd))
	if err != nil {
		return options, err
	}
	preamble, err := records.EditPreamble(r.blocks.Preamble())
	if err != nil {
		return options, err
	}
	editor := &columnEditor{
		src: t.src, edit: edit, records: records, encoder: r.encoder,
		decoder: newBlockDecoder(ctx, t, pool.Allocator), widenings: newWidenings(t, edit),
	}
	if err := r.writeFile(ctx, preamble, editor.editBlock); err != nil {
		return options, err
	}
	records.AdjustOptions(&options)
	return options, recorder.checkHeader(t.src, options, records.IsReadAsIntended)
}

func newFieldEdit(t *Table, edit formats.ColumnEdit, lineEnd string) FieldEdit {
	fields := FieldEdit{Renamed: map[string]string{}, Dropped: map[string]bool{}, Added: edit.Add.Names(), LineEnd: lineEnd}
	add := func(columnName, fieldName string) {
		if newName, kept := edit.NewName(columnName); !kept {
			fields.Dropped[fieldName] = true
		} else if newName != columnName {
			fields.Renamed[fieldName] = newName
		}
	}
	for _, c := range t.columns {
		add(c.name, t.src.Names[c.field])
	}
	// A JSON file may have a key beyond its sample that is a column in other files of its folder.
	otherNames := slices.Clone(edit.Drop)
	for name := range edit.Rename {
		otherNames = append(otherNames, name)
	}
	for _, name := range otherNames {
		if t.indexOf(name) < 0 && !slices.Contains(t.src.Names, name) {
			add(name, name)
		}
	}
	return fields
}

// optionsAfter returns the options with which the edited file has the intended columns.
func optionsAfter(ctx context.Context, t *Table, edit formats.ColumnEdit) (formats.Options, error) {
	layout := t.layout
	o := &layout.Options
	if t.src.headerless { // Only the stored columns can then say which field is which.
		o.ByPosition = true
		inFileOrder := make([]arrow.Field, len(t.columns))
		for i, c := range t.columns {
			inFileOrder[c.field] = layout.Schema.Field(i)
		}
		layout.Schema = arrow.NewSchema(inFileOrder, nil)
	}
	if t.src.JSON {
		sparse, err := findSparseKeys(ctx, t)
		if err != nil {
			return *o, err
		}
		isSparse := func(c connector.Column) bool { return slices.Contains(sparse, c.Name) }
		o.Inferred, o.Strict = slices.DeleteFunc(slices.Clone(o.Inferred), isSparse), slices.Concat(o.Strict, sparse)
	}
	options := edit.OptionsAfter(layout)
	// Widened and added columns may get fractions, so a later read must not have to guess their decimal marks.
	fixDecimalMark := func(name string, format decode.Format) {
		if format.IsNumeric() && !t.src.JSON && options.DecimalMark.For(name) == "" {
			options.DecimalMark[name] = string(format.Numbers.Point())
		}
	}
	for _, w := range newWidenings(t, edit) {
		name, _ := edit.NewName(w.from.name)
		fixDecimalMark(name, w.to.Format)
	}
	for _, c := range edit.Add {
		if c.Type != connector.Int64 {
			fixDecimalMark(c.Name, decode.Format{Type: c.Type})
		}
	}
	return options, nil
}

// findSparseKeys returns the inferred columns of a JSON file that the first object lacks. They have to be
// declared from now on, or they would follow the added columns, or fall out of the sample as the records grow.
//
// A declared column of objects is not read as structs. So such a column stays inferred if it is in the
// rows that every sample has.
func findSparseKeys(ctx context.Context, t *Table) (names []string, _ error) {
	const alwaysSampledRows = 100
	firstRows := slices.Repeat([]int{alwaysSampledRows}, t.src.Fields) // by field, the first row that has it
	body, row := t.src.Body, 0
	body.Options.Sample = alwaysSampledRows
	_, err := body.Sample(ctx, func(b *raw.Block) error {
		for i, cell := range b.Cells[:len(b.Rows)*body.Fields] {
			if field := i % body.Fields; cell.Start != 0 {
				firstRows[field] = min(firstRows[field], row+i/body.Fields)
			}
		}
		row += len(b.Rows)
		return nil
	})
	for _, c := range t.columns {
		first := firstRows[c.field]
		if mayBeStruct := c.Type.HoldsJSON() && first < alwaysSampledRows; !c.declared && first > 0 && !mayBeStruct {
			names = append(names, c.name)
		}
	}
	return names, err
}

// A columnEditor changes the fields of the records of each block. It is safe for concurrent use.
type columnEditor struct {
	src       *Source
	edit      formats.ColumnEdit
	records   RecordEditor
	encoder   encode.Encoder
	decoder   *blockDecoder
	widenings []widening
}

// editBlock is a [blockFunc].
func (e *columnEditor) editBlock(_ context.Context, b *raw.Block) (edited editedBlock, _ error) {
	if b == nil {
		return edited, nil
	}
	defer b.Release()
	if len(e.src.Options.Columns) == 0 {
		// A read of this file fails at a key that is not a column. Once it has stored columns, a read would skip the key.
		for _, unknown := range b.UnknownKeys {
			if !e.edit.Touches(unknown.Column) {
				b.Faults = append(b.Faults, unknown)
			}
		}
	}
	patches := make([]*cellPatch, 0, len(e.widenings))
	for _, w := range e.widenings {
		patch, err := w.patch(e.decoder, e.encoder, b)
		if err != nil {
			return edited, err
		}
		defer patch.release()
		patches = append(patches, patch)
	}
	if len(b.Faults) > 0 {
		return edited, e.src.FaultError(b, b.FirstFault())
	}

	edited.rows = len(b.Rows)
	if b.Final {
		edited.closingText = bytes.Clone(b.Text[b.End:])
	}
	var err error
	edited.text, err = e.editRecords(b, patches)
	return edited, err
}

// editRecords returns the new text of b, in the form that [editedBlock] describes.
func (e *columnEditor) editRecords(b *raw.Block, patches []*cellPatch) (text []byte, err error) {
	text = pool.Get(b.End + b.End/4 + 1)[:0]
	if e.encoder.Array {
		text = append(text, ',')
	}
	newCells, copiedTo := make([][]byte, e.src.Fields), uint32(0)
	for row, span := range b.Rows {
		if copiedTo < span.Start {
			text = e.records.AppendSkipped(text, b.Text[copiedTo:span.Start])
		}
		for _, patch := range patches {
			newCells[patch.field] = patch.cell(row)
		}
		if text, err = e.records.AppendRecord(text, b, row, newCells); err != nil {
			return text, err
		}
		copiedTo = span.End
	}
	text = e.records.AppendSkipped(text, b.Text[copiedTo:b.End])
	if e.encoder.Array {
		text = bytes.TrimSuffix(text, []byte{','})
	}
	return text, nil
}
