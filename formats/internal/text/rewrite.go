package text

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Rewrite implements [formats.Editor]. It copies the file to w, with rows deleted, updated or
// appended. All other text stays exactly as it is. A text file keeps no trace of a deleted row,
// so every rewrite is also a purge.
//
// It fails if the new file would be read with a different header.
func (t *Table) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	return t.writeWithSameHeader(w, func(w io.Writer) error { return rewrite(ctx, t, w, edit) })
}

// writeWithSameHeader calls write, and fails if the file that it writes would be read with another header than t.
func (t *Table) writeWithSameHeader(w io.Writer, write func(io.Writer) error) error {
	if t.src.HasSameHeader == nil {
		return write(w)
	}
	recorder := newHeadRecorder(t.src, w)
	if err := write(recorder); err != nil {
		return err
	}
	return recorder.checkHeader(t.src, t.layout.Options, t.src.HasSameHeader)
}

// A headRecorder keeps a copy of the first bytes that are written through it.
type headRecorder struct {
	io.Writer
	limit int
	head  []byte
}

func newHeadRecorder(s *Source, w io.Writer) *headRecorder {
	const recordedRowBytes = 256 << 10
	return &headRecorder{Writer: w, limit: int(s.Start) + recordedRowBytes}
}

func (h *headRecorder) Write(p []byte) (int, error) {
	room := h.limit - len(h.head)
	h.head = append(h.head, p[:min(len(p), room)]...)
	return h.Writer.Write(p)
}

// checkHeader fails if the edited copy of s, read with the options that are stored with it,
// would have an unexpected header or would put its fields in different columns.
func (h *headRecorder) checkHeader(s *Source, options formats.Options, isExpected func(formats.Input) (bool, error)) error {
	edited := s.Input
	edited.File, edited.Options = bytes.NewReader(h.head), options
	same, err := isExpected(edited)
	// If only the start was recorded, it may end within a record, a character or a compressed
	// block, and so an error proves nothing.
	isTruncated := len(h.head) == h.limit
	if same || err != nil && isTruncated {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "%s: after this change the file would be read with another header or other columns; "+
		"give it a header that names every field, for example by storing the table over it, and try again", s.Name)
}

// A rewriter writes the edited copy of a file, in order.
type rewriter struct {
	table   *Table
	edit    formats.Edit
	blocks  *split.Reader
	editor  *blockEditor // nil if the columns are edited, and not the rows
	encoder encode.Encoder
	lineEnd string
	packer  textio.Packer
	out     formats.Output

	rowsWritten int64
	rowsSampled int    // the number passed to edit.Sample
	lastByte    byte   // of the text that has been written
	closingText []byte // follows the last record, such as the bracket of a JSON array
}

func rewrite(ctx context.Context, t *Table, w io.Writer, edit formats.Edit) error {
	r, err := newRewriter(t, w, edit)
	if err != nil {
		return err
	}
	r.editor = newBlockEditor(ctx, t, edit, r.encoder)
	return r.writeFile(ctx, r.blocks.Preamble(), r.editor.editBlock)
}

// A blockFunc edits and releases a block, which may be nil.
type blockFunc func(context.Context, *raw.Block) (editedBlock, error)

// writeFile writes the whole new file: the text before the records, the edited records, and what follows them.
func (r *rewriter) writeFile(ctx context.Context, preamble []byte, editBlock blockFunc) error {
	if err := r.writeStart(preamble); err != nil {
		return err
	}
	if err := r.copyRecords(ctx, editBlock); err != nil {
		return err
	}
	if r.edit.Append != nil {
		if err := r.appendRecords(ctx); err != nil {
			return err
		}
	}
	if r.rowsWritten == 0 && r.table.src.Start == 0 { // Nothing is left, so the format decides what an empty file is.
		empty, err := r.encoder.Footer(0)
		if err != nil {
			return err
		}
		r.closingText = []byte(empty)
	}
	return r.write(append(r.closingText, r.blocks.Footer()...))
}

// writeStart writes the byte-order mark, if the file has one, and the text before the records.
func (r *rewriter) writeStart(preamble []byte) error {
	if _, hasByteOrderMark := r.blocks.Encoding(); hasByteOrderMark {
		if err := r.packer.Write(r.out.Writer, []byte("\uFEFF")); err != nil {
			return err
		}
	}
	return r.write(preamble)
}

func newRewriter(t *Table, w io.Writer, edit formats.Edit) (*rewriter, error) {
	lineEnd, err := firstLineEnd(t.src)
	if err != nil {
		return nil, err
	}
	blocks, err := newBlockReader(t.src, edit.Request)
	if err != nil {
		return nil, err
	}
	charset, _ := blocks.Encoding()
	packer, err := textio.NewPacker(t.src.Options.Compression, charset)
	if err != nil {
		return nil, err
	}
	return &rewriter{
		table: t, edit: edit, blocks: blocks, encoder: t.src.NewEncoder(lineEnd),
		lineEnd: lineEnd, packer: packer, out: formats.Output{Writer: w}, lastByte: '\n',
	}, nil
}

func (r *rewriter) write(text []byte) error {
	if len(text) > 0 {
		r.lastByte = text[len(text)-1]
	}
	return r.packer.Write(r.out.Writer, text)
}

// copyRecords writes the existing records in three stages. The blocks are edited on all cores,
// then pass through accept in order, and are then packed on all cores.
func (r *rewriter) copyRecords(ctx context.Context, editBlock blockFunc) error {
	nextEditJob := func() (func() (editedBlock, error), error) {
		splitBlock, err := r.blocks.Next()
		return func() (editedBlock, error) { return editBlock(ctx, splitBlock()) }, err
	}
	edited := parallel.Start(ctx, 0, nextEditJob, editedBlock.release)
	defer edited.Close()

	nextPackJob := func() (func() ([]byte, error), error) {
		block, err := edited.Next()
		if err != nil {
			block.release()
			return nil, err
		}
		text := r.accept(block)
		return func() ([]byte, error) { return r.packer.Pack(text) }, nil
	}
	return encode.WriteInOrder(ctx, r.out, nextPackJob)
}

// accept updates the state for the next block in file order, and returns the text to write.
func (r *rewriter) accept(block editedBlock) []byte {
	if block.sample != nil {
		if rows := min(int(block.sample.NumRows()), formats.MaxSampleRows-r.rowsSampled); rows > 0 {
			shown := block.sample.NewSlice(0, int64(rows))
			r.edit.Sample(shown)
			shown.Release()
			r.rowsSampled += rows
		}
		block.sample.Release()
	}
	if r.encoder.Array && r.rowsWritten == 0 && block.rows > 0 {
		block.text = slices.Delete(block.text, 0, 1) // No comma precedes the first record.
	}
	if len(block.text) > 0 {
		r.lastByte = block.text[len(block.text)-1]
	}
	r.rowsWritten += int64(block.rows)
	r.closingText = append(r.closingText, block.closingText...)
	return block.text
}

// appendRecords writes the new rows after the existing ones.
func (r *rewriter) appendRecords(ctx context.Context) error {
	rows, err := r.edit.Append()
	if err != nil {
		return err
	}
	defer rows.Release()

	fieldFormats := make([]decode.Format, r.table.src.Fields)
	for _, c := range r.table.columns {
		fieldFormats[c.field] = c.Format
	}
	appendFields := newFormatter(r.table.src).Wrap(r.encoder.Append, fieldFormats)
	needsLineEnd := !r.encoder.Array && !endsLine(r.lastByte)

	count, err := encode.WriteRows(ctx, r.out, rows, r.packer, func(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error) {
		if firstRow == 0 && needsLineEnd {
			dst = append(dst, r.lineEnd...)
		}
		fields := inFileOrder(r.table, batch)
		defer fields.Release()
		return appendFields(dst, fields, r.rowsWritten+firstRow)
	})
	r.rowsWritten += count

	if monitor := r.editor.monitor; monitor != nil && count > 0 {
		if note := monitor.AppendNote(); note != "" {
			r.edit.Note(note)
		}
	}
	return err
}

func endsLine(last byte) bool { return last == '\n' || last == '\r' }

func newFormatter(s *Source) encode.Formatter {
	return encode.Formatter{NullValues: s.Options.NullValues, JSON: s.JSON}
}

// inFileOrder rearranges a batch with the table's schema to have one column for each field of the
// file. The fields that are not columns are NULL.
func inFileOrder(t *Table, batch arrow.RecordBatch) arrow.RecordBatch {
	nulls := column.Nulls(pool.Allocator, arrow.BinaryTypes.String, int(batch.NumRows()))
	defer nulls.Release()
	arrays := slices.Repeat([]arrow.Array{nulls}, t.src.Fields)
	fields := slices.Repeat([]arrow.Field{{Type: nulls.DataType()}}, t.src.Fields)
	for i, c := range t.columns {
		arrays[c.field] = batch.Column(i)
		fields[c.field] = arrow.Field{Name: t.src.Names[c.field], Type: batch.Column(i).DataType()}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows())
}
