package text

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rewriter copies a file block by block, with some records cut out, patched or added.
type rewriter struct {
	*cursor
	edit formats.Edit
	out  formats.Output
	enc  Encoder
	pack packer

	// The state of what has been written.
	rows    int64
	sampled int
	last    byte   // of the text
	tail    []byte // what follows the records of an array
}

// Rewrite implements [formats.Editor]. Text keeps no trace of a row, so every
// rewrite is a purge.
func (t *Table) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	if t.KeepsShape == nil {
		return t.rewrite(ctx, w, edit)
	}
	head := &headRecorder{Writer: w, limit: int(t.Start) + recordedHeadBytes}
	if err := t.rewrite(ctx, head, edit); err != nil {
		return err
	}
	return t.checkShapeIsKept(head)
}

func (t *Table) rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	lineEnd, err := t.lineEnd()
	if err != nil {
		return err
	}
	r := &rewriter{edit: edit, out: formats.Output{Writer: w}, enc: t.Syntax.Encoder(lineEnd), last: '\n'}
	if r.cursor, err = t.newCursor(ctx, edit.Request); err != nil {
		return err
	}
	stream := r.relay.stream
	if r.pack, err = newPacker(formats.Options{Compression: t.Options.Compression, Encoding: stream.encoding}); err != nil {
		return err
	}
	if stream.mark != "" {
		if err := r.pack.write(w, []byte("\uFEFF")); err != nil {
			return err
		}
	}
	if err := r.write(r.relay.preamble); err != nil {
		return err
	}
	if err := r.copyRecords(ctx); err != nil {
		return err
	}
	if err := r.appendRecords(ctx, lineEnd); err != nil {
		return err
	}
	if r.rows == 0 && t.Start == 0 { // The format says what an empty file is.
		footer, err := r.enc.Footer(0)
		if r.tail = []byte(footer); err != nil {
			return err
		}
	}
	return r.write(append(r.tail, r.relay.footer...))
}

// lineEnd returns the first line end of the file.
func (t *Table) lineEnd() (string, error) {
	head, err := Head(t.Input, int(t.Start)+64<<10)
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

func (r *rewriter) write(text []byte) error {
	if len(text) > 0 {
		r.last = text[len(text)-1]
	}
	return r.pack.write(r.out.Writer, text)
}

// copyRecords edits the blocks on all cores, passes them in order, and packs
// them on all cores again.
func (r *rewriter) copyRecords(ctx context.Context) error {
	pieces := parallel.Start(ctx, 0, func() (func() (piece, error), error) {
		split, err := r.relay.next()
		return func() (piece, error) { return r.editBlock(split()) }, err
	}, piece.release)
	defer pieces.Close()
	return drain(ctx, r.out, func() (func() ([]byte, error), error) {
		p, err := pieces.Next()
		if err != nil {
			p.release()
			return nil, err
		}
		text := r.take(p)
		return func() ([]byte, error) { return r.pack.pack(text) }, nil
	})
}

// take accounts for the next piece, and returns its text.
func (r *rewriter) take(p piece) []byte {
	if p.sample != nil {
		if n := min(int(p.sample.NumRows()), formats.SampleRows-r.sampled); n > 0 {
			sample := p.sample.NewSlice(0, int64(n))
			r.edit.Sample(sample)
			sample.Release()
			r.sampled += n
		}
		p.sample.Release()
	}
	if r.enc.Array && r.rows == 0 && p.rows > 0 {
		p.text = slices.Delete(p.text, 0, 1) // No comma precedes the first record.
	}
	if len(p.text) > 0 {
		r.last = p.text[len(p.text)-1]
	}
	r.rows, r.tail = r.rows+int64(p.rows), append(r.tail, p.tail...)
	return p.text
}

func (r *rewriter) appendRecords(ctx context.Context, lineEnd string) error {
	if r.edit.Append == nil {
		return nil
	}
	rows, err := r.edit.Append()
	if err != nil {
		return err
	}
	defer rows.Release()
	spell := speller{readings: make([]reading, r.Fields), nulls: r.Options.NullValues, json: r.JSON}
	for _, c := range r.columns {
		spell.readings[c.field] = c.reading
	}
	count, err := writeRows(ctx, r.out, rows, r.pack, func(dst []byte, part arrow.RecordBatch, first int64) ([]byte, error) {
		if first == 0 && !r.enc.Array && r.last != '\n' && r.last != '\r' {
			dst = append(dst, lineEnd...)
		}
		fields := r.inFileOrder(part)
		defer fields.Release()
		return spell.encode(dst, fields, r.rows+first, r.enc)
	})
	r.rows += count
	if note := r.noteOnAppend(r.Source); note != "" && count > 0 && r.edit.Note != nil {
		r.edit.Note(note)
	}
	return err
}

// inFileOrder returns rows of the table's schema as the fields of the file.
func (r *rewriter) inFileOrder(rows arrow.RecordBatch) arrow.RecordBatch {
	empty := column.Nulls(pool.Allocator, arrow.BinaryTypes.String, int(rows.NumRows()))
	defer empty.Release()
	arrays := slices.Repeat([]arrow.Array{empty}, r.Fields)
	fields := slices.Repeat([]arrow.Field{{Type: empty.DataType()}}, r.Fields)
	for i, c := range r.columns {
		arrays[c.field], fields[c.field] = rows.Column(i), arrow.Field{Name: r.Names[c.field], Type: rows.Column(i).DataType()}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, rows.NumRows())
}
