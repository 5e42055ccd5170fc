package local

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

// A change is which rows of a table an effect changes, wherever they lie. A
// [place] carries out its edit on each file, and then checks that the keys are new.
type change struct {
	search  *search       // nil if no row changes that is there
	matched []atomic.Bool // for each key of the search

	// updates has the new values for each key of the search. If it is nil, the
	// rows that are found are deleted.
	updates arrow.RecordBatch

	// appended, unless it is nil, gives the new rows once the search is over.
	appended func() (array.RecordReader, error)

	// newKeys, unless it is nil, has their keys once they are read, and the table must not.
	newKeys *givenKeys

	purge   bool
	samples []effects.Sample
	shown   map[effects.Role]int
	held    []interface{ Release() }
}

// A tally counts the rows of one file.
type tally struct{ searched, deleted, updated, appended atomic.Int64 }

func (t *tally) of(path string) effects.RowChanges {
	return effects.RowChanges{Path: path, Deleted: t.deleted.Load(), Updated: t.updated.Load(), Appended: t.appended.Load()}
}

func (c *change) release() {
	for _, held := range c.held {
		held.Release()
	}
}

// edit returns the edit of one file. Edits are carried out one after another,
// and the last takes the new rows.
func (c *change) edit(counts *tally, last bool) formats.Edit {
	edit := formats.Edit{Request: formats.Request{Allocator: pool.Allocator}, Purge: c.purge}
	if c.search != nil {
		edit.Request = c.search.Request
		edit.Match = func(batch arrow.RecordBatch) (formats.Change, error) { return c.match(batch, counts) }
		if !c.purge {
			edit.Sample = c.sampleChanged
		}
	}
	if c.appended != nil && last {
		edit.Append = func() (array.RecordReader, error) {
			rows, err := c.appended()
			if err != nil {
				return nil, err
			}
			return mapRows(rows, rows.Schema(), func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
				counts.appended.Add(batch.NumRows())
				for row := 0; row < int(batch.NumRows()) && c.sample(effects.Appended, batch, row); {
					row++
				}
				return retained(batch, nil)
			}), nil
		}
	}
	return edit
}

func (c *change) match(batch arrow.RecordBatch, counts *tally) (formats.Change, error) {
	counts.searched.Add(batch.NumRows())
	rows, keys, err := c.search.find(batch)
	if err != nil {
		return formats.Change{}, err
	}
	for i, key := range keys {
		if c.matched[key].Swap(true) {
			return formats.Change{}, connector.Errorf(connector.ErrInvalid, "several rows of the table have the key %s", plans.SpellRow(batch, int(rows[i])))
		}
	}
	switch {
	case c.updates == nil:
		counts.deleted.Add(int64(len(rows)))
		return formats.Change{Rows: rows}, nil
	case len(rows) == 0 || c.updates.NumCols() == 0:
		return formats.Change{}, nil
	}
	counts.updated.Add(int64(len(rows)))
	return formats.Change{Rows: rows, With: column.TakeBatch(pool.Allocator, c.updates, keys)}, nil
}

func (c *change) isDelete() bool { return c.appended == nil }

// checkKeysAreNew refuses appended rows whose key a file already had. Coming
// after the edits, it lets those rows stream.
func (c *change) checkKeysAreNew(ctx context.Context, table formats.Table) error {
	if c.newKeys == nil {
		return nil
	}
	taken := c.newKeys.search()
	if c.search != nil {
		taken = taken.without(c.search)
	}
	key, err := taken.first(ctx, table)
	if key != "" {
		return connector.Errorf(connector.ErrInvalid, "the table already has the key %s; an upsert would update its row", key)
	}
	return err
}

// sampleChanged is given rows as they were.
func (c *change) sampleChanged(rows arrow.RecordBatch) {
	if c.updates == nil {
		for row := range int(rows.NumRows()) {
			c.sample(effects.Deleted, rows, row)
		}
		return
	}
	found, keys, _ := c.search.find(rows) // It has found them before.
	for i, row := range found {
		c.sample(effects.Updated, rows, int(row))
		c.sample(effects.Set, c.updates, int(keys[i]))
	}
}

// sample shows a row in the plan, and tells whether there was room for it.
func (c *change) sample(role effects.Role, batch arrow.RecordBatch, row int) bool {
	if c.shown == nil {
		c.shown = map[effects.Role]int{}
	}
	if c.shown[role] == formats.SampleRows {
		return false
	}
	c.shown[role]++
	c.samples = append(c.samples, effects.Sample{Role: role, Row: plans.SpellRow(batch, row)})
	return true
}
