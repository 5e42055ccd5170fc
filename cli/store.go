package cli

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// tableFlags go with a command that changes a table.
type tableFlags struct {
	Table string   `arg:"" help:"The table to change: a name such as orders or dest.public.orders, or a path under the root."`
	Key   []string `placeholder:"A,B" help:"The key columns, if TABLE is a path or is being created."`
	sourceFlags
	approvalFlags
}

type fromFlag struct {
	From string `required:"" placeholder:"SOURCE" help:"The table, path or URL to take the rows from."`
}

// An effectBuilder returns an effect that changes a table with some rows. The version is the
// one that the table had before the rows were read.
type effectBuilder func(table string, rows *connector.Reader, version string) effects.Effect

// transfer reads the rows of a source, and previews and applies their effect on TABLE.
func (f *tableFlags) transfer(a *app, source string, build effectBuilder) error {
	return f.transferTo(a, source, func() (tableRef, error) { return a.tables.destination(f.Table, f.Key, nil) }, build)
}

// transferTo is like transfer, for the table that resolveTable returns.
func (f *tableFlags) transferTo(a *app, source string, resolveTable func() (tableRef, error), build effectBuilder) error {
	// Resolve the source first. A TABLE path is declared under its own name, and a
	// source with the same path would then be taken for that declared table.
	from, err := a.tables.source(source, f.sourceFlags)
	if err != nil {
		return err
	}
	to, err := resolveTable()
	if err != nil {
		return err
	}
	version := a.runs.tryDescribe(to).Origin.Version
	keepsStructs := effects.KeepsStructs(a.ctx, to.conn, build(to.name, nil, ""))
	rows, err := a.runs.read(from, connector.Scan{Native: true, Nested: keepsStructs})
	if err != nil {
		return err
	}
	defer rows.Release()
	return a.previewAndApply(to.conn, f.approvalFlags, rows.Notes, build(to.name, rows, version))
}

type storeCommand struct {
	tableFlags
	fromFlag
}

func (c *storeCommand) Run(a *app) error {
	if connector.IsURL(c.Table) {
		return c.writeObject(a, true)
	}
	return c.transfer(a, c.From, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.StoreRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type appendCommand storeCommand

func (c *appendCommand) Run(a *app) error {
	return c.transfer(a, c.From, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.AppendRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type upsertCommand storeCommand

func (c *upsertCommand) Run(a *app) error {
	return c.transfer(a, c.From, func(table string, rows *connector.Reader, version string) effects.Effect {
		return effects.UpsertRows{Table: table, Rows: rows, IfVersion: version}
	})
}

type deleteCommand struct {
	tableFlags
	Keys  string  `placeholder:"SOURCE" xor:"rows" required:"" help:"Delete the rows whose keys are in this table, path or URL."`
	Where *string `placeholder:"EXPR" xor:"rows" required:"" help:"Delete the rows that match this filter, such as \"status = 'void'\"."`
	Purge bool    `help:"Erase the rows from the table's files, and do not show them in the plan. An Iceberg table loses all its earlier snapshots."`
}

func (c *deleteCommand) Run(a *app) error {
	if c.Where == nil {
		return c.transfer(a, c.Keys, func(table string, keys *connector.Reader, version string) effects.Effect {
			return effects.DeleteRows{Table: table, Keys: keys, Purge: c.Purge, IfVersion: version}
		})
	}
	where, err := parseWhere(c.Where)
	if err != nil {
		return err
	}
	to, err := a.tables.destination(c.Table, c.Key, c.Set)
	if err != nil {
		return err
	}
	version := a.runs.tryDescribe(to).Origin.Version
	return a.previewAndApply(to.conn, c.approvalFlags, nil, effects.DeleteRows{Table: to.name, Where: where, Purge: c.Purge, IfVersion: version})
}
