package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/local"
)

// A tableRef is a table of a connection. The zero value refers to no table.
type tableRef struct {
	conn connector.Connector
	name string
}

func (r tableRef) isFound() bool { return r.conn != nil }

// sourceFlags go with a command that reads a SOURCE.
type sourceFlags struct {
	Set []string `placeholder:"KEY=VALUE" sep:"none" help:"An option for reading a path or URL, such as separator=';', sheet=Orders or columns.id=int64. Repeat it for more options."`

	// allowsKey is set by a command that prints the option "key". Reading ignores that option, so it is otherwise refused.
	allowsKey bool
}

// A tableResolver turns a SOURCE or TABLE argument into a table. The argument may be the name
// of a table, with or without its connection, or else a path, a glob or a URL. A name always
// wins. A path is declared as a table on its connection, for as long as the command runs.
type tableResolver struct {
	ctx       context.Context
	workspace *workspace
	runs      *runTracker

	// sourcePath is the path of the SOURCE, if it is one. Only a path takes --set.
	sourcePath string
}

// source resolves an argument that names rows to read.
func (r *tableResolver) source(arg string, flags sourceFlags) (tableRef, error) {
	declaration, err := declarationOf(arg, flags.Set)
	if err != nil {
		return tableRef{}, usagef("--set: %w", err)
	}
	named, err := r.findByName(arg, declaration.Format)
	switch {
	case err != nil:
		return tableRef{}, err
	case !named.isFound():
		return r.declareSource(declaration, flags)
	case len(flags.Set) > 0:
		return tableRef{}, errSetOnNamedTable(arg)
	}
	return named, nil
}

func errSetOnNamedTable(name string) error {
	return usagef("--set is for a path; %s takes its options from the configuration", name)
}

// declareSource declares a path as a table to read.
func (r *tableResolver) declareSource(declaration local.Table, flags sourceFlags) (tableRef, error) {
	name := "from " + declaration.Path // The same path may also be declared as the destination, with other options.
	if declaration.Format == "" && !r.hasTableFormat(declaration.Path) {
		// Go by the extension that the user typed. The target of a symbolic link may have another.
		declaration.Format = local.FormatOf(declaration.Path)
	}
	conn, path, err := r.workspace.locateForRead(declaration.Path)
	if err != nil {
		return tableRef{}, err
	}
	declaration.Path, r.sourcePath = path, path
	if err := conn.Declare(name, declaration); err != nil {
		return tableRef{}, err
	}
	table := tableRef{conn, name}
	options := slices.DeleteFunc(slices.Clone(flags.Set), func(option string) bool {
		return flags.allowsKey && strings.HasPrefix(option, "key=")
	})
	return table, checkSourceOptions(declaration, options, func() string {
		// The format of a folder is that of its files. If they cannot be read, the scan reports why.
		if format := cmp.Or(strings.ToLower(declaration.Format), local.FormatOf(path)); format != "" {
			return format
		}
		return r.runs.tryDescribe(table).Format
	})
}

// hasTableFormat reports whether a path is the folder of a table in a table format such as
// Iceberg. The name of such a folder says nothing about its format, even if it ends in .csv.
func (r *tableResolver) hasTableFormat(path string) bool {
	conn, path, err := r.workspace.locateForRead(path)
	if err != nil {
		return false
	}
	format, _ := formats.Lookup(conn.FormatAt(r.ctx, path))
	return format.TableFormat != nil
}

// destination resolves an argument that names a table to change. A path must lie under the
// root. The key and the options, which are KEY=VALUE pairs, may be given only for a path.
func (r *tableResolver) destination(arg string, key, options []string) (tableRef, error) {
	declaration, err := declarationOf(arg, options)
	if err != nil {
		return tableRef{}, usagef("--set: %w", err)
	}
	if key != nil {
		declaration.Key = key
	}
	named, err := r.findByName(arg, declaration.Format)
	switch {
	case err != nil:
		return tableRef{}, err
	case !named.isFound():
		return r.declareDestination(declaration)
	case named.name == connector.Files || named.name == connector.Contents:
		return tableRef{}, usagef("%s is a listing of files, and cannot be changed like a table; use put, rm or mv", arg)
	case key != nil:
		return tableRef{}, usagef("--key is for a path; %s takes its key from the configuration", arg)
	case options != nil:
		return tableRef{}, errSetOnNamedTable(arg)
	}
	return named, nil
}

// declareDestination declares a path under the root as a table to change. Its name is the path.
func (r *tableResolver) declareDestination(declaration local.Table) (tableRef, error) {
	if connector.IsURL(declaration.Path) {
		return tableRef{}, usagef("the rows at a URL can be replaced, but not changed in place; use store with all the new rows, or write another object")
	}
	conn, err := r.workspace.defaultFolder()
	if err != nil {
		return tableRef{}, err
	}
	return tableRef{conn, declaration.Path}, conn.Declare(declaration.Path, declaration)
}

// newTable resolves "name" or "connection.name" for a table that need not exist yet.
func (r *tableResolver) newTable(arg string) (tableRef, error) {
	if err := r.workspace.connect(); err != nil {
		return tableRef{}, err
	}
	existing, err := r.findByName(arg, "")
	if _, isAmbiguous := errors.AsType[exitError](err); isAmbiguous || existing.isFound() {
		return existing, err
	}
	connection, name, _ := strings.Cut(arg, ".")
	if conn := r.workspace.connections[connection]; conn != nil && name != "" {
		return tableRef{conn, name}, nil
	}
	conn, err := r.workspace.defaultFolder()
	return tableRef{conn, arg}, err
}

// findByName finds the table "name" or "connection.name". It returns the zero tableRef if the
// argument should be taken as a path, and fails if it looks like a misspelled name. The format
// is the one that the user has set for the argument, if any.
func (r *tableResolver) findByName(arg, format string) (tableRef, error) {
	if err := r.workspace.connect(); err != nil {
		return tableRef{}, err
	}
	if connector.IsURL(arg) {
		return tableRef{}, nil
	}
	hasFormat := format != "" || local.FormatOf(arg) != ""
	if table, err := r.findOutsideFolders(arg, hasFormat); table.isFound() || err != nil {
		return table, err
	}
	table, knownNames, err := r.findInFolders(arg)
	if table.isFound() || err != nil {
		return table, err
	}
	hint := suggest.Hint(arg, knownNames)
	looksLikeName := hint != "" || !strings.ContainsAny(arg, "./")
	if !hasFormat && looksLikeName && !r.workspace.isFolderOrGlob(arg) {
		return tableRef{}, fmt.Errorf("%q is not a declared table, nor a path with the extension of a known format%s", arg, hint)
	}
	return tableRef{}, nil
}

// findInFolders looks for a table in the connections to local folders. If there is none, it
// returns the names that it has seen.
func (r *tableResolver) findInFolders(arg string) (_ tableRef, knownNames []string, _ error) {
	var match tableRef
	var qualifiedMatches []string
	for _, connection := range r.workspace.folderNames() {
		conn := r.workspace.connections[connection]
		sources, err := conn.Sources(r.ctx)
		if err != nil {
			return tableRef{}, nil, err
		}
		for _, source := range sources {
			qualified := connection + "." + source.Name
			switch arg {
			case qualified:
				return tableRef{conn, source.Name}, nil, nil
			case source.Name:
				match = tableRef{conn, source.Name}
				qualifiedMatches = append(qualifiedMatches, qualified)
			}
			knownNames = append(knownNames, source.Name, qualified)
		}
	}
	if len(qualifiedMatches) > 1 {
		return tableRef{}, nil, usagef("%s could be %s; give one of those names", arg, strings.Join(qualifiedMatches, " or "))
	}
	return match, knownNames, nil
}

// findOutsideFolders looks for a table of a database, or of any other connection that is not a
// local folder. It contacts a connection only if the argument names it and might also be a
// file. Otherwise it leaves it to that connection to report a table that does not exist.
func (r *tableResolver) findOutsideFolders(arg string, hasFormat bool) (tableRef, error) {
	connections := r.workspace.connections
	connection, name, _ := strings.Cut(arg, ".")
	if connections[connection] == nil && len(connections) == 1 && !globs.HasWildcard(arg) {
		connection, name = r.workspace.connectionNames()[0], arg
	}
	conn := connections[connection]
	if conn == nil || isLocal(conn) || name == "" || strings.Contains(arg, "/") {
		return tableRef{}, nil
	}
	if hasFormat { // dest.csv is a file, unless the connection dest has a table named csv.
		sources, err := conn.Sources(r.ctx)
		if !slices.ContainsFunc(sources, func(source connector.Source) bool { return source.Name == name }) {
			return tableRef{}, err
		}
	}
	return tableRef{conn, name}, nil
}
