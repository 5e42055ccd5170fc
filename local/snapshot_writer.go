package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A snapshotWriter is the [tableWriter] of a table that has a table format, such as Iceberg. The
// format writes the files of each change, and the writer stages them as one commit in the journal.
type snapshotWriter struct {
	builder   *journal.PlanBuilder
	inspector inspector

	table          Table
	path           string
	format         formats.Definition
	writableFormat formats.WritableFormat

	// If the table is not on disk, notFound says so, and pinned is a new table that is yet to be created.
	pinned   formats.WritableTable
	notFound error

	// These go into the [formats.Commit]. A load sets them.
	checkpoint string
	smallFiles bool
}

// newSnapshotWriter pins the current snapshot of a table until r ends. The table need not exist.
func newSnapshotWriter(ctx context.Context, r *run, builder *journal.PlanBuilder, inspector inspector, table Table) (_ *snapshotWriter, err error) {
	w := &snapshotWriter{builder: builder, inspector: inspector, table: table}
	w.format, _ = table.spec().TableFormat() // The caller has checked that it has one.
	if w.writableFormat, err = asWritableFormat(w.format); err != nil {
		return nil, err
	}
	snapshot, path, err := r.pinSnapshot(ctx, table)
	w.path = path
	switch {
	case errors.Is(err, connector.ErrNotFound) && !table.spec().HasTimeTravel():
		w.pinned, w.notFound = w.writableFormat.New(r.directory(path)), err
	case err != nil:
		return nil, err
	default:
		if w.pinned, err = requireAbility[formats.WritableTable](snapshot, table, "be changed"); err != nil {
			return nil, err
		}
	}
	return w, w.pinned.CheckWritable()
}

// asWritableFormat fails for a table format that can only be read.
func asWritableFormat(format formats.Definition) (formats.WritableFormat, error) {
	writable, ok := format.TableFormat.(formats.WritableFormat)
	if !ok {
		return nil, connector.Errorf(connector.ErrUnsupported, "tables of the format %s can only be read", format.Name)
	}
	return writable, nil
}

// requireAbility returns snapshot as one of the optional interfaces of a table format. If the format
// lacks that interface, action completes the error "its tables cannot …".
func requireAbility[Interface any](snapshot formats.SnapshotTable, table Table, action string) (Interface, error) {
	extended, ok := snapshot.(Interface)
	if !ok {
		return extended, connector.Errorf(connector.ErrUnsupported, "%s has the format %s, whose tables cannot %s", table.Path, table.Format, action)
	}
	return extended, nil
}

// snapshotLayout returns the layout of a snapshot, with the columns that table declares.
func snapshotLayout(snapshot formats.SnapshotTable, table Table) formats.Layout {
	return filescan.ApplyView(snapshot, formats.View{Columns: table.Columns}).Layout()
}

func snapshotSchema(snapshot formats.SnapshotTable, table Table) (rowedit.Schema, error) {
	return table.editSchema(snapshotLayout(snapshot, table))
}

func (w *snapshotWriter) exists() bool { return w.notFound == nil }

func (w *snapshotWriter) layout() (formats.Layout, error) {
	if !w.exists() {
		return formats.Layout{}, w.notFound
	}
	return snapshotLayout(w.pinned, w.table), nil
}

func (w *snapshotWriter) files() formats.Table { return nil }

func (w *snapshotWriter) checkVersions(versions []string) error {
	if stale := firstOtherVersion(versions, w.pinned.Version()); stale != "" {
		return connector.Errorf(connector.ErrConflict, "%s is no longer at version %s", w.path, stale)
	}
	return nil
}

// commit adds item to the plan as a commit, and calls write to stage its files.
// The table must be at all of versions.
func (w *snapshotWriter) commit(
	ctx context.Context, item *effects.Item, versions []string, write func(formats.Commit) (formats.CommitResult, error),
) (result formats.CommitResult, err error) {
	if err := w.checkVersions(versions); err != nil {
		return result, err
	}
	item.Path, item.Format = w.path, w.format.Name
	err = w.builder.Commit(ctx, item, func(stage *journal.CommitBuilder) (err error) {
		result, err = write(formats.Commit{Stage: stage, Effect: commitID(stage.Plan, stage.Item), Checkpoint: w.checkpoint, SmallFiles: w.smallFiles})
		stage.Basis = encodeCommitBasis(w.format.Name, result.Basis)
		return err
	})
	item.Snapshot = &effects.Snapshot{ID: result.Snapshot, Follows: result.Follows}
	item.Expires, item.Unsearched = result.Expired, result.Unsearched
	item.Notes = append(item.Notes, result.Notes...)
	return result, asConflict(err, connector.ErrExists)
}

func (w *snapshotWriter) create(ctx context.Context, item *effects.Item, versions []string, rows array.RecordReader) error {
	if err := w.replace(ctx, item, versions, rows); err != nil {
		return err
	}
	item.Changes = []effects.RowChanges{{Path: item.Path, Appended: *item.Rows}}
	return nil
}

// replace stages a snapshot that has only the given rows, with their columns.
func (w *snapshotWriter) replace(ctx context.Context, item *effects.Item, versions []string, given array.RecordReader) error {
	if err := w.writableFormat.CheckColumns(w.table.Columns); err != nil {
		return err
	}
	rows, err := rowedit.Conform(given, w.table.Columns, w.table.Key)
	if err != nil {
		return err
	}
	defer rows.Release()
	result, err := w.commit(ctx, item, versions, func(commit formats.Commit) (formats.CommitResult, error) {
		return w.pinned.Replace(ctx, commit, withSamples(rows, item), w.table.Partition)
	})
	if err != nil {
		return err
	}
	item.Rows = &result.Rows
	if len(w.table.Partition) > 0 {
		item.Notes = append(item.Notes, "it is partitioned by "+strings.Join(w.table.Partition, ", "))
	} else if w.exists() {
		item.Notes = append(item.Notes, "it is not partitioned")
	}
	return w.describeColumns(item, rows.Schema(), result.Schema)
}

// describeColumns sets item.Columns to the columns as they will be read back. given is the schema of
// the caller's rows, and stored is the schema under which the table format has written them.
func (w *snapshotWriter) describeColumns(item *effects.Item, given, stored *arrow.Schema) (err error) {
	item.Columns, err = connector.NestedColumnsOf(stored)
	for i, c := range item.Columns {
		if declared := slices.Index(w.table.Columns.Names(), c.Name); declared >= 0 {
			item.Columns[i] = w.table.Columns[declared]
			continue
		}
		givenType, _ := connector.TypeOf(given.Field(i).Type)
		if givenType == connector.JSON && c.Type.Flat() != connector.JSON {
			item.Notes = append(item.Notes,
				fmt.Sprintf("%s has no json type, so column %q is a string unless it is declared", w.writableFormat.Signature().Title, c.Name))
		}
	}
	return err
}

const allRowsReplacedNote = "every row of the table is REPLACED; its older snapshots keep them until they expire"

// noteReplaced warns that item replaces a table that exists, and adds how the columns change.
func (w *snapshotWriter) noteReplaced(ctx context.Context, item *effects.Item) {
	item.Notes = append(item.Notes, allRowsReplacedNote)
	w.noteIfLoaded(ctx, item, plans.LoadStopsNote)
	w.inspector.noteColumnChanges(ctx, item, w.table)
}

// noteIfLoaded adds a note to item if a load writes to the table, and item is not that load's own commit.
func (w *snapshotWriter) noteIfLoaded(ctx context.Context, item *effects.Item, note string) {
	merger, ok := w.pinned.(formats.Merger)
	if !ok || w.checkpoint != "" {
		return
	}
	if checkpoint, _ := merger.Checkpoint(ctx); checkpoint != "" { // One that cannot be read is of no use to a load.
		item.Notes = append(item.Notes, note)
	}
}

func (w *snapshotWriter) edit(ctx context.Context, item *effects.Item, versions []string, change *rowedit.Change) error {
	var counts rowedit.Counts
	result, err := w.commit(ctx, item, versions, func(commit formats.Commit) (formats.CommitResult, error) {
		commit.DeletesAllRows = change.DeletesAll()
		if !change.Purge {
			return w.pinned.Edit(ctx, commit, change.Edit(&counts))
		}
		purger, err := requireAbility[formats.Purger](w.pinned, w.table, "be purged")
		if err != nil {
			return formats.CommitResult{}, err
		}
		return purger.Purge(ctx, commit, change.Edit(&counts), change.MatchesBatch)
	})
	if err != nil {
		return err
	}
	listRowChanges(item, result, counts.Appended.Load())
	if !change.AddsRows() && counts.Unchanged() && !change.Purge {
		item.Notes = append(item.Notes, noMatchNote)
	}
	if change.DeletesAll() {
		w.noteIfLoaded(ctx, item, plans.LoadStopsNote)
	} else if counts.Deleted.Load() > 0 {
		w.noteIfLoaded(ctx, item, plans.LoadSkipsDeletedRowsNote)
	}
	if change.Purge {
		item.Notes = append(item.Notes, fmt.Sprintf(
			"the history ends: time travel and rollback are left only to tags and branch heads; snapshots that EXPIRE: %d", len(result.Expired)))
	}
	if item.Kind == (effects.StoreRows{}).Kind() {
		item.Rows = &result.Rows
	}
	return change.CheckKeys(ctx, w.pinned)
}

// listRowChanges adds to item the changed rows of each data file, and the appended rows under
// the table's own path. There is always at least one entry.
func listRowChanges(item *effects.Item, result formats.CommitResult, appended int64) {
	for _, file := range result.Changed {
		item.Changes = append(item.Changes, effects.RowChanges{Path: file.Path, Deleted: file.Deleted, Updated: file.Updated})
	}
	if appended > 0 || item.Changes == nil {
		item.Changes = append(item.Changes, effects.RowChanges{Path: item.Path, Appended: appended})
	}
}

// merge stages a ReplaceRows on a table that exists. merger is the pinned table, whose version the caller has checked.
func (w *snapshotWriter) merge(ctx context.Context, item *effects.Item, merger formats.Merger, e effects.ReplaceRows) (err error) {
	takesColumnsFromRows := e.All && !e.KeepColumns && e.Rows != nil
	if takesColumnsFromRows {
		if !merger.HasColumns(e.Rows.Schema()) {
			if err := w.replaceWithKey(ctx, item, e.Rows, e.Key); err != nil {
				return err
			}
			w.noteReplaced(ctx, item)
			return nil
		}
		e.Alter = nil // The table already has the columns that it should have.
	}
	if merger, item.ColumnChanges, err = changeColumns(ctx, merger, w.table, e); err != nil {
		return err
	}
	schema, err := snapshotSchema(merger, w.table)
	if err != nil {
		return err
	}
	merge, err := rowedit.NewMerge(ctx, schema, merger, e)
	if err != nil {
		return err
	}
	defer merge.Release()
	result, err := w.commit(ctx, item, nil, func(commit formats.Commit) (formats.CommitResult, error) {
		return merger.Merge(ctx, commit, merge.Operation(ctx))
	})
	if err != nil {
		return err
	}
	report := merge.Report()
	listRowChanges(item, result, report.Appended)
	item.Losses, item.Samples = report.Losses, report.Samples
	if e.All {
		item.Rows = &result.Rows
		item.Notes = append(item.Notes, allRowsReplacedNote)
		w.noteIfLoaded(ctx, item, plans.LoadStopsNote)
	} else if slices.ContainsFunc(item.Changes, func(c effects.RowChanges) bool { return c.Deleted > 0 }) {
		w.noteIfLoaded(ctx, item, plans.LoadSkipsDeletedRowsNote)
	}
	return merge.CheckKeysAreNew(ctx)
}

// replaceWithKey is [snapshotWriter.replace] for a ReplaceRows, whose version the caller has checked.
// Besides the table's own key, it refuses a value of key that is NULL or repeated. key may be empty.
func (w *snapshotWriter) replaceWithKey(ctx context.Context, item *effects.Item, rows array.RecordReader, key []string) error {
	if len(key) == 0 {
		return w.replace(ctx, item, nil, rows)
	}
	checked, err := rowedit.Conform(rows, w.table.Columns, key)
	if err != nil {
		return err
	}
	defer checked.Release()
	return w.replace(ctx, item, nil, checked)
}
