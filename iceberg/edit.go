package iceberg

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Edit stages one snapshot that deletes, updates and appends rows. It is copy-on-write: it copies
// the live rows of each file in which a row changes, and writes no delete files. Rows that existing
// delete files have removed stay removed.
func (t *table) Edit(ctx context.Context, to formats.Commit, edit formats.Edit) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if edit.Purge {
		return formats.CommitResult{}, connector.Errorf(connector.ErrUnsupported,
			"an edit cannot purge an Iceberg table, whose older snapshots keep the rows; call Purge")
	}
	editor := newRowEditor(tx.reader, t.schema.columns)
	defer editor.release()
	editor.batchRows = edit.BatchRows
	if edit.Rematch != nil {
		editor.reloadValues = edit.NewValuesOf
	}
	if edit.Match != nil {
		if err := editor.search(searchOf(edit)); err != nil {
			return formats.CommitResult{}, err
		}
	}
	tx.result.Changed = editor.changes()
	update, err := editor.removalOfChangedFiles()
	if err != nil {
		return formats.CommitResult{}, err
	}
	if update.added, err = tx.writeRows(concatBatches(editor.rewrittenRows, lazyBatches(edit.Append))); err != nil {
		return formats.CommitResult{}, err
	}
	update.operation = operationOf(update, edit.Append != nil)
	return tx.commit(update)
}

// searchOf returns the part of an edit that finds rows.
func searchOf(edit formats.Edit) formats.Search {
	return formats.Search{Request: edit.Request, Sample: edit.Sample, Match: func(batch arrow.RecordBatch) (formats.MergeChange, error) {
		change, err := edit.Match(batch)
		return formats.MergeChange{Change: change}, err
	}}
}

// operationOf names an update that changes rows. If it removes no file, isInsert decides.
func operationOf(update snapshotUpdate, isInsert bool) string {
	switch removes := len(update.removed) > 0; {
	case removes && len(update.added) > 0:
		return opOverwrite
	case removes || !isInsert:
		return opDelete
	}
	return opAppend
}

// Merge stages one snapshot with all the changes of m. Like Edit, it copies the files in which
// a row changes. The new rows get files of their own, so that replacing them later copies nothing else.
func (t *table) Merge(ctx context.Context, to formats.Commit, m formats.Merge) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	inserted, err := tx.writeRows(lazyBatches(m.Insert))
	if err != nil {
		return formats.CommitResult{}, err
	}
	editor := newRowEditor(tx.reader, t.schema.columns)
	defer editor.release()
	searches := m.Searches()
	for _, search := range searches {
		if err := editor.search(search); err != nil {
			return formats.CommitResult{}, err
		}
	}
	tx.result.Changed = editor.changes()

	var update snapshotUpdate
	if m.Clears {
		update, err = tx.clear(len(searches) == 0)
	} else if update, err = editor.removalOfChangedFiles(); err == nil {
		update.added, err = tx.writeRows(editor.rewrittenRows)
	}
	if err != nil {
		return formats.CommitResult{}, err
	}
	update.added = append(update.added, inserted...)
	update.operation = operationOf(update, m.Insert != nil)
	return tx.commit(update)
}

// clear returns an update that removes every file. With countRows, it also reports the live rows of
// each data file as deleted.
func (tx *transaction) clear(countRows bool) (snapshotUpdate, error) {
	tx.markRowsReplaced()
	plan, err := tx.reader.planner.planAll()
	if err != nil {
		return snapshotUpdate{}, err
	}
	if countRows {
		for _, task := range plan.tasks {
			live, err := tx.reader.data.countLiveRows(task)
			if err != nil {
				return snapshotUpdate{}, err
			}
			tx.result.Changed = append(tx.result.Changed, formats.FileChange{Path: tx.reader.files.paths.canonical(task.FilePath()), Deleted: live})
		}
	}
	return removalOfAll(plan), nil
}
