package cli

import (
	"os"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/query"
)

type queryCommand struct {
	SQL     string   `arg:"" optional:"" name:"sql" help:"The program, in DuckDB's SQL or in pipe syntax."`
	File    string   `short:"f" placeholder:"FILE" help:"Read the program from a file."`
	Param   []string `placeholder:"NAME=VALUE" sep:"none" help:"The value of @NAME and {{ NAME }}."`
	Explain bool     `xor:"approval" help:"Check the program, show the columns and filters that reach each scan, and stop."`
	Stats   bool     `help:"End standard error with the work of all scans, as one line of JSON."`
	Memory  int64    `placeholder:"BYTES" help:"What DuckDB may hold before it spills to a temporary folder."`
	formatFlag
	approvalFlags

	saved string // its name, if it is an entry of "loads"
}

func (c *queryCommand) Run(a *app) error {
	text, err := c.text()
	if err != nil {
		return err
	}
	opts, err := c.options(a)
	if err != nil {
		return err
	}
	program, err := query.Prepare(a.ctx, text, opts)
	if err != nil {
		return err
	}
	defer program.Close()
	a.reading = append(a.reading, program)
	switch {
	case c.Explain:
		return a.show(program.Explain())
	case program.Target() != "":
		err = c.change(a, program)
	case c.Plan != "" || c.DryRun:
		return usagef("--plan and --dry-run are for a program that ends in an effect")
	default:
		err = c.print(a, program)
	}
	if err != nil || !c.Stats {
		return err
	}
	return a.showStats(program.Stats())
}

func (c *queryCommand) text() (string, error) {
	if (c.SQL == "") == (c.File == "") {
		return "", usagef("give a program, or -f FILE")
	}
	if c.File == "" {
		return c.SQL, nil
	}
	text, err := os.ReadFile(c.File)
	return string(text), err
}

func (c *queryCommand) options(a *app) (opts query.Options, err error) {
	opts = query.Options{Params: query.Params{}, MemoryLimit: c.Memory}
	for _, pair := range c.Param {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || opts.Params[name] != nil {
			return opts, usagef("--param takes each name once, as NAME=VALUE, not %q", pair)
		}
		opts.Params[name] = value
	}
	if opts.Run, err = a.runOptions(); err != nil {
		return opts, err
	}
	err = a.connect()
	if opts.Connections = a.connections; a.unconfined {
		opts.Locate = func(path string) (connector.Connector, string, error) { return a.locate(path) }
	}
	return opts, err
}

func (c *queryCommand) print(a *app, program *query.Program) error {
	rows, err := program.Rows(a.ctx)
	if err == nil {
		err = a.printRows(rows, c.formatFlag)
	}
	a.notes(program.Notes())
	return err
}

func (c *queryCommand) change(a *app, program *query.Program) error {
	if to, ok := a.connections[program.Target()].(effects.Checkpointer); ok && c.saved != "" {
		claim, err := to.Claim(a.ctx, "query "+c.saved)
		if err != nil {
			return err
		}
		defer claim.Close()
	}
	items, err := program.Effects(a.ctx)
	if err != nil {
		return err
	}
	if len(items) == 0 && c.Plan == "" { // An older plan must not stay in the file.
		a.sayf("The program has no rows, so there is nothing to do.")
		return nil
	}
	return a.carryOut(a.connections[program.Target()], c.approvalFlags, program.Notes, items...)
}
