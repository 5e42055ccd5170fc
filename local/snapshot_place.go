package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// A snapshotPlace is the [place] of a table that has a table format, such as Iceberg.
type snapshotPlace struct {
	preview *preview
	table   Table
	path    string
	format  formats.Definition
	writer  formats.TableWriter
	pinned  formats.WritableTable
	absent  error          // why pinned is a table that is yet to be created
	target  formats.Commit // what an effect adds to that of its commit
}

func (p *preview) pinWritable(ctx context.Context, r *run, table Table) (_ *snapshotPlace, err error) {
	at := &snapshotPlace{preview: p, table: table}
	at.format, _ = table.entry().TableFormat()
	if at.writer, err = tableWriterOf(at.format); err != nil {
		return nil, err
	}
	snapshot, path, err := r.pinSnapshot(ctx, table)
	at.path = path
	switch {
	case errors.Is(err, connector.ErrNotFound) && !table.entry().ReadsPast():
		at.pinned, at.absent = at.writer.New(p.directory(r.store, path, r.Options.Limits)), err
	case err != nil:
		return nil, err
	default:
		if at.pinned, err = ability[formats.WritableTable](snapshot, table, "be changed"); err != nil {
			return nil, err
		}
	}
	return at, at.pinned.CheckWritable()
}

// ability returns snapshot as one of the optional interfaces of a table format. action
// completes the sentence "the table cannot …" for a format that lacks it.
func ability[Interface any](snapshot formats.SnapshotTable, table Table, action string) (Interface, error) {
	able, ok := snapshot.(Interface)
	if !ok {
		return able, connector.Errorf(connector.ErrUnsupported, "%s has the format %s, whose tables cannot %s", table.Path, table.Format, action)
	}
	return able, nil
}

// onSnapshot stages an effect while a table is pinned.
func (p *preview) onSnapshot(ctx context.Context, table Table, stage func(context.Context, *snapshotPlace) error) error {
	err := p.do(ctx, func(ctx context.Context, r *run) error {
		at, err := p.pinWritable(ctx, r, table)
		if err != nil {
			return err
		}
		return stage(ctx, at)
	})
	return asConflict(err, connector.ErrChanged)
}

func (at *snapshotPlace) layout() (formats.Layout, error) {
	if at.absent != nil {
		return formats.Layout{}, at.absent
	}
	return declaredLayout(at.pinned, at.table), nil
}

func declaredLayout(snapshot formats.SnapshotTable, table Table) formats.Layout {
	return filescan.ViewOf(snapshot, formats.View{Columns: table.Columns}).Layout()
}

func (at *snapshotPlace) checkVersions(cond journal.Condition) error {
	for _, version := range cond.Versions {
		if version != "" && version != at.pinned.Version() {
			return connector.Errorf(connector.ErrConflict, "%s is no longer at version %s", at.path, version)
		}
	}
	return nil
}

// commit adds the item that change stages, if the table has the versions that cond asks for.
func (at *snapshotPlace) commit(
	ctx context.Context, item *effects.Item, cond journal.Condition, change func(formats.Commit) (formats.CommitResult, error),
) (result formats.CommitResult, err error) {
	if err := at.checkVersions(cond); err != nil {
		return result, err
	}
	item.Path, item.Format = at.path, at.format.Name
	err = at.preview.draft.Commit(ctx, item, func(stage *journal.Stage) (err error) {
		at.target.Stage, at.target.Effect = stage, effectOf(stage.Plan, stage.Item)
		result, err = change(at.target)
		stage.Basis = encodeBasis(at.format.Name, result.Basis)
		return err
	})
	item.Snapshot = &effects.Snapshot{ID: result.Snapshot, Follows: result.Follows}
	item.Expires, item.Unsearched = result.Expired, result.Unsearched
	item.Notes = append(item.Notes, result.Notes...)
	return result, asConflict(err, connector.ErrExists)
}

func (at *snapshotPlace) rewrite(ctx context.Context, item *effects.Item, cond journal.Condition, c *change) error {
	var counts tally
	result, err := at.commit(ctx, item, cond, func(to formats.Commit) (formats.CommitResult, error) {
		edit := c.edit(&counts, true)
		if !c.purge {
			return at.pinned.Edit(ctx, to, edit)
		}
		purger, err := ability[formats.Purger](at.pinned, at.table, "be purged")
		if err != nil {
			return formats.CommitResult{}, err
		}
		return purger.Purge(ctx, to, edit, c.search.matchesAny)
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
			"the history ends: time travel and rollback are left only to tags and branch heads; snapshots that EXPIRE: %d", len(result.Expired)))
	}
	if item.Kind == (effects.StoreRows{}).Kind() {
		item.Rows = &result.Rows
	}
	return c.checkKeysAreNew(ctx, at.pinned)
}
