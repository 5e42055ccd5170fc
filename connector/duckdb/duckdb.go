// Package duckdb is the connector "duckdb": the tables and views of a database file,
// on an embedded DuckDB that loads no extension and reaches no other file. It needs cgo.
//
// A Run is one snapshot of all tables, and each item of a plan is one transaction.
// docs/databases.md has the types, and what counts as a conflict.
package duckdb

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/outbox"
)

// A Config is the entry of a connection in berth.json.
type Config struct {
	Name string `json:"-"` // of the connection; by default "duckdb"

	// Path is the database file, which the first effect that is applied creates.
	Path string `json:"path"`

	// Plans is the folder in which effects are staged: by default .berth, beside the file.
	Plans string `json:"plans,omitempty"`

	Tables map[string]Table `json:"tables,omitempty"`
}

// A Table declares the key of a table, and lets a store, an append or an upsert create it.
type Table = database.Declaration

// A Conn is a [connector.Connector] and an effects.Checkpointer.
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

// Open checks cfg, and neither opens nor creates the file.
func Open(cfg Config) (*Conn, error) {
	path, err := filepath.Abs(cfg.Path) // DuckDB takes some relative ones for services.
	if cfg.Path == "" || err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, `a duckdb connection needs the "path" of its file`)
	}
	return database.New(database.Options{
		Connection: cfg.Name, Format: "duckdb", DatabaseID: "duckdb:" + path, Site: "host:local", Tables: cfg.Tables, Structs: true,
		Plans:   cmp.Or(cfg.Plans, outbox.DefaultDir(connector.Settings{Dir: filepath.Dir(path)})),
		Connect: file(path).connect, Claim: file(path).claim, CachedCheckpoint: file(path).recall,
	}), nil
}
