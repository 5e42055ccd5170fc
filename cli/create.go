package cli

import (
	"errors"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

type createCommand struct {
	storeCommand
	Replace bool   `help:"Replace the table if it exists."`
	Format  string `placeholder:"NAME" help:"The format of the table, in place of the connection's default_format."`

	Partition []string `placeholder:"TERM" sep:"none" help:"Divide an Iceberg table by a column, or by a term such as 'day(at)' or 'bucket(16, id)'."`
}

func (c *createCommand) Run(a *app) error {
	isPath := strings.Contains(c.Table, "/") || local.FormatOf(c.Table) != ""
	find := a.newTable
	if isPath {
		if c.Key != nil || c.Format != "" || c.Partition != nil {
			return usagef("a path keeps no --key, --format or --partition: create a table by name, or use store")
		}
		if connector.IsURL(c.Table) {
			return c.export(a, c.Replace)
		}
		find = a.destination
	}
	return c.transfer(a, c.From, find, func(table string, rows *connector.Reader, version string) effects.Effect {
		if table == c.Table && isPath { // There is no name to declare.
			return effects.WriteFile{Path: table, Rows: rows, Overwrite: c.Replace, IfVersion: version}
		}
		return effects.CreateTable{Table: table, Rows: rows, Replace: c.Replace, Key: c.Key, Format: c.Format, Partition: c.Partition, IfVersion: version}
	})
}

// newTable finds "name" or "connection.name", which need not be declared yet.
func (a *app) newTable(arg string, _ []string) (source, error) {
	found, err := a.declared(arg, local.Table{})
	if _, ambiguous := errors.AsType[exitError](err); ambiguous || found.conn != nil || a.connections == nil {
		return found, err
	}
	if connection, name, _ := strings.Cut(arg, "."); name != "" && a.connections[connection] != nil {
		return source{a.connections[connection], name}, nil
	}
	conn, err := a.home()
	return source{conn, arg}, err
}
