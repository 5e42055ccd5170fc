package local

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/storerun"
)

var _ effects.StructKeeper = (*Conn)(nil)

// KeepsStructs tells whether the format of a table has structs and maps, as Parquet and
// Iceberg do. For a name that is not declared, that is the connection's default format.
func (c *Conn) KeepsStructs(ctx context.Context, name string) bool {
	table, err := c.table(ctx, name)
	if err != nil {
		table = Table{Format: c.config.DefaultFormat}
	}
	format, err := table.entry().FileFormat()
	if err != nil { // A folder with no declared format has that of its files.
		return c.folderKeepsStructs(ctx, name)
	}
	return !format.Text
}

func (c *Conn) folderKeepsStructs(ctx context.Context, name string) bool {
	description, err := inRun(ctx, c, func(ctx context.Context, r *run) (connector.Description, error) {
		return r.Describe(ctx, connector.Scan{Source: name})
	})
	if err != nil {
		description.Format = c.config.DefaultFormat
	}
	format, err := storerun.FormatNamed(description.Format)
	return err == nil && !format.Text
}
