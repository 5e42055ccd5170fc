package ingest

import (
	"context"
	"slices"

	"github.com/berthdata/berth/ingest/internal/merge"
)

// The modes with a key read the files twice: first for their keys, which are ranked
// against those of the stored rows, and then for the rows that have won.

// keepOneRowPerKey is the change of [Upsert], and of [Append] and [Replace] with a key.
func (b *changeBuilder) keepOneRowPerKey(ctx context.Context, files []*file) (c rowChange, err error) {
	m, err := merge.NewSingle(b.view.mergeLayout())
	if err != nil {
		return c, err
	}
	lines, err := b.view.openUnfinishedLines(files)
	if err != nil {
		return c, err
	}
	if err := m.Restore(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	rows := b.reader.rowsOf(files)
	if err := lines.readFiles(ctx, rows, m.Offer); err != nil {
		return c, err
	}
	// If rows are ordered by when they were loaded, no stored row can beat a new one.
	if b.cfg.LatestBy != LoadedAtColumn || lines.anyCut() {
		if err := b.view.storedRows(b.view.withKeys(m.Filter()), b.view.rankingColumns()).through(lines.withdrawal.Remaining)(ctx, m.Meet); err != nil {
			return c, err
		}
	}
	if c.undoLog, err = lines.updateUndoLog(ctx, rows, &m.Keys, b.finalLines()); err != nil {
		return c, err
	}

	c.rows = streamOf(lines.withdrawal.Restored).then(rows).through(m.Pick)
	if onlyInserts := b.cfg.Mode == Append && b.table.keepsRows() && !lines.anyCut(); b.table.hasOneRowPerKey() && !onlyInserts {
		c.key, c.withKeys = b.cfg.Key, b.view.withKeys(m.Filter())
	}
	if lines.anyCut() {
		c.edits = []rowEdit{b.view.editOf(lines.withdrawnRows().through(m.NotOffered), b.cfg.Key)}
	}
	return c, nil
}

// addVersions is the change of [History]. It inserts the new versions, and of a stored
// one it sets no more than when it ended.
func (b *changeBuilder) addVersions(ctx context.Context, files []*file) (c rowChange, err error) {
	m, err := merge.NewVersions(merge.HistoryLayout{
		Layout: b.view.mergeLayout(), Content: len(b.view.learned.Columns),
		From: b.view.indexOf(ValidFromColumn), To: b.view.indexOf(ValidToColumn), Current: b.view.indexOf(CurrentColumn),
	})
	if err != nil {
		return c, err
	}
	lines, err := b.view.openUnfinishedLines(files)
	if err != nil {
		return c, err
	}
	rows, err := b.withCurrentUserValues(ctx, files)
	if err != nil {
		return c, err
	}
	if err := m.Offer(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	if err := lines.readFiles(ctx, rows, m.Offer); err != nil {
		return c, err
	}
	if err := lines.withdrawnRows()(ctx, m.Withdraw); err != nil {
		return c, err
	}
	versions := b.view.versionsWithKeys(m.Filter())
	if err := b.view.storedRows(versions, b.view.columnNames()).through(lines.withdrawal.Remaining)(ctx, m.Meet); err != nil {
		return c, err
	}
	if c.undoLog, err = lines.updateUndoLog(ctx, rows, &m.Keys, b.finalLines()); err != nil {
		return c, err
	}
	remaining, redundant := m.Link()

	c.rows = streamOf(lines.withdrawal.Restored).then(rows).through(m.Pick)
	identity := b.view.rankingColumns()
	stored := b.view.storedRows(versions, append(slices.Clone(identity), ValidToColumn))
	if redundant > 0 || lines.anyCut() {
		c.edits = append(c.edits, b.view.editOf(stored.through(m.Removed), identity))
	}
	if remaining > 0 {
		c.edits = append(c.edits, b.view.editOf(stored.through(m.Revised), identity, ValidToColumn, CurrentColumn))
	}
	return c, nil
}
