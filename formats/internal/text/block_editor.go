package text

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A blockEditor deletes or updates the matching rows of each block. It is safe for concurrent use.
type blockEditor struct {
	table   *Table
	edit    formats.Edit
	encoder encode.Encoder
	decoder *blockDecoder
	matched projection // the columns that edit.Match needs

	// monitor looks for a footer. It is nil unless rows are appended and the caller wants notes.
	monitor *sniff.Monitor
}

func newBlockEditor(ctx context.Context, t *Table, edit formats.Edit, encoder encode.Encoder) *blockEditor {
	e := &blockEditor{
		table: t, edit: edit, encoder: encoder,
		decoder: newBlockDecoder(ctx, t, edit.Allocator), matched: newProjection(t, edit.Fields),
	}
	if edit.Append != nil && edit.Note != nil {
		e.monitor = newMonitor(t)
	}
	return e
}

// An editedBlock is the new text of one block.
type editedBlock struct {
	// text comes from package pool. In a JSON array, a comma precedes its first record and none
	// follows its last.
	text        []byte
	rows        int
	closingText []byte            // what follows the last record of the file
	sample      arrow.RecordBatch // the old values of the first changed rows; may be nil
}

func (b editedBlock) release() {
	pool.Put(b.text)
	if b.sample != nil {
		b.sample.Release()
	}
}

// editBlock edits and releases b, which may be nil.
func (e *blockEditor) editBlock(ctx context.Context, b *raw.Block) (edited editedBlock, err error) {
	if b == nil {
		return edited, nil
	}
	defer b.Release()
	if e.monitor != nil {
		e.monitor.Observe(ctx, b)
	}
	requested := e.decoder.decodeBatch(b, e.matched)
	change, err := e.match(b, requested)
	requested.Release()
	if change.NewValues != nil {
		defer change.NewValues.Release()
	}
	if err != nil {
		return edited, err
	}

	edited.rows = len(b.Rows)
	if b.Final {
		edited.closingText = bytes.Clone(b.Text[b.End:])
	}
	if len(change.Rows) == 0 && !e.encoder.Array { // Take over the block's own buffer.
		edited.text, b.Text = b.Text[:b.End], nil
		return edited, nil
	}

	var patcher *rowPatcher
	if change.NewValues == nil {
		edited.rows -= len(change.Rows)
	} else {
		if patcher, err = newRowPatcher(e.table, e.encoder, change.NewValues); err != nil {
			return edited, err
		}
		defer patcher.release()
		if !e.edit.Purge {
			patcher.keepEqualCells(e.decoder, b, change.Rows)
		}
	}
	if edited.text, err = e.splice(b, change.Rows, patcher); err != nil {
		return editedBlock{}, err
	}
	if e.edit.Sample != nil && len(change.Rows) > 0 {
		edited.sample = e.sample(b, change.Rows)
	}
	return edited, nil
}

// match asks the edit which rows of b change. batch has only the columns that the edit needs.
// The other cells are copied as text, so it does not matter whether they fit their types.
func (e *blockEditor) match(b *raw.Block, batch arrow.RecordBatch) (formats.Change, error) {
	if len(b.Faults) > 0 {
		return formats.Change{}, e.table.src.FaultError(b, b.FirstFault())
	}
	if e.edit.Match == nil || len(b.Rows) == 0 {
		return formats.Change{}, nil
	}
	return e.edit.Match(batch)
}

// splice returns the text of b with the given rows patched, or deleted if patcher is nil.
func (e *blockEditor) splice(b *raw.Block, rows []int32, patcher *rowPatcher) (_ []byte, err error) {
	text := pool.Get(b.End + 1)[:0]
	if e.encoder.Array {
		text = append(text, ',')
	}
	copiedTo := uint32(0)
	for i, row := range rows {
		text = append(text, b.Text[copiedTo:b.Rows[row].Start]...)
		copiedTo = b.Rows[row].End
		if patcher == nil {
			continue
		}
		if text, err = patcher.appendRow(text, b, int(row), i); err != nil {
			pool.Put(text)
			return nil, err
		}
	}
	text = append(text, b.Text[copiedTo:b.End]...)
	if e.encoder.Array {
		text = bytes.TrimSuffix(text, []byte{','})
	}
	return text, nil
}

// sample decodes every column of the first of the given rows. A cell that does not fit its type
// shows as NULL. It removes all other rows from b.
func (e *blockEditor) sample(b *raw.Block, rows []int32) arrow.RecordBatch {
	rows = rows[:min(len(rows), formats.MaxSampleRows)]
	fields := e.table.src.Fields
	for i, row := range rows {
		b.Rows[i] = b.Rows[row]
		copy(b.Cells[i*fields:][:fields], b.Cells[int(row)*fields:])
	}
	b.Rows = b.Rows[:len(rows)]

	all := make([]int, len(e.table.columns))
	for i := range all {
		all[i] = i
	}
	return e.decoder.decodeBatch(b, newProjection(e.table, all))
}
