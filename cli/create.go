package cli

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

type createCommand struct {
	storeCommand
	Replace bool   `help:"Replace the table if it exists."`
	Format  string `placeholder:"NAME" help:"The format of the new table. The default is the connection's default_format."`

	Partition []string `placeholder:"TERM" sep:"none" help:"Partition an Iceberg table by a column, or by a transform such as 'day(at)' or 'bucket(16, id)'. Repeat it for more levels."`
}

func (c *createCommand) Run(a *app) error {
	isPath := strings.Contains(c.Table, "/") || local.FormatOf(c.Table) != ""
	resolveTable := func() (tableRef, error) { return a.tables.newTable(c.Table) }
	if isPath {
		if c.Key != nil || c.Format != "" || c.Partition != nil {
			return usagef("--key, --format and --partition need a table's name, not a path; give the table a name, or use store")
		}
		if connector.IsURL(c.Table) {
			return c.writeObject(a, c.Replace)
		}
		resolveTable = func() (tableRef, error) { return a.tables.destination(c.Table, nil, nil) }
	}
	return c.transferTo(a, c.From, resolveTable, func(table string, rows *connector.Reader, version string) effects.Effect {
		if isPath && table == c.Table { // A path has no name to declare, so only its file is written.
			return effects.WriteFile{Path: table, Rows: rows, Overwrite: c.Replace, IfVersion: version}
		}
		return effects.CreateTable{
			Table: table, Rows: rows, Replace: c.Replace, Key: c.Key, Format: c.Format, Partition: c.Partition, IfVersion: version,
		}
	})
}
