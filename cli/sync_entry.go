package cli

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A loadEntry is one of the "loads" of berth.json: a load of files, or a saved query.
type loadEntry struct {
	Description string   `json:"description"`
	Enabled     bool     `json:"enabled"`
	Schedule    string   `json:"schedule"`
	After       []string `json:"after"`

	Query     string `json:"query"`
	QueryFile string `json:"query_file"`

	Connection string `json:"connection"` // the connection that has the files
	To         string `json:"to"`
	ingest.Load

	name string

	// These are set by resolve.
	source      connector.Connector
	destination effects.Checkpointer
}

func (e *loadEntry) isQuery() bool { return e.Query != "" || e.QueryFile != "" }

// loadFlags describe a load that is not in the configuration.
type loadFlags struct {
	From string   `placeholder:"PATH" and:"load" help:"Load this file, folder, glob or URL, without an entry in the configuration. Needs --to."`
	To   string   `placeholder:"DEST" and:"load" help:"Where to load --from: a DuckDB file, a connection, or CONNECTION.TABLE."`
	Set  []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting for the load of --from, such as mode=upsert, key=id or archive_to=done. Repeat it for more settings."`
}

// entries returns the load that --from and --to describe, or else all loads of the configuration.
func (c *syncCommand) entries(a *app) (entries []*loadEntry, err error) {
	if err := a.connect(); err != nil {
		return nil, err
	}
	switch {
	case c.From != "" && len(c.Loads) == 0:
		e := &loadEntry{Enabled: true}
		if err := decodeKeyValues(append(c.Set, "path="+c.From, "to="+c.To), e); err != nil {
			return nil, usagef("--set: %w", err)
		}
		e.name = c.From
		return []*loadEntry{e}, e.resolve(a, connector.Settings{})
	case c.From != "" || len(c.Set) > 0:
		return nil, usagef("--from, --to and --set describe a load of their own, and cannot be used with a load from the configuration")
	case !a.usesConfig():
		return nil, usagef(`give --from and --to, or a configuration that has "loads"`)
	}
	all, err := connector.LoadEntries(a.configPath())
	if err == nil && len(all) == 0 {
		return nil, usagef(`the configuration has no "loads"; add one, or give --from and --to`)
	}
	for _, settings := range all {
		e := &loadEntry{Enabled: true, name: settings.Name}
		if err := settings.Decode(e); err != nil {
			return nil, err
		}
		if err := e.resolve(a, settings); err != nil {
			return nil, fmt.Errorf("loads.%s: %w", e.name, err)
		}
		entries = append(entries, e)
	}
	return entries, err
}

// resolve checks an entry and finds its connections, without contacting them. The settings are
// its entry in the configuration, or the zero value for the load of --from and --to.
func (e *loadEntry) resolve(a *app, settings connector.Settings) error {
	if e.isQuery() {
		hasFileSettings := e.Connection != "" || e.To != "" || !reflect.ValueOf(e.Load).IsZero()
		if e.Query != "" && e.QueryFile != "" || hasFileSettings {
			return usagef(`a saved query takes either "query" or "query_file", and none of the settings for loading files`)
		}
		e.QueryFile = settings.Path(e.QueryFile)
		return nil
	}
	e.Name = settings.Name
	if e.Path == "" || e.To == "" {
		return usagef(`a load needs "path" and "to", or else "query"`)
	}
	if err := e.resolveDestination(a, settings); err != nil {
		return err
	}
	if err := e.resolveSource(a); err != nil {
		return err
	}
	return e.Validate()
}

func (e *loadEntry) resolveDestination(a *app, settings connector.Settings) error {
	name, table, _ := strings.Cut(e.To, ".")
	destination, ok := a.connections[name].(effects.Checkpointer)
	switch {
	case filepath.Ext(e.To) == ".duckdb":
		return e.openDatabaseFile(a, settings)
	case !ok:
		return usagef("%q is not a .duckdb file, nor the connection of a database or a folder%s", e.To, suggest.Hint(name, a.connectionNames()))
	case table != "" && e.Table != "":
		return usagef(`the table is named twice, in "to" and in "table"`)
	}
	e.destination = destination
	if table != "" {
		e.Table = table
	}
	return nil
}

// openDatabaseFile opens a DuckDB file that no configured connection names.
func (e *loadEntry) openDatabaseFile(a *app, settings connector.Settings) (err error) {
	path := settings.Path(e.To)
	// The value of --to must stay under the root, like any other path. A configuration may name any file.
	isFromFlag := settings.Name == ""
	if defaultFolder, folderErr := a.defaultFolder(); folderErr == nil && isFromFlag && !a.unconfined {
		if path, err = databaseUnderRoot(defaultFolder.Root(), e.To); err != nil {
			return err
		}
	}
	conn, err := duckdb.Open(duckdb.Config{Path: path})
	if err != nil {
		return err
	}
	a.closeLater(conn)
	e.destination = conn
	return nil
}

func (e *loadEntry) resolveSource(a *app) (err error) {
	switch {
	case e.Connection != "":
		if e.source = a.connections[e.Connection]; e.source == nil {
			return usagef("there is no connection %q%s", e.Connection, suggest.Hint(e.Connection, a.connectionNames()))
		}
	case a.unconfined && !connector.IsURL(e.Path):
		return e.resolveUnconfinedSource(a)
	default:
		e.source, e.Path, err = a.locateForWrite(e.Path)
	}
	return err
}

// resolveUnconfinedSource finds files that may lie outside the current folder. Such files can be
// loaded, but not archived.
func (e *loadEntry) resolveUnconfinedSource(a *app) error {
	conn, path, err := a.locateForRead(e.Path)
	if err != nil {
		return err
	}
	if defaultFolder, _ := a.defaultFolder(); conn != defaultFolder {
		if e.ArchiveTo != "" {
			return usagef("files can be archived only within a root; give --root, and paths below it")
		}
		// A load remembers its files by path. With / as the root, those paths are absolute.
		if conn, err = a.openFolder(conn.Root(), "/"); err != nil {
			return err
		}
		folder, rest := splitAtRealFolder(e.Path)
		path = strings.TrimPrefix(filepath.Join(folder, rest), "/")
	}
	e.source, e.Path = conn, path
	return nil
}
