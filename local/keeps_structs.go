package local

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
)

var _ effects.StructKeeper = (*Conn)(nil)

// KeepsStructs reports whether an effect writes structs and maps as nested types. It does so in Parquet
// and in table formats. Otherwise it writes them as JSON.
func (c *Conn) KeepsStructs(ctx context.Context, effect effects.Effect) bool {
	switch e := effect.(type) {
	case effects.ReplaceRows:
		return true // Only a table format takes this effect.
	case effects.WriteFile:
		return filescan.SupportsStructs(FormatOf(e.Path))
	case effects.CreateTable:
		return filescan.SupportsStructs(cmp.Or(e.Format, c.formatOfTable(ctx, e.Table)))
	case effects.StoreRows:
		format := c.formatOfTable(ctx, e.Table)
		if storeAppends := (filescan.TableConfig{Format: format}).HasSnapshots(); storeAppends {
			return c.takesNestedRows(ctx, e.Table)
		}
		return filescan.SupportsStructs(format)
	case effects.AppendRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.UpdateRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.UpsertRows:
		return c.takesNestedRows(ctx, e.Table)
	}
	return false
}

// takesNestedRows reports whether a table has a struct or a map column. For a table that
// does not exist yet, it reports whether the table's format could hold such a column.
func (c *Conn) takesNestedRows(ctx context.Context, name string) bool {
	if !filescan.SupportsStructs(c.formatOfTable(ctx, name)) {
		return false
	}
	description, err := describeNested(ctx, c.runner, name)
	return err != nil || connector.HasNested(description.Schema)
}

// formatOfTable returns the format that a table has, or else the one that it would be created in.
func (c *Conn) formatOfTable(ctx context.Context, name string) string {
	table, err := c.catalog.lookup(ctx, name)
	if err != nil {
		return c.config.DefaultFormat
	}
	if format, err := table.spec().FileFormat(); err == nil {
		return format.Name
	}
	folder, _ := describeNested(ctx, c.runner, name) // A folder has the format of its files.
	return cmp.Or(folder.Format, c.config.DefaultFormat)
}

func describeNested(ctx context.Context, rn *runner, name string) (connector.Description, error) {
	return inRun(ctx, rn, func(ctx context.Context, r *run) (connector.Description, error) {
		return r.Describe(ctx, connector.Scan{Source: name, Nested: true})
	})
}
