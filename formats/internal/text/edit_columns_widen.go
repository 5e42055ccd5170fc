package text

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
)

// A widening is a column as it is read now, and as it will be read with its wider type.
type widening struct {
	from, to tableColumn

	// keepsText says that the new values are the cells as they are written, so that 1.10 stays 1.10.
	keepsText bool
}

func newWidenings(t *Table, edit formats.ColumnEdit) (widenings []widening) {
	for _, from := range t.columns {
		wider, ok := edit.WiderType(from.name)
		if !ok || wider == from.Type {
			continue
		}
		to := from
		to.Type, to.Struct, to.declared = wider, nil, true
		to.Inferred, to.Numbers.Inferred, to.Dates.Inferred = false, false, false
		if to.IsNumeric() && to.Numbers.DecimalMark == 0 && !t.src.JSON && t.layout.SharesDecimalComma() {
			to.Numbers.DecimalMark = ','
		}
		if wider == connector.String {
			to.Format = decode.Format{Type: wider}
		}
		for wider.Kind() == connector.KindArray {
			wider = wider.Elem()
		}
		widenings = append(widenings, widening{from: from, to: to, keepsText: wider == connector.String && !from.Type.HoldsJSON()})
	}
	return widenings
}

// A cellPatch has the new text of those cells of one field of a block that have to change.
type cellPatch struct {
	field   int
	changed []bool // by row; nil if no cell changes
	values  arrow.Array
	render  render.Func
	null    []byte
	scratch []byte
}

// cell returns the new text of a row's cell, or nil if it stays. The next call overwrites the result.
func (p *cellPatch) cell(row int) []byte {
	switch {
	case p.changed == nil || !p.changed[row]:
		return nil
	case p.values.IsNull(row):
		return p.null
	}
	p.scratch = p.render(p.scratch[:0], row)
	return p.scratch
}

func (p *cellPatch) release() {
	if p.values != nil {
		p.values.Release()
	}
}

// patch finds the cells of b that the wider type would read as another value, such as a blank that is NULL
// only among numbers. It adds a fault to b for a cell that does not fit the old type, and fails at a value
// that the wider type cannot hold. The caller releases the result.
func (w widening) patch(d *blockDecoder, encoder encode.Encoder, b *raw.Block) (*cellPatch, error) {
	src := d.table.src
	old := arrayOf(d.decodeColumn(b, w.from, w.from.Type.Arrow()))
	defer old.Release()
	_, decoded := w.to.decode(src, b, w.to.Type.Arrow(), d.mem)
	reread := arrayOf(decoded.Data)
	defer reread.Release()

	wanted := reread
	if !w.keepsText || len(decoded.BadRows) > 0 {
		var err error
		if wanted, err = column.Convert(d.mem, old, reread.DataType()); err != nil {
			return nil, w.explain(src, b, err)
		}
		defer wanted.Release()
	}
	// In JSON a string has quotes, and other programs go by those.
	needsQuotes := src.JSON && w.to.Type == connector.String
	p := &cellPatch{field: w.from.field}
	if !needsQuotes && len(decoded.BadRows) == 0 && old.NullN() == reread.NullN() && array.Equal(wanted, reread) {
		return p, nil
	}

	p.changed = make([]bool, len(b.Rows))
	valueRows := make([]int32, len(b.Rows)) // -1 stands for NULL
	for row := range b.Rows {
		at := int64(row)
		if old.IsNull(row) {
			p.changed[row], valueRows[row] = reread.IsValid(row), -1
			continue
		}
		lacksQuotes := needsQuotes && !b.Cells[row*src.Fields+p.field].IsQuoted()
		p.changed[row], valueRows[row] = lacksQuotes || !array.SliceEqual(wanted, at, at+1, reread, at, at+1), int32(row)
	}
	for _, row := range decoded.BadRows {
		p.changed[row] = true
	}
	values := column.Take(d.mem, wanted, valueRows)
	defer values.Release()
	if err := p.setValues(src, encoder, values, w.to.Format); err != nil {
		p.release()
		return nil, encode.ColumnError(w.from.name, err)
	}
	return p, nil
}

func (p *cellPatch) setValues(src *Source, encoder encode.Encoder, values arrow.Array, format decode.Format) (err error) {
	if p.values, err = newFormatter(src).Format(values, format); err != nil {
		return err
	}
	if p.render, err = encoder.Cells(p.values); err != nil {
		return err
	}
	p.scratch = []byte{} // An empty cell must not be nil.
	for row := range p.values.Len() {
		if p.values.IsNull(row) {
			p.null = p.render([]byte{}, row)
			break
		}
	}
	return nil
}

// explain names the file and the line of a value that the wider type cannot hold.
func (w widening) explain(src *Source, b *raw.Block, err error) error {
	bad, ok := errors.AsType[*column.ValueError](err)
	if !ok {
		return encode.ColumnError(w.from.name, err)
	}
	return connector.Errorf(connector.ErrInvalid, "%s: line %d: column %q: %.80q would change as %s; choose a type that holds every value",
		src.Name, b.LineOf(b.Rows[bad.Row]), w.from.name, bad.Value, w.to.Type)
}

// arrayOf takes ownership of data.
func arrayOf(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}
