// Package duckdb implements the connector "duckdb", which reads and writes the tables and views of a DuckDB
// database file. It embeds DuckDB, and so needs cgo. The embedded DuckDB loads no extensions and cannot reach
// any other file.
//
// A Run reads all tables from one snapshot, and each item of a plan is applied in one transaction. Only one
// process can have the file open for writing, so the connector closes the file when it has been idle for half a
// second, and waits for other processes to close it.
//
// docs/databases.md describes the type mapping, and what counts as a conflict.
package duckdb

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// A Config is the entry of a connection in berth.json.
type Config struct {
	Name string `json:"-"` // the connection's name; "duckdb" by default

	// Path is the database file. If it does not exist, the first effect that is applied creates it.
	Path string `json:"path"`

	// Plans is the directory in which effects are staged. By default it is .berth, beside the file.
	Plans string `json:"plans,omitempty"`

	Tables map[string]Table `json:"tables,omitempty"`

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy `json:"log,omitzero"`

	// Logger, unless it is nil, is told of previews and outcomes. It is never given a row's values.
	Logger *slog.Logger `json:"-"`
}

// A Table declares a table's key. A declared table that does not exist is created by the first store, append or
// upsert.
type Table = database.Declaration

// A Conn is a [connector.Connector], an [effects.Checkpointer], an [effects.PlanStore] and an [effects.Differ].
type Conn = database.Conn

func init() {
	connector.Register("duckdb", func(s connector.Settings) (connector.Connector, error) {
		cfg := Config{Name: s.Name}
		if err := s.Decode(&cfg); err != nil {
			return nil, err
		}
		cfg.Path, cfg.Plans = s.Path(cfg.Path), s.Path(cfg.Plans)
		conn, err := Open(cfg)
		if err != nil {
			return nil, fmt.Errorf("connections.%s: %w", s.Name, err)
		}
		return conn, nil
	})
}

// Open validates cfg and returns a connection. It neither opens nor creates the file.
func Open(cfg Config) (*Conn, error) {
	path, err := filepath.Abs(cfg.Path) // DuckDB treats some relative paths, such as md:name, as remote services.
	if cfg.Path == "" || err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, `a duckdb connection needs the "path" of its file`)
	}
	if err := cfg.Log.Validate(); err != nil {
		return nil, err
	}
	return database.New(database.Options{
		Connection: cfg.Name, Format: "duckdb", DatabaseID: "duckdb:" + path, Site: "host:local", Tables: cfg.Tables, Structs: true,
		Plans: cmp.Or(cfg.Plans, outbox.DefaultDir(connector.Settings{Dir: filepath.Dir(path)})),
		Log:   cfg.Log, Logger: cfg.Logger,
		Connect: file(path).connect, Claim: file(path).claim, CachedCheckpoint: file(path).cachedCheckpoint,
	}), nil
}
