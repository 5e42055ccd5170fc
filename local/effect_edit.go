package local

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A place is where a table lies, pinned at one version. It knows nothing of
// keys and filters: a [change] says which rows change.
type place interface {
	// layout describes the table, or fails with connector.ErrNotFound if there is
	// nothing of it on disk.
	layout() (formats.Layout, error)

	// create stages rows as the first of a table that has no layout.
	create(ctx context.Context, item *effects.Item, cond journal.Condition, rows array.RecordReader) error

	// rewrite stages the table with a change, and tells item what that does.
	rewrite(ctx context.Context, item *effects.Item, cond journal.Condition, c *change) error
}

// A rowEffect is an append, an upsert or a delete.
type rowEffect struct {
	item      *effects.Item
	rows      array.RecordReader // may be nil
	ifVersion string
	keyed     bool // it needs the table's key
	filtered  bool // it is a delete by a filter
	creates   bool // its rows may be the table's first
	bind      func(shape, array.RecordReader) (*change, error)
}

func (p *preview) appendRows(ctx context.Context, e effects.AppendRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	return p.editRows(ctx, rowEffect{item: item, rows: e.Rows, ifVersion: e.IfVersion, creates: true, bind: appending})
}

func (p *preview) upsertRows(ctx context.Context, e effects.UpsertRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	return p.editRows(ctx, rowEffect{item: item, rows: e.Rows, ifVersion: e.IfVersion, keyed: true, creates: true, bind: upserting})
}

func (p *preview) deleteRows(ctx context.Context, e effects.DeleteRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Preview: effects.FullDiff, Purge: e.Purge}
	switch {
	case (e.Keys == nil) == (e.Where == nil):
		return connector.Errorf(connector.ErrInvalid, "give either Keys or Where")
	case e.Where != nil && !e.Purge: // The filter may spell the very value.
		item.Where = e.Where.String()
	}
	effect := rowEffect{item: item, rows: e.Keys, ifVersion: e.IfVersion, keyed: true, bind: deletingKeys}
	if e.Where != nil {
		bind := func(s shape, _ array.RecordReader) (*change, error) { return deletingWhere(s, e.Where) }
		effect = rowEffect{item: item, ifVersion: e.IfVersion, filtered: true, bind: bind}
	}
	if err := p.editRows(ctx, effect); err != nil || !e.Purge {
		return err
	}
	p.listRejects(ctx, item)
	return nil
}

// listRejects adds to the plan of a purge the table in which a load keeps the rejected rows of item's table.
func (p *preview) listRejects(ctx context.Context, item *effects.Item) {
	name := item.Table + plans.RejectsSuffix
	if rejects, err := p.table(ctx, name); err == nil {
		item.Unsearched = append(item.Unsearched, effects.Unsearched{
			Path:   rejects.Path,
			Reason: "not searched: the table " + name + " keeps the rows that a load rejected; purge it too, by its column record",
		})
	}
}

// editRows pins the table only for as long as it takes, since a plan may have many.
func (p *preview) editRows(ctx context.Context, e rowEffect) error {
	table, err := p.table(ctx, e.item.Table)
	if err != nil {
		return err
	}
	if e.keyed && len(table.Key) == 0 {
		return connector.Errorf(connector.ErrInvalid, `the table has no "key"`)
	} else if e.keyed {
		e.item.Key = slices.Clone(table.Key)
	}
	if p.isFolder(ctx, table) {
		return p.inFolder(ctx, e.item, table, []string{e.ifVersion}, e.rows, func(ctx context.Context, at *folderPlace) error {
			return e.stage(ctx, at, table, journal.Condition{})
		})
	}
	err = p.do(ctx, func(ctx context.Context, r *run) error {
		at, path, err := p.pinPlace(ctx, r, e.item.Table, table)
		versions := append(p.impliedVersions(e.rows, path), e.ifVersion)
		if err == nil {
			err = e.stage(ctx, at, table, journal.Condition{Versions: versions})
		}
		return r.blameWriter(ctx, err, path, versions)
	})
	return asConflict(err, connector.ErrChanged, connector.ErrExists)
}

func (e rowEffect) stage(ctx context.Context, at place, table Table, cond journal.Condition) error {
	layout, err := at.layout()
	switch absent := errors.Is(err, connector.ErrNotFound); {
	case absent && e.creates:
		return at.create(ctx, e.item, cond, e.rows)
	case absent && slices.ContainsFunc(cond.Versions, func(v string) bool { return v != "" }):
		return asConflict(err, connector.ErrNotFound)
	case err != nil:
		return err
	}
	e.item.Notes = append(e.item.Notes, filescan.AmbiguityNotes(layout)...)
	if layout, err = e.keepKeysAsText(at, layout, table); err != nil {
		return err
	}
	s, err := shapeOf(layout, table)
	if err != nil {
		return err
	}
	if _, isFolder := at.(*folderPlace); isFolder && e.filtered {
		s = s.withFileColumn(layout)
	}
	c, err := e.bind(s, e.rows)
	if err != nil {
		return err
	}
	defer c.release()
	c.purge = e.item.Purge
	err = at.rewrite(ctx, e.item, cond, c)
	if e.item.Samples = c.samples; err != nil {
		return err
	}
	return e.checkCurrencies(ctx, at, s)
}

// pinPlace holds a table of any kind until r ends, and also returns its clean path.
func (p *preview) pinPlace(ctx context.Context, r *run, name string, table Table) (place, string, error) {
	path, _ := disk.Clean(table.Path) // Pinning reports a bad one.
	if table.entry().HasSnapshots() {
		at, err := p.pinWritable(ctx, r, table)
		return at, path, err
	}
	at, err := p.pinFile(ctx, r, name, table)
	return at, path, err
}
