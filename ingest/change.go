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

// A change is what one commit does to the rows of a table. It becomes one
// effects.ReplaceRows, and its fields mean what that effect's do.
//
// A change only ever holds rows and columns that the load delivers. It does not read
// a stored row in order to write it back, so it cannot harm the rows and columns
// that are someone else's. The one exception is [reader.keepUserValues].
type change struct {
	where      connector.Filter
	all        bool
	key, match []string
	edits      []edit
	rows       stream

	withKeys connector.Filter // selects at least the stored rows that key pairs

	reserve *merge.SavedReserve // for the table's next checkpoint
}

// An edit updates or deletes stored rows, as an effects.RowEdit does.
type edit struct {
	match  []string
	schema *arrow.Schema // the columns to match, and those to set
	rows   stream
	delete bool
}

// change works out what files that have arrived, and others that are deleted, do to the table.
func (r *reader) change(ctx context.Context, files, deleted []*file) (c change, err error) {
	switch {
	case r.Mode == History:
		c, err = r.addVersions(ctx, files)
	case len(r.Key) > 0:
		c, err = r.keepOneRowPerKey(ctx, files)
	default:
		c = change{where: withStamps(supersededBy(files)), rows: r.incoming(files)}
		if gone := supersededBy(deleted); r.Mode == Mirror && len(gone) > 0 {
			c.edits = []edit{markDeleted(gone)}
		}
		if r.Mode == Mirror {
			c, err = r.reviveMarkedRows(ctx, c, files, deleted)
		}
	}
	if r.replacesAllRows() {
		c.all, c.where, c.edits = true, nil, nil
	}
	if c.key == nil && (c.all || c.where != nil) {
		c.match = r.comparableColumns()
	}
	return c, err
}

// replacesAllRows tells whether the commit replaces every row of a table that exists.
func (t *table) replacesAllRows() bool {
	return t.exists() && (t.opts.FullRefresh || t.Mode == Replace || t.restarts)
}

// keepsRows tells whether the table may have rows that outlast the commit.
func (t *table) keepsRows() bool { return t.exists() && !t.replacesAllRows() }

// comparableColumns returns the columns by which a stored row is known to be the same as
// an incoming one: those of the files, unless the commit has yet to add them.
func (r *reader) comparableColumns() (names []string) {
	for _, c := range r.shape.Columns {
		if r.hasColumn(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// incoming streams the rows of files. A bad file ends the stream with a [fileError].
func (r *reader) incoming(files []*file) stream {
	return func(ctx context.Context, emit sink) error { return r.read(ctx, files, emit, stop) }
}

func supersededBy(files []*file) (stamps []stamp) {
	for _, f := range files {
		stamps = append(stamps, f.supersedes...)
	}
	return stamps
}

// withStamps is true of the rows that have one of some stamps. It is nil if there are none.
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
		terms = append(terms, connector.And(connector.Eq(LoadedAtColumn, time.UnixMicro(run).UTC()), connector.In(FileColumn, filesByRun[run]...)))
	}
	return connector.Or(terms...)
}

// markDeleted sets [DeletedColumn] in the rows that have some stamps.
func markDeleted(stamps []stamp) edit {
	names := []string{FileColumn, LoadedAtColumn, DeletedColumn}
	schema := project(tracking.Schema(), names)
	return edit{match: names[:2], schema: schema, rows: func(_ context.Context, emit sink) error {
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

// editOf returns an edit that matches the stored rows of a stream by some columns. It
// sets the columns in set to the values in the stream, or with none deletes the rows.
func (r *reader) editOf(rows stream, match []string, set ...string) edit {
	schema := project(r.schema, slices.Concat(match, set))
	return edit{match: match, schema: schema, rows: rows.through(selectColumns(schema)), delete: len(set) == 0}
}
