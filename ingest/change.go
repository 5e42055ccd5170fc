package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// A changeBuilder works out what the load's mode does to the table's rows for some files.
type changeBuilder struct {
	cfg    *runConfig
	run    *runID
	table  *targetTable
	state  *loadState
	files  *fileSet
	view   *tableView
	reader *fileReader
}

// A rowChange is what one commit does to the rows of a table. It becomes one [effects.ReplaceRows],
// and its fields mean the same as that effect's.
//
// A rowChange holds only the rows and columns that come from the load's files. The load never reads a
// stored row in order to write it back, so it cannot harm rows and columns that someone else added. The
// one exception is [changeBuilder.keepUserValues].
//
// The destination may read the stream in the field rows and the streams of the edits at the same time.
// No stream may write to anything that another stream reads.
type rowChange struct {
	where      connector.Filter
	all        bool
	key, match []string
	edits      []rowEdit
	rows       stream

	withKeys connector.Filter // selects at least the stored rows whose key an incoming row has

	undoLog *merge.SavedUndoLog // for the table's next checkpoint
}

// A rowEdit updates or deletes stored rows, as an effects.RowEdit does.
type rowEdit struct {
	match  []string
	schema *arrow.Schema // the columns to match, and those to set
	rows   stream
	delete bool
}

// buildChange returns the change that loads files, and that updates the rows of the deleted files.
func (b *changeBuilder) buildChange(ctx context.Context, files, deleted []*file) (c rowChange, err error) {
	switch {
	case b.cfg.Mode == History:
		c, err = b.addVersions(ctx, files)
	case len(b.cfg.Key) > 0:
		c, err = b.keepOneRowPerKey(ctx, files)
	default:
		c = rowChange{where: withStamps(supersededBy(files)), rows: b.reader.rowsOf(files)}
		if gone := supersededBy(deleted); b.cfg.Mode == Mirror && len(gone) > 0 {
			c.edits = []rowEdit{markDeleted(gone)}
		}
		if b.cfg.Mode == Mirror {
			c, err = b.reviveMarkedRows(ctx, c, files, deleted)
		}
	}
	if b.table.replacesAllRows() {
		c.all, c.where, c.edits = true, nil, nil
	}
	if deletesRows := c.all || c.where != nil; c.key == nil && deletesRows {
		c.match = b.view.comparableColumns()
	}
	return c, err
}

// supersededBy returns the stamps of the stored rows that some files replace or mark as deleted.
func supersededBy(files []*file) (stamps []stamp) {
	for _, f := range files {
		stamps = append(stamps, f.supersedes...)
	}
	return stamps
}

// withStamps returns a filter for the rows that have one of some stamps, or nil if there are no stamps.
func withStamps(stamps []stamp) connector.Filter {
	if len(stamps) == 0 {
		return nil
	}
	filesByRun := map[int64][]string{}
	for _, s := range stamps {
		filesByRun[s.loadedAt] = append(filesByRun[s.loadedAt], s.file)
	}
	var terms []connector.Filter
	for _, run := range slices.Sorted(maps.Keys(filesByRun)) {
		loadedByRun := connector.Eq(LoadedAtColumn, time.UnixMicro(run).UTC())
		terms = append(terms, connector.And(loadedByRun, connector.In(FileColumn, filesByRun[run]...)))
	}
	return connector.Or(terms...)
}

// markDeleted returns an edit that sets [DeletedColumn] in the rows that have some stamps.
func markDeleted(stamps []stamp) rowEdit {
	names := []string{FileColumn, LoadedAtColumn, DeletedColumn}
	schema := project(trackingColumns.Schema(), names)
	return rowEdit{match: names[:2], schema: schema, rows: func(_ context.Context, emit sink) error {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer b.Release()
		for _, s := range stamps {
			b.Field(0).(*array.StringBuilder).Append(s.file)
			b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(s.loadedAt))
			b.Field(2).(*array.BooleanBuilder).Append(true)
		}
		batch := b.NewRecordBatch()
		defer batch.Release()
		return emit(batch)
	}}
}

// editOf returns an edit that pairs stored rows with the rows of a stream, by the columns named in match.
// The columns named in set get their values from the stream. If set is empty, the edit deletes the rows.
func (v *tableView) editOf(rows stream, match []string, set ...string) rowEdit {
	schema := project(v.schema, slices.Concat(match, set))
	return rowEdit{match: match, schema: schema, rows: rows.through(selectColumns(schema)), delete: len(set) == 0}
}
