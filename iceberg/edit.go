package iceberg

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Edit stages one snapshot that deletes, updates and appends rows. It is copy-on-write: it copies
// the live rows of each file in which a row changes, and writes no delete files. Rows that existing
// delete files have removed stay removed.
func (t *Table) Edit(ctx context.Context, to Target, edit formats.Edit) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := t.begin(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if edit.Purge {
		return Result{}, connector.Errorf(connector.ErrUnsupported,
			"an edit cannot purge an Iceberg table, whose older snapshots keep the rows; call Table.Purge")
	}
	editor := newRowEditor(tx.reader, t.schema.columns)
	defer editor.release()
	if edit.Match != nil {
		if err := editor.search(searchOf(edit)); err != nil {
			return Result{}, err
		}
	}
	tx.result.Changed = editor.changes()
	update, err := editor.removalOfChangedFiles()
	if err != nil {
		return Result{}, err
	}
	if update.added, err = tx.writeRows(concatBatches(editor.rewrittenRows, lazyBatches(edit.Append))); err != nil {
		return Result{}, err
	}
	update.operation = operationOf(update, edit.Append != nil)
	return tx.commit(update)
}

// searchOf returns the part of an edit that finds rows.
func searchOf(edit formats.Edit) Search {
	return Search{Request: edit.Request, Sample: edit.Sample, Match: func(batch arrow.RecordBatch) (Change, error) {
		change, err := edit.Match(batch)
		return Change{Change: change}, err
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

// A Merge inserts rows, and then deletes or updates some of the rows that the table had before.
// Because the new rows come first, a caller can stream them and remember only their keys.
type Merge struct {
	// Insert, unless it is nil, returns the new rows in the table's schema. Merge releases the reader.
	Insert func() (array.RecordReader, error)

	// Searches is called once the new rows have been read. No two searches may change the same row.
	Searches func() []Search

	// Clears removes every row that the table had. A search then serves only to count those rows,
	// and must find them all. Without a search they are counted from the manifests.
	Clears bool
}

// A Search finds some rows of a table, and says whether to delete or update them.
type Search struct {
	// Request names the fields that Match needs, and says which files could match.
	formats.Request

	// Match sees each row of those files once. It is called on many goroutines, in no particular order.
	Match func(batch arrow.RecordBatch) (Change, error)

	// Sample, unless it is nil, is shown a few of the rows that change, with all their old values.
	Sample func(rows arrow.RecordBatch)
}

// A Change deletes or updates some rows of a batch.
type Change struct {
	formats.Change

	// Reinserted is how many of the deleted rows are replaced by an inserted row, and so count as updated.
	Reinserted int
}

// Merge stages one snapshot with all the changes of m. Like [Table.Edit], it copies the files in which
// a row changes. The new rows get files of their own, so that replacing them later copies nothing else.
func (t *Table) Merge(ctx context.Context, to Target, m Merge) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := t.begin(ctx, to)
	if err != nil {
		return Result{}, err
	}
	inserted, err := tx.writeRows(lazyBatches(m.Insert))
	if err != nil {
		return Result{}, err
	}
	editor := newRowEditor(tx.reader, t.schema.columns)
	defer editor.release()
	searches := m.Searches()
	for _, search := range searches {
		if err := editor.search(search); err != nil {
			return Result{}, err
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
		return Result{}, err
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
			tx.result.Changed = append(tx.result.Changed, FileChange{Path: tx.reader.files.paths.canonical(task.FilePath()), Deleted: live})
		}
	}
	return removalOfAll(plan), nil
}
