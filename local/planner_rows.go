package local

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/rowedit"
)

func (p *planner) appendRows(ctx context.Context, e effects.AppendRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	return p.editRows(ctx, appendEffect(item, e.Rows, e.IfVersion))
}

func (p *planner) upsertRows(ctx context.Context, e effects.UpsertRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	return p.editRows(ctx, rowEffect{item: item, rows: e.Rows, ifVersion: e.IfVersion, needsKey: true, mayCreate: true, bind: rowedit.Upsert})
}

func (p *planner) deleteRows(ctx context.Context, e effects.DeleteRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Preview: effects.FullDiff, Purge: e.Purge}
	if e.Purge && e.IfVersion == "" {
		if added, err := p.purgeDropped(ctx, item); added || err != nil {
			return err
		}
	}
	effect := rowEffect{item: item, ifVersion: e.IfVersion}
	if e.Keys != nil && !e.Purge {
		item.Where = e.Condition
	}
	switch {
	case e.All:
		item.Notes = append(item.Notes, "EVERY row of the table is deleted")
		effect.bind = func(table rowedit.Schema, _ array.RecordReader) (*rowedit.Change, error) {
			return rowedit.DeleteAll(table), nil
		}
	case len(e.Match) > 0:
		item.Key, effect.rows = slices.Clone(e.Match), e.Keys
		effect.bind = func(table rowedit.Schema, keys array.RecordReader) (*rowedit.Change, error) {
			return rowedit.DeleteMatching(table, keys, e.Match)
		}
	case e.Keys != nil:
		effect.rows, effect.needsKey, effect.bind = e.Keys, true, rowedit.DeleteKeys
	default:
		effect.hasFilter = true
		effect.bind = func(table rowedit.Schema, _ array.RecordReader) (*rowedit.Change, error) {
			return rowedit.DeleteWhere(table, e.Where)
		}
		if !e.Purge { // The filter of a purge may contain the very value that is to be erased.
			item.Where = e.Where.String()
		}
	}
	if err := p.editRows(ctx, effect); err != nil {
		return err
	}
	if e.Purge {
		p.listRejectsTable(ctx, item)
	}
	return nil
}

// listRejectsTable warns that a purge does not search the table in which loads keep the rows
// that they rejected, if item's table has one.
func (p *planner) listRejectsTable(ctx context.Context, item *effects.Item) {
	name := item.Table + plans.RejectsSuffix
	if rejects, err := p.catalog.lookupForWrite(ctx, name); err == nil {
		item.Unsearched = append(item.Unsearched, effects.Unsearched{
			Path:   rejects.Path,
			Reason: "not searched: the table " + name + " keeps the rows that a load rejected; purge it too, by its column record",
		})
	}
}

func (p *planner) editRows(ctx context.Context, e rowEffect) error {
	table, err := p.catalog.lookupForWrite(ctx, e.item.Table)
	if err != nil {
		return err
	}
	if e.needsKey {
		if len(table.Key) == 0 {
			return connector.Errorf(connector.ErrInvalid, `the table has no "key"; declare the columns that identify a row as its key`)
		}
		e.item.Key = slices.Clone(table.Key)
		if e.item.Kind == (effects.DeleteRows{}).Kind() {
			connector.NameValues(e.rows, table.Key)
		}
	}
	return p.tables.edit(ctx, table, e)
}

func (p *planner) replaceRows(ctx context.Context, e effects.ReplaceRows) error {
	table, isDeclared, err := p.catalog.lookupForLoad(ctx, e.Table)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Key: slices.Clone(e.Key), Checkpoint: len(e.Checkpoint)}
	if e.Where != nil {
		item.Where = e.Where.String()
	}
	return p.tables.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error {
		merger, err := requireAbility[formats.Merger](w.pinned, table, keepCheckpoint)
		if err != nil {
			return err
		}
		w.checkpoint, w.smallFiles = e.Checkpoint, true
		versions := append(impliedVersions(p.root, e.Rows, w.path), e.IfVersion)
		if err := w.checkVersions(versions); err != nil {
			return err
		}
		switch {
		case w.exists() && !isDeclared:
			return undeclaredTableError(w.format, w.path)
		case w.exists():
			return w.merge(ctx, item, merger, e)
		case e.Rows == nil:
			return w.notFound
		}
		if err := w.replaceWithKey(ctx, item, e.Rows, e.Key); err != nil {
			return err
		}
		if isDeclared {
			return nil
		}
		declaration, err := declarationOf(e.Table, table)
		if err != nil {
			return err
		}
		if err := p.builder.SetMetadata([]journal.Metadata{declaration}); err != nil {
			return err
		}
		return p.builder.AddMetadataName(declaration.Name)
	})
}
