package cli

import (
	"cmp"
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

	Connection string `json:"connection"` // of the files
	To         string `json:"to"`
	ingest.Load

	name string
	from connector.Connector
	to   effects.Checkpointer
}

func (e *loadEntry) isQuery() bool { return e.Query != "" || e.QueryFile != "" }

// loadFlags describe a load that is not in the configuration.
type loadFlags struct {
	From string   `placeholder:"PATH" and:"load" help:"Load this file, folder, glob or URL, with no entry in the configuration."`
	To   string   `placeholder:"DEST" and:"load" help:"A DuckDB file, a connection, or CONNECTION.TABLE."`
	Set  []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting of that load, such as mode=upsert, key=id or archive_to=done."`
}

// entries returns the load of the flags, or else those of the configuration.
func (c *syncCommand) entries(a *app) (entries []*loadEntry, err error) {
	if err := a.connect(); err != nil {
		return nil, err
	}
	switch {
	case c.From != "" && len(c.Loads) == 0:
		e := &loadEntry{Enabled: true}
		if err := decodePairs(append(c.Set, "path="+c.From, "to="+c.To), e); err != nil {
			return nil, usagef("--set: %w", err)
		}
		e.name = c.From
		return []*loadEntry{e}, e.bind(a, connector.Settings{})
	case c.From != "" || len(c.Set) > 0:
		return nil, usagef("a load of the configuration takes no --from, --to or --set")
	case a.flags.Root != "" || a.unconfined:
		return nil, usagef(`give --from and --to, or a configuration that has "loads"`)
	}
	all, err := connector.LoadEntries(cmp.Or(a.flags.Config, defaultConfig))
	if err == nil && len(all) == 0 {
		return nil, usagef(`the configuration has no "loads"; add one, or give --from and --to`)
	}
	for _, settings := range all {
		e := &loadEntry{Enabled: true, name: settings.Name}
		if err := settings.Decode(e); err != nil {
			return nil, err
		} else if err := e.bind(a, settings); err != nil {
			return nil, fmt.Errorf("loads.%s: %w", e.name, err)
		}
		entries = append(entries, e)
	}
	return entries, err
}

// bind checks an entry and finds its connections, without contacting them.
func (e *loadEntry) bind(a *app, settings connector.Settings) error {
	if e.isQuery() {
		if e.Query != "" && e.QueryFile != "" || e.Connection+e.To != "" || !reflect.ValueOf(e.Load).IsZero() {
			return usagef(`a saved query has "query" or "query_file", and none of the settings of a load of files`)
		}
		e.QueryFile = settings.Path(e.QueryFile)
		return nil
	}
	if e.Name = settings.Name; e.Path == "" || e.To == "" {
		return usagef(`it needs "path" and "to", or else "query"`)
	}
	if err := e.bindTo(a, settings); err != nil {
		return err
	} else if err := e.bindFrom(a); err != nil {
		return err
	}
	return e.Validate()
}

func (e *loadEntry) bindTo(a *app, settings connector.Settings) error {
	name, table, _ := strings.Cut(e.To, ".")
	var ok bool
	switch e.to, ok = a.connections[name].(effects.Checkpointer); {
	case filepath.Ext(e.To) == ".duckdb":
		return e.bindDatabaseFile(a, settings)
	case !ok:
		return usagef("%q is not a .duckdb file, nor the connection of a database or a folder%s", e.To, suggest.Hint(name, a.connectionNames()))
	case table != "" && e.Table != "":
		return usagef(`the table is named twice, in "to" and in "table"`)
	}
	e.Table += table
	return nil
}

func (e *loadEntry) bindDatabaseFile(a *app, settings connector.Settings) (err error) {
	path := settings.Path(e.To)
	// The flag is confined like any other path. A configuration may name any file.
	if home, noHome := a.home(); settings.Name == "" && !a.unconfined && noHome == nil {
		if path, err = databaseUnderRoot(home.Root(), e.To); err != nil {
			return err
		}
	}
	conn, err := duckdb.Open(duckdb.Config{Path: path})
	if err == nil {
		e.to, a.opened = conn, append(a.opened, conn)
	}
	return err
}

func (e *loadEntry) bindFrom(a *app) (err error) {
	switch {
	case e.Connection != "":
		if e.from = a.connections[e.Connection]; e.from == nil {
			return usagef("there is no connection %q%s", e.Connection, suggest.Hint(e.Connection, a.connectionNames()))
		}
	case a.unconfined && !connector.IsURL(e.Path):
		return e.bindAnywhere(a)
	default:
		e.from, e.Path, err = a.owner(e.Path)
	}
	return err
}

// bindAnywhere lets files that are only read lie outside the current folder.
func (e *loadEntry) bindAnywhere(a *app) error {
	conn, path, err := a.locate(e.Path)
	if err != nil {
		return err
	}
	if home, _ := a.home(); conn != home {
		if e.ArchiveTo != "" {
			return usagef("files are archived within a root: give --root, and paths below it")
		}
		if conn, err = a.openFolder(conn.Root(), "/"); err != nil {
			return err
		}
		folder, rest := splitReal(e.Path)
		path = strings.TrimPrefix(filepath.Join(folder, rest), "/")
	}
	e.from, e.Path = conn, path
	return nil
}
