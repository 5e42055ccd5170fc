package rowedit

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Change is an append, an upsert, an update or a delete that has been checked against a table's [Schema].
//
// A writer applies it to the files of the table one after another, and adds the new rows last.
// It then calls [Change.CheckKeys] and [Change.Release].
type Change struct {
	// Purge says that the deleted rows must leave no trace, so the Change samples none of
	// them. The caller sets it before the first edit.
	Purge bool

	table   Schema        // set only for an update
	search  *search       // finds the existing rows that change; nil for an append
	matched []atomic.Bool // by key number (see [keySet]), whether a row has that key; nil unless the search is by key

	// updates holds the new values. If it is nil, the rows that are found are deleted.
	updates *assignments

	// newRows returns the rows to append, once the search is over. It is nil for an update or a delete.
	newRows func() (array.RecordReader, error)

	// newKeys collects the keys of the appended rows as they are read. It is nil unless the
	// Change is an append to a table that has a key.
	newKeys *keySet

	samples       []effects.Sample
	samplesByRole map[effects.Role]int
	owned         []interface{ Release() }
}

// Counts counts what an edit does to the rows of one file. It is safe for concurrent use.
type Counts struct {
	Searched, Deleted, Updated, Appended atomic.Int64
}

// ForPlan returns the counts as a plan shows them for the file at path.
func (c *Counts) ForPlan(path string) effects.RowChanges {
	return effects.RowChanges{Path: path, Deleted: c.Deleted.Load(), Updated: c.Updated.Load(), Appended: c.Appended.Load()}
}

// Unchanged reports whether no row was deleted, updated or appended.
func (c *Counts) Unchanged() bool {
	return c.Deleted.Load() == 0 && c.Updated.Load() == 0 && c.Appended.Load() == 0
}

// Release frees the rows that the Change holds.
func (c *Change) Release() {
	for _, owned := range c.owned {
		owned.Release()
	}
}

// IsDelete reports whether the Change only deletes rows.
func (c *Change) IsDelete() bool { return !c.AddsRows() && c.updates == nil }

// IsUpdate reports whether the Change only updates rows.
func (c *Change) IsUpdate() bool { return !c.AddsRows() && c.updates != nil }

// AddsRows reports whether the Change is an append or an upsert.
func (c *Change) AddsRows() bool { return c.newRows != nil }

// IsAppend reports whether the Change only adds rows, and so does not search the table.
func (c *Change) IsAppend() bool { return c.search == nil }

// Request returns the fields that the search reads, and the parts of a table that it may match.
// It must not be called for an append.
func (c *Change) Request() formats.Request { return c.search.request }

// MatchesTable reports whether the search finds a row in table, and stops reading at the first.
// It must not be called for an append.
func (c *Change) MatchesTable(ctx context.Context, table formats.Table) (bool, error) {
	row, err := c.search.firstMatch(ctx, table)
	return row != "", err
}

// MatchesBatch reports whether the search finds a row in a batch of the requested fields.
// It must not be called for an append.
func (c *Change) MatchesBatch(batch arrow.RecordBatch) (bool, error) {
	rows, _, err := c.search.find(batch)
	return len(rows) > 0, err
}

// Edit returns the whole Change as one edit, which adds what it does to counts.
func (c *Change) Edit(counts *Counts) formats.Edit {
	edit := c.EditExisting(counts)
	if c.AddsRows() {
		edit.Append = func() (array.RecordReader, error) { return c.NewRows(counts) }
	}
	return edit
}

// EditExisting is [Change.Edit] without the new rows. It is for a table that has several files.
func (c *Change) EditExisting(counts *Counts) formats.Edit {
	edit := formats.Edit{Request: formats.Request{Allocator: pool.Allocator}, Purge: c.Purge}
	if c.IsAppend() {
		return edit
	}
	edit.Request = c.search.request
	edit.Match = func(batch arrow.RecordBatch) (formats.Change, error) { return c.match(batch, counts) }
	if c.IsUpdate() { // An upsert holds its rows in memory anyway.
		edit.Rematch = func(batch arrow.RecordBatch) (formats.Change, error) {
			change, _, err := c.changeOf(batch)
			return change, err
		}
	}
	if !c.Purge {
		edit.Sample = c.sampleChanged
	}
	return edit
}

// NewRows returns the rows to append, with all of the table's columns. It may be called once,
// after every existing row has been searched, and only if [Change.AddsRows]. The caller releases the result.
func (c *Change) NewRows(counts *Counts) (array.RecordReader, error) {
	rows, err := c.newRows()
	if err != nil {
		return nil, err
	}
	return observeBatches(rows, rows.Schema(), func(batch arrow.RecordBatch) error {
		counts.Appended.Add(batch.NumRows())
		for row := range int(batch.NumRows()) {
			if !c.addSample(effects.Appended, batch, row) {
				break
			}
		}
		return nil
	}), nil
}

// changeOf returns what becomes of the rows of one batch, and the key numbers of the rows that were found.
func (c *Change) changeOf(batch arrow.RecordBatch) (_ formats.Change, keyNumbers []int32, _ error) {
	rows, keyNumbers, err := c.search.find(batch)
	switch {
	case err != nil || len(rows) == 0:
		return formats.Change{}, nil, err
	case c.updates == nil:
		return formats.Change{Rows: rows}, keyNumbers, nil
	case c.updates.columns.NumFields() == 0: // The rows of an upsert have only the key.
		return formats.Change{}, keyNumbers, nil
	}
	values, err := c.updates.valuesFor(len(rows), keyNumbers)
	return formats.Change{Rows: rows, NewValues: values}, keyNumbers, err
}

// match is changeOf for the one time that a batch is counted.
func (c *Change) match(batch arrow.RecordBatch, counts *Counts) (formats.Change, error) {
	counts.Searched.Add(batch.NumRows())
	change, keyNumbers, err := c.changeOf(batch)
	if err != nil {
		return formats.Change{}, err
	}
	if err := c.markMatched(batch, keyNumbers); err != nil {
		releaseIfAny(change.NewValues)
		return formats.Change{}, err
	}
	if c.updates == nil {
		counts.Deleted.Add(int64(len(change.Rows)))
	} else {
		counts.Updated.Add(int64(len(change.Rows)))
	}
	return change, nil
}

// markMatched records the keys that a batch has. It refuses a key that several rows of the table have.
func (c *Change) markMatched(batch arrow.RecordBatch, keyNumbers []int32) error {
	if c.matched == nil {
		return nil
	}
	for i, number := range keyNumbers {
		if wasMatched := c.matched[number].Swap(true); wasMatched {
			rows, _, _ := c.search.find(batch) // The same search has already succeeded on these rows.
			return connector.Errorf(connector.ErrInvalid, "several rows of the table have the key %s", plans.FormatRow(batch, int(rows[i])))
		}
	}
	return nil
}

// CheckKeys fails if an appended or updated row has a key that is NULL, or that another row has. table must be
// as it was before the Change. It is called after the rows were written, so that they can be streamed.
func (c *Change) CheckKeys(ctx context.Context, table formats.Table) error {
	switch {
	case c.newKeys != nil:
		return c.newKeys.checkAbsentFrom(ctx, table)
	case c.IsUpdate() && slices.ContainsFunc(c.table.key, c.Sets):
		return c.checkUpdatedKeys(ctx, table)
	}
	return nil
}

// Samples returns a few of the rows that have changed so far, for the plan to show.
func (c *Change) Samples() []effects.Sample { return c.samples }

// sampleChanged samples rows that are deleted or updated. batch holds those rows as they were before the change.
func (c *Change) sampleChanged(batch arrow.RecordBatch) {
	if c.updates == nil {
		for row := range int(batch.NumRows()) {
			c.addSample(effects.Deleted, batch, row)
		}
		return
	}
	rows, keyNumbers := rowNumbers(int(batch.NumRows())), []int32(nil)
	if c.search.byValues {
		rows, keyNumbers, _ = c.search.find(batch) // The same search has already succeeded on these rows.
	}
	values, err := c.updates.valuesFor(len(rows), keyNumbers)
	if err != nil {
		return // The edit has already taken the same values, and samples are only for display.
	}
	defer values.Release()
	for i, row := range rows {
		c.addSample(effects.Updated, batch, int(row))
		c.addSample(effects.Set, values, i)
	}
}

// addSample adds a row to the samples. It returns false if the role already has enough of them.
func (c *Change) addSample(role effects.Role, batch arrow.RecordBatch, row int) bool {
	if c.samplesByRole == nil {
		c.samplesByRole = map[effects.Role]int{}
	}
	if c.samplesByRole[role] == formats.MaxSampleRows {
		return false
	}
	c.samplesByRole[role]++
	c.samples = append(c.samples, sampleOf(role, batch, row))
	return true
}

func sampleOf(role effects.Role, batch arrow.RecordBatch, row int) effects.Sample {
	return effects.Sample{Role: role, Row: plans.FormatRow(batch, row)}
}
