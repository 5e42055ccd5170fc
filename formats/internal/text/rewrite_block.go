package text

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/jsontext"
	"github.com/berthdata/berth/internal/text/render"
)

// A piece is an edited block.
type piece struct {
	text   []byte // from package pool; in an array, a comma precedes its records
	rows   int
	tail   []byte
	sample arrow.RecordBatch
}

func (p piece) release() {
	if pool.Put(p.text); p.sample != nil {
		p.sample.Release()
	}
}

// A patch is the new values of one field.
type patch struct {
	field int
	value render.Func
}

func (r *rewriter) editBlock(b *Block) (p piece, err error) {
	if b == nil {
		return p, nil
	}
	defer b.Release()
	if r.edit.Append != nil && r.edit.Note != nil {
		r.observe(r.ctx, r.Table, b)
	}
	change, err := r.match(b)
	if change.With != nil {
		defer change.With.Release()
	}
	if err != nil {
		return p, err
	}
	if p.rows = len(b.Rows); b.Final {
		p.tail = bytes.Clone(b.Text[b.End:])
	}
	if len(change.Rows) == 0 && !r.enc.Array {
		p.text, b.Text = b.Text[:b.End], nil
		return p, nil
	}
	patches, release, err := r.patches(change.With)
	defer release()
	if err != nil {
		return p, err
	}
	if p.text = pool.Get(b.End + 1)[:0]; r.enc.Array {
		p.text = append(p.text, ',')
	}
	at := uint32(0)
	for i, row := range change.Rows {
		p.text, at = append(p.text, b.Text[at:b.Rows[row].Start]...), b.Rows[row].End
		if change.With == nil {
			p.rows--
		} else {
			p.text = r.appendPatched(p.text, b, int(row), patches, i)
		}
	}
	if p.text = append(p.text, b.Text[at:b.End]...); r.enc.Array {
		p.text = bytes.TrimSuffix(p.text, []byte{','})
	}
	if r.edit.Sample != nil && len(change.Rows) > 0 {
		p.sample = r.sample(b, change.Rows)
	}
	return p, nil
}

// match decodes only what the edit looks at. The other cells are copied, so
// whether they fit their types does not matter.
func (r *rewriter) match(b *Block) (formats.Change, error) {
	batch := r.decode(b, r.wanted, r.schema)
	defer batch.Release()
	if len(b.Faults) > 0 {
		return formats.Change{}, r.ErrorOf(b, b.firstFault())
	}
	if r.edit.Match == nil || len(b.Rows) == 0 {
		return formats.Change{}, nil
	}
	return r.edit.Match(batch)
}

// sample decodes the first of some rows of b, after which b has no others. A cell
// that does not fit its type shows as NULL.
func (r *rewriter) sample(b *Block, rows []int32) arrow.RecordBatch {
	rows = rows[:min(len(rows), formats.SampleRows)]
	for i, row := range rows {
		b.Rows[i] = b.Rows[row]
		copy(b.Cells[i*r.Fields:][:r.Fields], b.Cells[int(row)*r.Fields:])
	}
	b.Rows = b.Rows[:len(rows)]
	all := make([]int, len(r.columns))
	for i := range all {
		all[i] = i
	}
	return r.decode(b, all, r.layout.Schema)
}

// patches prepares the new values, which last until release is called.
func (r *rewriter) patches(with arrow.RecordBatch) (patches []patch, release func(), err error) {
	if with == nil {
		return nil, func() {}, nil
	}
	spelled := make([]arrow.Array, with.NumCols())
	release = func() { column.Release(spelled) }
	spell := speller{nulls: r.Options.NullValues, json: r.JSON}
	for i, arr := range with.Columns() {
		index, err := column.Find(r.layout.Schema, with.ColumnName(i))
		if err != nil {
			return nil, release, err
		}
		c := r.columns[index]
		p := patch{field: c.field}
		if spelled[i], err = spell.spell(arr, c.reading); err == nil {
			p.value, err = r.enc.Cells(spelled[i])
		}
		if err != nil {
			return nil, release, misfit(c.name, err)
		}
		patches = append(patches, p)
	}
	return patches, release, nil
}

// appendPatched appends a record of b, with value i of each patch in place of its cell.
func (r *rewriter) appendPatched(dst []byte, b *Block, row int, patches []patch, i int) []byte {
	record, cells := b.Rows[row], b.Cells[row*r.Fields:]
	place := func(p patch) Span {
		switch cell := cells[p.field]; {
		case cell.Size&Quoted != 0:
			return Span{cell.Start - 1, cell.Start + cell.Len() + 1}
		case r.JSON && cell.Start == 0: // The object lacks the key, which goes at its end.
			brace := uint32(bytes.LastIndexByte(b.Text[:record.End], '}'))
			return Span{brace, brace}
		case cell.Size == 0 && bytes.HasPrefix(b.Text[cell.Start:], []byte(r.enc.Null)):
			return Span{cell.Start, cell.Start + uint32(len(r.enc.Null))}
		default:
			return Span{cell.Start, cell.Start + cell.Len()}
		}
	}
	slices.SortFunc(patches, func(x, y patch) int {
		return cmp.Or(cmp.Compare(place(x).Start, place(y).Start), x.field-y.field)
	})
	at := record.Start
	for _, p := range patches {
		span := place(p)
		if dst, at = append(dst, b.Text[at:span.Start]...), span.End; r.JSON && span.Start == span.End {
			if !bytes.HasSuffix(bytes.TrimSpace(dst), []byte{'{'}) {
				dst = append(dst, ',')
			}
			dst = append(jsontext.AppendQuoted(dst, []byte(r.Names[p.field])), ':')
		}
		dst = p.value(dst, i)
	}
	return append(dst, b.Text[at:record.End]...)
}
