package local

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
)

var _ effects.StructKeeper = (*Conn)(nil)

// KeepsStructs tells whether an effect writes a format that has structs and maps, as Parquet and Iceberg do.
func (c *Conn) KeepsStructs(ctx context.Context, effect effects.Effect) bool {
	switch e := effect.(type) {
	case effects.ReplaceRows:
		return true // Only a table format takes it.
	case effects.WriteFile:
		return filescan.HasStructs(FormatOf(e.Path))
	case effects.CreateTable:
		return filescan.HasStructs(cmp.Or(e.Format, c.formatOfTable(ctx, e.Table)))
	case effects.StoreRows:
		format := c.formatOfTable(ctx, e.Table)
		if storeAppends := (filescan.Table{Format: format}).HasSnapshots(); storeAppends {
			return c.takesNestedRows(ctx, e.Table)
		}
		return filescan.HasStructs(format)
	case effects.AppendRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.UpsertRows:
		return c.takesNestedRows(ctx, e.Table)
	}
	return false
}

// takesNestedRows tells whether a table has a struct or a map or, if it is not there yet, could have.
func (c *Conn) takesNestedRows(ctx context.Context, name string) bool {
	if !filescan.HasStructs(c.formatOfTable(ctx, name)) {
		return false
	}
	description, err := c.describeNested(ctx, name)
	return err != nil || connector.HasNested(description.Schema)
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
	folder, _ := c.describeNested(ctx, name) // It has the format of its files.
	return cmp.Or(folder.Format, c.config.DefaultFormat)
}

func (c *Conn) describeNested(ctx context.Context, name string) (connector.Description, error) {
	return inRun(ctx, c, func(ctx context.Context, r *run) (connector.Description, error) {
		return r.Describe(ctx, connector.Scan{Source: name, Nested: true})
	})
}
