package rowedit

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Change is an append, an upsert or a delete that has been checked against a table's [Schema].
//
// A writer applies it to the files of the table one after another, and adds the new rows last.
// It then calls [Change.CheckKeysAreNew] and [Change.Release].
type Change struct {
	// Purge says that the deleted rows must leave no trace, so the Change samples none of
	// them. The caller sets it before the first edit.
	Purge bool

	search  *search       // finds the existing rows that change; nil for an append
	matched []atomic.Bool // by key number (see [keySet]), whether a row has that key; nil unless the search is by key

	// updates holds the new values by key number. If it is nil, the rows that are found are deleted.
	updates arrow.RecordBatch

	// newRows returns the rows to append, once the search is over. It is nil for a delete.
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
func (c *Change) IsDelete() bool { return c.newRows == nil }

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
	if !c.IsDelete() {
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
	if !c.Purge {
		edit.Sample = c.sampleChanged
	}
	return edit
}

// NewRows returns the rows to append, with all of the table's columns. It may be called once,
// after every existing row has been searched, and not for a delete. The caller releases the result.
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

// match returns what becomes of the rows of one batch.
func (c *Change) match(batch arrow.RecordBatch, counts *Counts) (formats.Change, error) {
	counts.Searched.Add(batch.NumRows())
	rows, keyNumbers, err := c.search.find(batch)
	if err != nil {
		return formats.Change{}, err
	}
	for i, number := range keyNumbers {
		if wasMatched := c.matched[number].Swap(true); wasMatched {
			return formats.Change{}, connector.Errorf(connector.ErrInvalid, "several rows of the table have the key %s", plans.FormatRow(batch, int(rows[i])))
		}
	}
	switch {
	case c.updates == nil:
		counts.Deleted.Add(int64(len(rows)))
		return formats.Change{Rows: rows}, nil
	case len(rows) == 0 || c.updates.NumCols() == 0:
		return formats.Change{}, nil
	}
	counts.Updated.Add(int64(len(rows)))
	return formats.Change{Rows: rows, NewValues: column.TakeBatch(pool.Allocator, c.updates, keyNumbers)}, nil
}

// CheckKeysAreNew fails if an appended row has a key that table, as it was before the Change,
// already has. It is called after the new rows were written, so that they can be streamed.
func (c *Change) CheckKeysAreNew(ctx context.Context, table formats.Table) error {
	if c.newKeys == nil {
		return nil
	}
	return c.newKeys.checkAbsentFrom(ctx, table)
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
	rows, keyNumbers, _ := c.search.find(batch) // The same search has already succeeded on these rows.
	for i, row := range rows {
		c.addSample(effects.Updated, batch, int(row))
		c.addSample(effects.Set, c.updates, int(keyNumbers[i]))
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
