package local

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/storerun"
)

var _ effects.StructKeeper = (*Conn)(nil)

// KeepsStructs tells whether an effect writes a format that has structs and maps, as Parquet and Iceberg do.
func (c *Conn) KeepsStructs(ctx context.Context, effect effects.Effect) bool {
	var name string
	switch e := effect.(type) {
	case effects.ReplaceRows:
		name = storerun.Iceberg
	case effects.WriteFile:
		name = FormatOf(e.Path)
	case effects.CreateTable:
		name = cmp.Or(e.Format, c.formatOfTable(ctx, e.Table))
	case effects.StoreRows:
		name = c.formatOfTable(ctx, e.Table)
	case effects.AppendRows:
		name = c.formatOfTable(ctx, e.Table)
	case effects.UpsertRows:
		name = c.formatOfTable(ctx, e.Table)
	}
	format, err := storerun.FormatNamed(name)
	return err == nil && !format.Text
}

// formatOfTable returns the format that a table has or, if nothing tells that, the one that it would be given.
func (c *Conn) formatOfTable(ctx context.Context, name string) string {
	table, err := c.table(ctx, name)
	if err != nil {
		return c.config.DefaultFormat
	}
	if format, err := table.entry().FileFormat(); err == nil {
		return format.Name
	}
	folder, _ := inRun(ctx, c, func(ctx context.Context, r *run) (connector.Description, error) { // It has the format of its files.
		return r.Describe(ctx, connector.Scan{Source: name})
	})
	return cmp.Or(folder.Format, c.config.DefaultFormat)
}
