package ingest

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// The modes with a key read the files twice: first for their keys, which are ranked
// against those of the stored rows, and then for the rows that have won.

// keepOneRowPerKey is the change of [Upsert], and of [Append] and [Replace] with a key.
func (r *reader) keepOneRowPerKey(ctx context.Context, files []*file) (c change, err error) {
	m, err := merge.NewSingle(r.layout())
	if err != nil {
		return c, err
	}
	lines, err := r.openUnfinishedLines(files)
	if err != nil {
		return c, err
	}
	if err := m.Restore(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	if err := lines.offer(ctx, m.Offer); err != nil {
		return c, err
	}
	// If rows are ordered by when they were loaded, no stored row can beat a new one.
	if r.LatestBy != LoadedAtColumn || lines.anyCut() {
		if err := r.stored(r.withKeys(m.Filter()), r.rankingColumns()).through(lines.withdrawal.Remaining)(ctx, m.Meet); err != nil {
			return c, err
		}
	}
	if c.reserve, err = lines.updateReserve(ctx, &m.Keys); err != nil {
		return c, err
	}

	c.rows = streamOf(lines.withdrawal.Restored).then(lines.rows).through(m.Pick)
	if onlyInserts := r.Mode == Append && r.keepsRows() && !lines.anyCut(); r.hasOneRowPerKey() && !onlyInserts {
		c.key, c.withKeys = r.Key, r.withKeys(m.Filter())
	}
	if lines.anyCut() {
		c.edits = []edit{r.editOf(lines.withdrawnRows().through(m.NotOffered), r.Key)}
	}
	return c, nil
}

// hasOneRowPerKey tells whether the table exists, and no earlier mode or key of the
// load has left it with several rows for one key.
func (t *table) hasOneRowPerKey() bool {
	return t.exists() && (!t.own || t.state.Mode != History && sameColumns(t.state.Key, t.Key))
}

// addVersions is the change of [History]. It inserts the new versions, and of a stored
// one it sets no more than when it ended.
func (r *reader) addVersions(ctx context.Context, files []*file) (c change, err error) {
	m, err := merge.NewVersions(merge.HistoryLayout{
		Layout: r.layout(), Content: len(r.shape.Columns),
		From: r.indexOf(ValidFromColumn), To: r.indexOf(ValidToColumn), Current: r.indexOf(CurrentColumn),
	})
	if err != nil {
		return c, err
	}
	lines, err := r.openUnfinishedLines(files)
	if err != nil {
		return c, err
	}
	if lines.rows, err = r.withCurrentUserValues(ctx, files); err != nil {
		return c, err
	}
	if err := m.Offer(lines.withdrawal.Restored); err != nil {
		return c, err
	}
	if err := lines.offer(ctx, m.Offer); err != nil {
		return c, err
	}
	if err := lines.withdrawnRows()(ctx, m.Withdraw); err != nil {
		return c, err
	}
	versions := r.versionsWithKeys(m.Filter())
	if err := r.stored(versions, r.columnNames()).through(lines.withdrawal.Remaining)(ctx, m.Meet); err != nil {
		return c, err
	}
	if c.reserve, err = lines.updateReserve(ctx, &m.Keys); err != nil {
		return c, err
	}
	remaining, redundant := m.Link()

	c.rows = streamOf(lines.withdrawal.Restored).then(lines.rows).through(m.Pick)
	identity := r.rankingColumns()
	stored := r.stored(versions, append(slices.Clone(identity), ValidToColumn))
	if redundant > 0 || lines.anyCut() {
		c.edits = append(c.edits, r.editOf(stored.through(m.Removed), identity))
	}
	if remaining > 0 {
		c.edits = append(c.edits, r.editOf(stored.through(m.Revised), identity, ValidToColumn, CurrentColumn))
	}
	return c, nil
}

// versionsWithKeys is like [reader.withKeys], and leaves out the rows that no load put
// in the table. They have no place in time, and so are no part of the history.
func (r *reader) versionsWithKeys(keys connector.Filter) connector.Filter {
	if keys = r.withKeys(keys); keys == nil || !r.own {
		return nil
	}
	return connector.And(keys, connector.IsNotNull(LoadedAtColumn))
}

func (r *reader) layout() merge.Layout {
	return merge.Layout{Schema: r.schema, Key: r.Key, Order: r.indexOf(r.LatestBy), LoadedAt: r.indexOf(LoadedAtColumn), File: r.indexOf(FileColumn)}
}

// rankingColumns returns the key, and the columns that order the rows of one key.
func (r *reader) rankingColumns() []string {
	names := slices.Clone(r.Key)
	for _, name := range []string{r.LatestBy, LoadedAtColumn, FileColumn} {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// indexOf returns the index of a column in the reader's schema, or -1.
func (r *reader) indexOf(name string) int {
	return slices.IndexFunc(r.schema.Fields(), func(f arrow.Field) bool { return f.Name == name })
}

func (r *reader) columnNames() (names []string) {
	for _, field := range r.schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

// needsValue tells whether every row must have a value in a column.
func (s *spec) needsValue(column string) bool {
	return slices.Contains(s.Key, column) || s.Mode == History && column == s.LatestBy
}

// freeKeys gives the memory of many keys back to the system, once they have been
// matched. Go would keep it, while an embedded database asks for its own.
func (r *reader) freeKeys(files []*file) {
	var rows int64
	for _, f := range files {
		rows += f.Rows
	}
	if len(r.Key) > 0 && rows > 1<<20 {
		debug.FreeOSMemory()
	}
}
