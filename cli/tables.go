package cli

import (
	"strings"

	"github.com/berthdata/berth/connector"
)

type tablesCommand struct{ formatFlag }

type sourceRow struct {
	Name    string `berth:"name"`
	Format  string `berth:"format"`
	Key     string `berth:"key"`
	Site    string `berth:"site"`
	Effects string `berth:"effects"`
}

func (c *tablesCommand) Run(a *app) error {
	if err := a.connect(); err != nil {
		return err
	}
	var rows []sourceRow
	for _, name := range a.connectionNames() {
		sources, err := a.connections[name].Sources(a.ctx)
		if err != nil {
			if isLocal(a.connections[name]) || a.ctx.Err() != nil {
				return err
			}
			// A server that is down should not hide the tables of the other connections.
			a.showNotes([]string{"the sources of " + name + " are left out: " + err.Error()})
		}
		for _, s := range sources {
			rows = append(rows, sourceRow{name + "." + s.Name, s.Format, strings.Join(s.Key, ","), s.Site, strings.Join(s.Effects, ",")})
		}
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}
