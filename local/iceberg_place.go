package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// An icebergPlace is the [place] of an Iceberg table.
type icebergPlace struct {
	preview *preview
	table   Table
	path    string
	pinned  *iceberg.Table
	absent  error          // why pinned is a table that is yet to be created
	target  iceberg.Target // what an effect adds to that of its commit
}

func (p *preview) pinIceberg(ctx context.Context, r *run, table Table) (*icebergPlace, error) {
	t, path, err := r.pinSnapshot(ctx, table)
	at := &icebergPlace{preview: p, table: table, path: path, pinned: t}
	if errors.Is(err, connector.ErrNotFound) && table.entry().IcebergOptions() == (iceberg.Options{}) {
		at.pinned, at.absent = iceberg.New(p.icebergFolder(r.store, path, r.Options.Limits)), err
	} else if err != nil {
		return nil, err
	}
	return at, at.pinned.CheckWritable()
}

// onIceberg stages an effect while a table is pinned.
func (p *preview) onIceberg(ctx context.Context, table Table, stage func(context.Context, *icebergPlace) error) error {
	err := p.do(ctx, func(ctx context.Context, r *run) error {
		at, err := p.pinIceberg(ctx, r, table)
		if err != nil {
			return err
		}
		return stage(ctx, at)
	})
	return asConflict(err, connector.ErrChanged)
}

func (at *icebergPlace) layout() (formats.Layout, error) {
	return at.pinned.For(at.table.Columns, nil).Layout(), at.absent
}

func (at *icebergPlace) checkVersions(cond journal.Condition) error {
	for _, version := range cond.Versions {
		if version != "" && version != at.pinned.Version() {
			return connector.Errorf(connector.ErrConflict, "%s is no longer at version %s", at.path, version)
		}
	}
	return nil
}

// commit adds the item that change stages, if the table has the versions that cond asks for.
func (at *icebergPlace) commit(
	ctx context.Context, item *effects.Item, cond journal.Condition, change func(iceberg.Target) (iceberg.Result, error),
) (result iceberg.Result, err error) {
	if err := at.checkVersions(cond); err != nil {
		return result, err
	}
	item.Path, item.Format = at.path, filescan.Iceberg
	err = at.preview.draft.Commit(ctx, item, func(stage *journal.Stage) (err error) {
		at.target.Stage, at.target.Effect = stage, effectOf(stage.Plan, stage.Item)
		result, err = change(at.target)
		stage.Basis = result.Basis
		return err
	})
	item.Snapshot = &effects.Snapshot{ID: result.Snapshot, Follows: result.Follows}
	item.Expires, item.Unsearched = result.Ended, result.Unsearched
	item.Notes = append(item.Notes, result.Notes...)
	return result, asConflict(err, connector.ErrExists)
}

func (at *icebergPlace) rewrite(ctx context.Context, item *effects.Item, cond journal.Condition, c *change) error {
	var counts tally
	result, err := at.commit(ctx, item, cond, func(to iceberg.Target) (iceberg.Result, error) {
		edit := c.edit(&counts, true)
		if c.purge {
			return at.pinned.Purge(ctx, to, edit, c.search.matchesAny)
		}
		return at.pinned.Edit(ctx, to, edit)
	})
	if err != nil {
		return err
	}
	for _, file := range result.Changed {
		item.Changes = append(item.Changes, effects.RowChanges{Path: file.Path, Deleted: file.Deleted, Updated: file.Updated})
	}
	if n := counts.appended.Load(); n > 0 || item.Changes == nil {
		item.Changes = append(item.Changes, effects.RowChanges{Path: item.Path, Appended: n})
	}
	if c.purge {
		item.Notes = append(item.Notes, fmt.Sprintf(
			"the history ends: time travel and rollback are left only to tags and branch heads; snapshots that EXPIRE: %d", result.Expired))
	}
	if item.Kind == (effects.StoreRows{}).Kind() {
		item.Rows = &result.Rows
	}
	return c.checkKeysAreNew(ctx, at.pinned)
}

// effectOf is the identity of an item, as the summary of its snapshot has it.
func effectOf(plan, item string) string { return plan + "/" + item }

// withIceberg tells the journal how to check a commit, and how to find one that a crash cut short.
func (c *Conn) withIceberg(options journal.Options) journal.Options {
	folder := func(change journal.Change) iceberg.Folder {
		return c.icebergFolder(c.disk.View(), change.Folder, connector.Limits{})
	}
	options.CheckCommit = func(ctx context.Context, change journal.Change) error {
		return iceberg.CheckBasis(ctx, folder(change), change.Basis)
	}
	options.FindCommit = func(ctx context.Context, change journal.Change) (effects.Status, error) {
		return iceberg.Find(ctx, folder(change), effectOf(change.Plan, change.Item), change.Basis)
	}
	return options
}
