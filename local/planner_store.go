package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
)

// storeRows replaces the rows of a file or a folder, and appends to a table that has a table format.
func (p *planner) storeRows(ctx context.Context, e effects.StoreRows) error {
	table, err := p.catalog.lookupForWrite(ctx, e.Table)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	if table.spec().HasSnapshots() {
		return p.editRows(ctx, appendEffect(item, e.Rows, e.IfVersion))
	}
	if err := p.requestStringKeys(ctx, e.Table, table, e.Rows); err != nil {
		return err
	}
	return p.tables.replace(ctx, item, table, e.Rows, journal.Condition{Overwrite: true, Versions: []string{e.IfVersion}})
}

// requestStringKeys asks the source of rows for the original text of each key column that the
// table now holds as strings. Otherwise a store would give the table the types that were inferred
// for the rows, in which 1.10 and 1.1 are the same key.
func (p *planner) requestStringKeys(ctx context.Context, name string, table Table, rows array.RecordReader) error {
	inferredColumns, declared := inferred.Columns(rows.Schema()), table.Columns.Names()
	var lossyKeys []string
	for _, key := range table.Key {
		if inferredColumns[key].Lossy && !slices.Contains(declared, key) {
			lossyKeys = append(lossyKeys, key)
		}
	}
	if len(lossyKeys) == 0 {
		return nil
	}
	var current connector.Columns
	if schema, err := p.inspector.currentSchema(ctx, name, table); err == nil { // A table that cannot be read may still be replaced.
		current, _ = connector.ColumnsOf(schema)
	}
	keyColumns := slices.DeleteFunc(current, func(c connector.Column) bool { return !slices.Contains(lossyKeys, c.Name) })
	_, err := plans.RequestKeys(rows, keyColumns, nil)
	return err
}

func (p *planner) createTable(ctx context.Context, e effects.CreateTable) error {
	table, configured, err := p.tableToCreate(ctx, e)
	if err != nil {
		return err
	}
	if len(e.Partition) > 0 && !table.spec().HasSnapshots() {
		return connector.Errorf(connector.ErrUnsupported, "a table that is one file has no partitions; leave out the partitioning, or use a table format such as iceberg")
	}
	if len(e.Partition) > 0 || !configured {
		table.Partition = e.Partition
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	cond := journal.Condition{Overwrite: e.Replace, Versions: []string{e.IfVersion}}
	if configured {
		item.Key = slices.Clone(table.Key)
		return p.tables.replace(ctx, item, table, e.Rows, cond)
	}
	if len(table.Key) > 0 && !slices.Equal(table.Key, e.Key) {
		item.Notes = append(item.Notes, fmt.Sprintf("the table loses its key %q", table.Key))
	}
	item.Key, table.Key = slices.Clone(e.Key), e.Key
	declaration, err := declarationOf(e.Table, table)
	if err != nil {
		return err
	}
	if err := p.tables.replace(ctx, item, table, e.Rows, cond, declaration); err != nil {
		return err
	}
	return p.builder.AddMetadataName(declaration.Name)
}

// tableToCreate returns the declaration of the table that e replaces, or else a new one.
func (p *planner) tableToCreate(ctx context.Context, e effects.CreateTable) (table Table, configured bool, err error) {
	table, configured = p.catalog.findConfigured(e.Table)
	if !configured {
		var exists bool
		if table, exists, err = p.catalog.findCreated(ctx, e.Table); err != nil {
			return Table{}, false, err
		}
		if !exists {
			table, err = newTable(e.Table, cmp.Or(e.Format, p.defaultFormat))
			return table, false, err
		}
	}
	if table.Path, err = localPath(table.Path); err != nil {
		return Table{}, false, err
	}
	table = p.root.detectFormat(ctx, table)
	format, _ := table.spec().FileFormat() // A table of unknown format fails when it is written.
	switch {
	case !e.Replace:
		err = connector.Errorf(connector.ErrExists, "a table of this name exists or is configured; replace it explicitly, or choose another name")
	case e.Format != "" && !strings.EqualFold(e.Format, format.Name):
		err = connector.Errorf(connector.ErrInvalid, "the table is replaced in place, at %s, so its format stays %s", table.Path, format.Name)
	case configured && len(e.Key) > 0 && !slices.Equal(e.Key, table.Key):
		err = connector.Errorf(connector.ErrInvalid, "its key is configured as %q; give the same key, or none", table.Key)
	}
	return table, configured, err
}
