package ingest

import (
	"context"
	"slices"

	"github.com/berthdata/berth/ingest/internal/merge"
)

// The modes with a key read the files twice. The first pass ranks the incoming rows against each
// other and against the stored rows with the same keys. The second pass streams the rows that won.

// keepOneRowPerKey returns the change of [Upsert], and of [Append] and [Replace] with a key.
func (b *changeBuilder) keepOneRowPerKey(ctx context.Context, files []*file) (c rowChange, err error) {
	dedup, err := merge.NewDeduplicator(b.view.mergeLayout())
	if err != nil {
		return c, err
	}
	lines, err := b.view.openUnfinishedLines(files)
	if err != nil {
		return c, err
	}
	if err := dedup.AddRestored(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	rows := b.reader.rowsOf(files)
	if err := lines.readFiles(ctx, rows, dedup.AddIncoming); err != nil {
		return c, err
	}
	withKeys := b.view.withKeys(dedup.Filter())
	// If rows are ordered by when they were loaded, no stored row can beat a new one.
	if b.cfg.LatestBy != LoadedAtColumn || lines.anyCut() {
		stored := lines.remainingRows(withKeys, b.view.rankingColumns())
		if err := stored(ctx, dedup.AddStored); err != nil {
			return c, err
		}
	}
	if c.undoLog, err = lines.updateUndoLog(ctx, rows, &dedup.Keys, b.finalLines()); err != nil {
		return c, err
	}

	c.rows = streamOf(lines.withdrawal.Restored).then(rows).through(dedup.Winners)
	// In Append every stored row beats the incoming ones, so the winners have only new keys.
	onlyInserts := b.cfg.Mode == Append && b.table.keepsRows() && !lines.anyCut()
	if b.table.hasOneRowPerKey() && !onlyInserts {
		c.key, c.withKeys = b.cfg.Key, withKeys
	}
	if lines.anyCut() { // Delete the rows of cut lines that no incoming row overwrites.
		notOverwritten := lines.withdrawnRows().through(dedup.WithoutIncomingKey)
		c.edits = []rowEdit{b.view.editOf(notOverwritten, b.cfg.Key)}
	}
	return c, nil
}

// addVersions returns the change of [History]. It inserts the new versions, and deletes the stored rows
// that are no longer versions. In the other stored rows it changes only _valid_to and _current.
func (b *changeBuilder) addVersions(ctx context.Context, files []*file) (c rowChange, err error) {
	history, err := merge.NewHistory(merge.HistoryLayout{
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
	if err := history.AddIncoming(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	if err := lines.readFiles(ctx, rows, history.AddIncoming); err != nil {
		return c, err
	}
	if err := lines.withdrawnRows()(ctx, history.AddWithdrawn); err != nil {
		return c, err
	}
	versions := b.view.versionsWithKeys(history.Filter())
	if err := lines.remainingRows(versions, b.view.columnNames())(ctx, history.AddStored); err != nil {
		return c, err
	}
	if c.undoLog, err = lines.updateUndoLog(ctx, rows, &history.Keys, b.finalLines()); err != nil {
		return c, err
	}
	remaining, redundant := history.Resolve()

	c.rows = streamOf(lines.withdrawal.Restored).then(rows).through(history.NewVersions)
	identity := b.view.rankingColumns()
	stored := b.view.storedRows(versions, append(slices.Clone(identity), ValidToColumn))
	if redundant > 0 || lines.anyCut() {
		c.edits = append(c.edits, b.view.editOf(stored.through(history.Removed), identity))
	}
	if remaining > 0 {
		c.edits = append(c.edits, b.view.editOf(stored.through(history.Revised), identity, ValidToColumn, CurrentColumn))
	}
	return c, nil
}
