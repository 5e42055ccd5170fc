package database

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/effects"
)

// A rowEdit is an [effects.RowEdit] as Preview leaves it for Commit. The rows of
// the edits are staged in their order, between the checkpoint and the new rows.
type rowEdit struct {
	Match  []string   `json:"match"`
	Given  []string   `json:"given"`
	Delete bool       `json:"delete,omitempty"`
	Bytes  int64      `json:"bytes"`
	Seen   rowsDigest `json:"seen"`
}

func rowEditOf(e effects.RowEdit) rowEdit {
	given := mapSlice(e.Rows.Schema().Fields(), func(f arrow.Field) string { return f.Name })
	return rowEdit{Match: slices.Clone(e.Match), Given: given, Delete: e.Delete}
}

// planRowEdits makes a part for each row edit. A part is a boundChange of its own, with its own scratch table.
func (e *boundChange) planRowEdits() error {
	for _, stored := range e.Edits {
		part := &boundChange{transaction: e.transaction, old: e.old, table: e.table, into: e.into, isPart: true}
		part.change = change{Name: e.Name, Alter: e.Alter, Key: stored.Match, Given: stored.Given, Use: updateRows, Seen: stored.Seen}
		part.Shadowed, part.Unknown = e.Shadowed, e.Unknown
		part.scratch = newScratchTable(e.scratchName("edit"))
		if stored.Delete {
			part.Use = deleteRows
		}
		if err := part.resolveColumns(); err != nil {
			return err
		}
		e.parts = append(e.parts, part)
	}
	return nil
}

// stageRowEdits stages the rows of each row edit, and takes the digest of the stored rows that it matches.
func (p previewer) stageRowEdits(edits []effects.RowEdit, stage io.Writer) error {
	for i, part := range p.parts {
		counted := &countingWriter{Writer: stage}
		err := previewer{part}.stage(edits[i].Rows, counted)
		if err == nil {
			part.Seen, err = part.rowMatcher().matchRows("")
		}
		if err != nil {
			return fmt.Errorf("edit %d: %w", i+1, err)
		}
		p.Edits[i].Bytes, p.Edits[i].Seen = counted.bytes, part.Seen
	}
	return nil
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.bytes += int64(n)
	return n, err
}

// locateStaged tells the change, and each of its parts, which section of the staging file has its rows.
func (e *boundChange) locateStaged(staged *io.SectionReader) {
	offset := int64(e.Checkpoint)
	for i, part := range e.parts {
		part.stagedRows = io.NewSectionReader(staged, offset, e.Edits[i].Bytes)
		offset += e.Edits[i].Bytes
	}
	e.stagedRows = io.NewSectionReader(staged, offset, staged.Size()-offset)
}
