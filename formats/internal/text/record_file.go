package text

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A recordFile is the [formats.RecordFile] of a Table.
type recordFile struct {
	table     *Table
	signature string
	footer    func() ([]byte, error) // the lines that skip_footer leaves out
}

// RecordFile implements [formats.RecordCopier].
func (t *Table) RecordFile() (formats.RecordFile, error) {
	if t.src.NewEncoder == nil {
		return nil, nil
	}
	r, err := newRewriter(t, io.Discard, formats.Edit{})
	if err != nil {
		return nil, err
	}
	options, err := json.Marshal(t.layout.Options)
	if err != nil {
		return nil, err
	}
	charset, hasByteOrderMark := r.blocks.Encoding()
	signature := fmt.Sprintf("%q %q %q %t %s %q %d %s",
		r.blocks.Preamble(), r.lineEnd, charset, hasByteOrderMark, options, t.src.Names, t.src.Fields, t.layout.Schema)
	return &recordFile{table: t, signature: signature, footer: sync.OnceValues(t.readFooter)}, nil
}

func (t *Table) readFooter() ([]byte, error) {
	if t.src.Options.SkipFooter == 0 {
		return nil, nil
	}
	blocks, err := newBlockReader(t.src, formats.Request{})
	if err != nil {
		return nil, err
	}
	for {
		splitBlock, err := blocks.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return blocks.Footer(), nil
		} else if err != nil {
			return nil, err
		}
		if b := splitBlock(); b != nil {
			b.Release()
		}
	}
}

func (f *recordFile) Signature() string { return f.signature }

func (f *recordFile) Changed(ctx context.Context, edit formats.Edit) iter.Seq2[formats.Records, error] {
	return func(yield func(formats.Records, error) bool) {
		r, err := newRewriter(f.table, io.Discard, edit)
		if err != nil {
			yield(formats.Records{}, err)
			return
		}
		editor := newBlockEditor(ctx, f.table, edit, r.encoder)
		nextJob := func() (func() (formats.Records, error), error) {
			splitBlock, err := r.blocks.Next()
			return func() (formats.Records, error) { return editor.changedRecords(splitBlock(), r.lineEnd) }, err
		}
		results := parallel.Start(ctx, 0, nextJob, releaseRecords)
		defer results.Close()
		for more := true; more; {
			records, err := results.Next()
			if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
				return
			}
			if records.Text != nil || err != nil {
				more = yield(records, err) && err == nil
			}
			releaseRecords(records)
		}
	}
}

func releaseRecords(records formats.Records) {
	if records.Text != nil {
		records.Requested.Release()
		records.Text.Release()
	}
}

// changedRecords releases b, which may be nil, and returns those of its rows that the edit changes, or
// the zero value if there are none. Each record ends its line, or in a JSON array has no comma after it.
func (e *blockEditor) changedRecords(b *raw.Block, lineEnd string) (none formats.Records, _ error) {
	if b == nil {
		return none, nil
	}
	defer b.Release()
	requested := e.decoder.decodeBatch(b, e.matched)
	defer requested.Release()
	change, err := e.match(b, requested)
	if change.NewValues != nil {
		defer change.NewValues.Release()
	}
	if err != nil || len(change.Rows) == 0 {
		return none, err
	}
	var patcher *rowPatcher
	if change.NewValues != nil {
		if patcher, err = newRowPatcher(e.table, e.encoder, change.NewValues); err != nil {
			return none, err
		}
		defer patcher.release()
		patcher.keepEqualCells(e.decoder, b, change.Rows)
	}

	texts := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	defer texts.Release()
	var record []byte
	for i, row := range change.Rows {
		if patcher == nil {
			record = append(record[:0], b.Text[b.Rows[row].Start:b.Rows[row].End]...)
		} else if record, err = patcher.appendRow(record[:0], b, int(row), i); err != nil {
			return none, err
		}
		if e.encoder.Array {
			record = bytes.TrimSuffix(record, []byte{','})
		} else if len(record) == 0 || !endsLine(record[len(record)-1]) {
			record = append(record, lineEnd...)
		}
		texts.Append(record)
	}
	return formats.Records{Requested: column.TakeBatch(pool.Allocator, requested, change.Rows), Text: texts.NewBinaryArray()}, nil
}

func (f *recordFile) WriteLike(ctx context.Context, w io.Writer, rows array.RecordReader) (count int64, _ error) {
	footer, err := f.footer()
	if err != nil {
		return 0, err
	}
	err = f.table.writeWithSameHeader(w, func(w io.Writer) error {
		r, err := newRewriter(f.table, w, formats.Edit{})
		if err != nil {
			return err
		}
		if err := r.writeStart(r.blocks.Preamble()); err != nil {
			return err
		}
		if count, err = encode.WriteRows(ctx, r.out, rows, r.packer, r.appendCopiedRecords); err != nil {
			return err
		}
		closingText, err := r.encoder.Footer(count)
		if err != nil {
			return err
		}
		return r.write(append([]byte(closingText), footer...))
	})
	return count, err
}

// appendCopiedRecords is the [encode.AppendFunc] for batches whose last column has the text of records.
func (r *rewriter) appendCopiedRecords(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error) {
	records := batch.Column(int(batch.NumCols()) - 1).(*array.Binary)
	for row := range records.Len() {
		if r.encoder.Array && firstRow+int64(row) > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, records.Value(row)...)
	}
	return dst, nil
}
