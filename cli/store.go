package cli

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// tableFlags go with a command that changes a table.
type tableFlags struct {
	Table string   `arg:"" help:"A table, such as orders or dest.public.orders, or a path under the root."`
	Key   []string `placeholder:"A,B" help:"The key of a TABLE path, or of a table that is created."`
	sourceFlags
	approvalFlags
}

type fromFlag struct {
	From string `required:"" placeholder:"SOURCE" help:"Where the rows come from: a table, a path or a URL."`
}

// A builder makes an effect on a table, which was at a version before rows were read.
type builder func(table string, rows *connector.Reader, version string) effects.Effect

// transfer carries out the effect that build makes of the rows of a source, on
// the table that find gives.
func (f *tableFlags) transfer(a *app, arg string, find func(arg string, key []string) (source, error), build builder) error {
	from, err := a.source(arg, f.sourceFlags) // First, or the name of a TABLE path would hide the same path.
	if err != nil {
		return err
	}
	to, err := find(f.Table, f.Key)
	if err != nil {
		return err
	}
	found := a.describe(to)
	nested := effects.KeepsStructs(a.ctx, to.conn, build(to.name, nil, ""))
	rows, err := a.read(from, connector.Scan{Native: true, Nested: nested})
	if err != nil {
		return err
	}
	defer rows.Release()
	return a.carryOut(to.conn, f.approvalFlags, rows.Notes, build(to.name, rows, found.Origin.Version))
}

// describe returns nothing of a table that cannot be read. Whether that matters is
// for its effect to say.
func (a *app) describe(table source) connector.Description {
	run, err := a.begin(table.conn)
	if err != nil {
		return connector.Description{}
	}
	defer run.Close()
	found, _ := run.Describe(a.ctx, connector.Scan{Source: table.name, Native: true})
	return found
}

type storeCommand struct {
	tableFlags
	fromFlag
}

func (c *storeCommand) Run(a *app) error {
	if connector.IsURL(c.Table) {
		return c.export(a, true)
	}
	return c.transfer(a, c.From, a.destination, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.StoreRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type appendCommand storeCommand

func (c *appendCommand) Run(a *app) error {
	return c.transfer(a, c.From, a.destination, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.AppendRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type upsertCommand storeCommand

func (c *upsertCommand) Run(a *app) error {
	return c.transfer(a, c.From, a.destination, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.UpsertRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type deleteCommand struct {
	tableFlags
	Keys  string  `placeholder:"SOURCE" xor:"rows" required:"" help:"Delete the rows that have the keys of this source."`
	Where *string `placeholder:"EXPR" xor:"rows" required:"" help:"Delete the rows that match, such as \"status = 'void'\"."`
	Purge bool    `help:"Erase the rows from the table's files, and show none in the plan. Ends the history of an Iceberg table."`
}

func (c *deleteCommand) Run(a *app) error {
	if c.Where == nil {
		return c.transfer(a, c.Keys, a.destination, func(table string, keys *connector.Reader, version string) effects.Effect {
			return effects.DeleteRows{Table: table, Keys: keys, Purge: c.Purge, IfVersion: version}
		})
	}
	where, err := whereOf(c.Where)
	if err != nil {
		return err
	}
	to, err := a.destinationWith(c.Table, c.Key, c.Set)
	if err != nil {
		return err
	}
	found := a.describe(to)
	return a.carryOut(to.conn, c.approvalFlags, nil, effects.DeleteRows{Table: to.name, Where: where, Purge: c.Purge, IfVersion: found.Origin.Version})
}
