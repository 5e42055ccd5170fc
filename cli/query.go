package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

type queryCommand struct {
	SQL       string   `arg:"" optional:"" name:"sql" help:"A query in DuckDB's SQL or in pipe syntax, or statements that change data."`
	File      string   `short:"f" placeholder:"FILE" help:"Read the query from this file."`
	Param     []string `placeholder:"NAME=VALUE" sep:"none" help:"The value of the parameter @NAME or {{ NAME }}. Repeat it for more parameters."`
	Explain   bool     `xor:"approval" help:"Check the query without running it, and show the columns and filters that are pushed down to each scan."`
	Stats     bool     `help:"Print the rows, bytes and files read as one line of JSON, at the end of standard error."`
	SkipEmpty bool     `help:"Do nothing, and succeed, if a glob that the program reads matches no files, as in an empty inbox."`
	Memory    int64    `placeholder:"BYTES" help:"How many bytes DuckDB may hold before it spills to a temporary folder."`
	formatFlag
	approvalFlags

	savedName string // set if the query is an entry of "loads" in the configuration
}

func (c *queryCommand) Run(a *app) error {
	if c.SkipEmpty && c.Plan != "" {
		return usagef("--skip-empty cannot go with --plan, since an older plan would stay in the file; use --later")
	}
	text, err := c.text()
	if err != nil {
		return err
	}
	opts, err := c.options(a)
	if err != nil {
		return err
	}
	program, err := query.Prepare(a.ctx, text, opts)
	if noFiles, ok := errors.AsType[*query.NoFilesError](err); ok && c.SkipEmpty {
		a.messagef("%s has no files, so there is nothing to do.", noFiles.Path)
		return nil
	}
	if err != nil {
		return err
	}
	defer program.Close()
	a.runs.track(program)
	switch {
	case c.Explain:
		return a.print(program.Explain())
	case program.Target() != "":
		err = c.applyEffect(a, program)
	case c.keepsPlan() || c.DryRun:
		return usagef("--later, --plan and --dry-run are for a query that changes data, and this one only reads")
	default:
		err = c.printResult(a, program)
	}
	if err != nil || !c.Stats {
		return err
	}
	return a.showStats(program.Stats())
}

func (c *queryCommand) text() (string, error) {
	if (c.SQL == "") == (c.File == "") {
		return "", usagef("give the query either as an argument or with -f FILE")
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
	if opts.Run, err = a.runs.options(); err != nil {
		return opts, err
	}
	err = a.connect()
	opts.Connections, opts.Declare = a.connections, a.declareForSQL
	if a.unconfined {
		opts.Locate = func(path string) (connector.Connector, string, error) { return a.locateForRead(path) }
	}
	return opts, err
}

// declareForSQL declares a path under the root as a table for a statement to change. Its name is the path.
func (w *workspace) declareForSQL(path string) (connection, table string, _ error) {
	if connector.IsURL(path) {
		return "", "", usagef("the rows at a URL cannot be changed in place; write another object with SERIALIZE and EFFECT STORE")
	}
	if !filepath.IsLocal(strings.TrimPrefix(path, connector.LocalScheme)) {
		return "", "", connector.Errorf(connector.ErrOutsideRoot, "%s is not a path under the root, and only those can be changed; pass its folder as --root", path)
	}
	conn, err := w.defaultFolder()
	if err != nil {
		return "", "", err
	}
	names := w.folderNames()
	connection = names[slices.IndexFunc(names, func(name string) bool { return w.connections[name] == conn })]
	if err := conn.Declare(path, local.Table{Path: path}); err != nil && !errors.Is(err, connector.ErrExists) {
		return "", "", err
	}
	return connection, path, nil
}

func (c *queryCommand) printResult(a *app, program *query.Program) error {
	rows, err := program.Rows(a.ctx)
	if err == nil {
		err = a.printRows(rows, c.formatFlag)
	}
	a.showNotes(program.Notes())
	return err
}

func (c *queryCommand) applyEffect(a *app, program *query.Program) error {
	target := a.connections[program.Target()]
	if checkpointer, ok := target.(effects.Checkpointer); ok && c.savedName != "" {
		// The claim keeps two processes from running the same saved query at once.
		claim, err := checkpointer.Claim(a.ctx, "query "+c.savedName)
		if err != nil {
			return err
		}
		defer claim.Close()
	}
	items, err := program.Effects(a.ctx)
	if err != nil {
		return err
	}
	if len(items) == 0 && c.Plan == "" { // With --plan, carry on, so that an older plan does not stay in the file.
		a.messagef("The program changes nothing, so there is nothing to do.")
		return nil
	}
	return a.previewAndApply(target, c.approvalFlags, program.Notes, items...)
}
