package local

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

func (p *preview) storeRows(ctx context.Context, e effects.StoreRows) error {
	table, err := p.table(ctx, e.Table)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	if table.entry().HasSnapshots() {
		return p.editRows(ctx, rowEffect{item: item, rows: e.Rows, ifVersion: e.IfVersion, creates: true, bind: appending})
	}
	if err := p.requestStringKeys(ctx, e.Table, table, e.Rows); err != nil {
		return err
	}
	return p.putRows(ctx, item, table, e.Rows, journal.Condition{Overwrite: true, Versions: []string{e.IfVersion}})
}

// requestStringKeys keeps the text of the key columns that the table now holds as strings. A store
// otherwise gives the table the rows' inferred types, in which 1.10 and 1.1 would be the same key.
func (p *preview) requestStringKeys(ctx context.Context, name string, table Table, rows array.RecordReader) error {
	if err := plans.CheckUnread(rows); err != nil {
		return err
	}
	columns, declared := inferred.Columns(rows.Schema()), table.Columns.Names()
	atRisk := slices.DeleteFunc(slices.Clone(table.Key), func(key string) bool { return !columns[key].Lossy || slices.Contains(declared, key) })
	if len(atRisk) == 0 {
		return nil
	}
	var current connector.Columns
	if schema, err := p.currentSchema(ctx, name, table); err == nil { // A table that cannot be read may still be replaced.
		current, _ = connector.ColumnsOf(schema)
	}
	_, err := plans.RequestKeys(rows, slices.DeleteFunc(current, func(c connector.Column) bool { return !slices.Contains(atRisk, c.Name) }), nil)
	return err
}

// putRows stages given as the whole of a table's file, and publishes attach with it.
func (p *preview) putRows(
	ctx context.Context, item *effects.Item, table Table, given array.RecordReader, cond journal.Condition, attach ...journal.Attachment,
) (err error) {
	if table.entry().HasSnapshots() {
		return p.createSnapshotTable(ctx, item, table, given, cond, attach)
	}
	if item.Path, err = disk.Clean(table.Path); err != nil {
		return err
	}
	if item.Table != "" && len(attach) == 0 && p.isFolder(ctx, table) {
		return p.storeFolder(ctx, item, table, given, cond)
	}
	kind, err := table.entry().KindOf(table.Path)
	if err != nil {
		return err
	}
	rows, err := fitRows(given, table)
	if err != nil {
		return err
	}
	defer rows.Release()
	item.Format = kind.Name
	if item.Columns, err = filescan.StoredColumns(kind.Name, rows.Schema()); err != nil {
		return err
	}
	cond.Versions = append(cond.Versions, p.impliedVersions(given, item.Path)...)
	dialect := filescan.Dialect{Options: kind.Options}
	if cond.Overwrite {
		dialect = p.dialectAt(ctx, item, table, kind, item.Columns)
	}
	err = p.put(ctx, item, cond, func(ctx context.Context, w io.Writer) ([]journal.Attachment, error) {
		rows := dialect.AddHeaderIfEmpty(rows)
		n, err := kind.Codec.Write(ctx, dialect.Output(w), rows)
		if item.Rows = &n; err != nil || !kind.Text {
			return attach, err
		}
		stored, err := attachOptions(item.Path, new(dialect.Options.Verbatim(item.Columns)))
		return append(stored, attach...), err
	})
	if err != nil || item.Replaces == nil {
		return err
	}
	item.Notes = append(item.Notes, dialect.Notes(item.Path)...)
	p.compareColumns(ctx, item, table)
	return p.checkReplace(ctx, table, kind.Codec, kind.Options)
}

// checkReplace refuses to replace a file that holds more than the table.
func (c *Conn) checkReplace(ctx context.Context, table Table, codec formats.Format, options formats.Options) error {
	container, ok := codec.(formats.Container)
	if !ok {
		return nil
	}
	return c.do(ctx, func(ctx context.Context, r *run) error {
		table.IgnoreStoredTypes = true
		old, err := r.pin(ctx, table)
		if err != nil {
			return err
		}
		return container.CheckReplace(ctx, formats.Input{Name: old.path, File: old.object, Options: options, Limits: r.Options.Limits})
	})
}

// compareColumns adds to item how its columns differ from the table's. A file
// that cannot be read may still be replaced, and the plan then says so.
func (c *Conn) compareColumns(ctx context.Context, item *effects.Item, table Table) {
	schema, err := c.currentSchema(ctx, item.Table, table)
	var before connector.Columns
	if err == nil {
		before, err = filescan.StoredColumns(item.Format, schema)
	}
	if err != nil {
		item.Notes = append(item.Notes, "the file that is replaced cannot be read: "+err.Error())
		return
	}
	item.ColumnChanges = append(item.ColumnChanges, plans.ColumnChanges(before, item.Columns)...)
}

// currentSchema pins the table only for as long as it takes, since a plan may have many.
func (c *Conn) currentSchema(ctx context.Context, name string, table Table) (*arrow.Schema, error) {
	return inRun(ctx, c, func(ctx context.Context, r *run) (*arrow.Schema, error) {
		source, err := r.OpenTable(ctx, name, table.entry())
		if err != nil {
			return nil, err
		}
		description, err := formats.Describe(source.Table, connector.Scan{Nested: true}, source.Origin)
		return description.Schema, err
	})
}
