package cli

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

// A source is what a SOURCE or TABLE argument stands for.
type source struct {
	conn connector.Connector
	name string
}

// sourceFlags go with a SOURCE.
type sourceFlags struct {
	Set []string `placeholder:"KEY=VALUE" sep:"none" help:"A table option for a SOURCE path, such as separator=';', sheet=Orders or columns.id=int64."`

	showsKey bool // the command prints the option key, which otherwise does nothing for a source
}

// source finds a declared source, or declares a path for reading.
func (a *app) source(arg string, flags sourceFlags) (source, error) {
	table, err := tableAt(arg, flags.Set)
	if err != nil {
		return source{}, usagef("--set: %w", err)
	}
	found, err := a.declared(arg, table)
	switch {
	case err != nil:
		return source{}, err
	case found.conn == nil:
		return a.declareSource(table, flags)
	case len(flags.Set) > 0:
		return source{}, usagef("--set is for a path; %s takes its options from the configuration", arg)
	}
	return found, nil
}

func (a *app) declareSource(table local.Table, flags sourceFlags) (source, error) {
	name := "from " + table.Path // The same path can be the destination, with other options.
	if table.Format == "" && !a.isIceberg(table.Path) {
		table.Format = local.FormatOf(table.Path) // The target of a link may be named otherwise.
	}
	conn, path, err := a.locate(table.Path)
	if err != nil {
		return source{}, err
	}
	table.Path, a.sourcePath = path, path
	if err := conn.Declare(name, table); err != nil {
		return source{}, err
	}
	set := slices.DeleteFunc(slices.Clone(flags.Set), func(pair string) bool { return flags.showsKey && strings.HasPrefix(pair, "key=") })
	return source{conn, name}, a.checkSourceOptions(source{conn, name}, table, set)
}

// destination finds a declared table, or declares a path under the root.
func (a *app) destination(arg string, key []string) (source, error) {
	return a.destinationWith(arg, key, nil)
}

// destinationWith also gives a path the options in set.
func (a *app) destinationWith(arg string, key, set []string) (source, error) {
	table, err := tableAt(arg, set)
	if err != nil {
		return source{}, usagef("--set: %w", err)
	}
	if key != nil {
		table.Key = key
	}
	found, err := a.declared(arg, table)
	switch {
	case err != nil:
		return source{}, err
	case found.name == connector.Files || found.name == connector.Contents:
		return source{}, usagef("%s lists files, and is not a table that takes rows", arg)
	case found.conn != nil && key != nil:
		return source{}, usagef("--key is for a path; %s takes its key from the configuration", arg)
	case found.conn != nil && set != nil:
		return source{}, usagef("--set is for a path; %s takes its options from the configuration", arg)
	case found.conn != nil:
		return found, nil
	}
	if connector.IsURL(arg) {
		return source{}, usagef("the rows at a URL can be replaced, with store, but not changed; store the changed rows, or write another object")
	}
	conn, err := a.home()
	if err != nil {
		return source{}, err
	}
	return source{conn, arg}, conn.Declare(arg, table)
}

// read starts a scan of s.
func (a *app) read(s source, scan connector.Scan) (*connector.Reader, error) {
	run, err := a.begin(s.conn)
	if err != nil {
		return nil, err
	}
	scan.Source = s.name
	rows, err := run.Read(a.ctx, scan)
	conn, isLocal := s.conn.(*local.Conn)
	if err != nil || !scan.Native || !isLocal {
		return rows, err
	}
	table, _ := conn.Table(s.name) // A listing has no declaration.
	return withDeclaredTypes(rows, table.Columns)
}
