// Package postgres implements the connector "postgres", which reads and writes the tables and views of a
// PostgreSQL database.
//
// A Run reads all tables from one snapshot, and each item of a plan is applied in one transaction, including
// any change of columns. Rows are loaded with a binary COPY. A session keeps no state between transactions, so
// the connector works behind a pooler such as PgBouncer.
//
// docs/databases.md describes the type mapping, and what counts as a conflict.
package postgres

import (
	"log/slog"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
)

// A Config is the entry of a connection in berth.json.
type Config struct {
	Name string `json:"-"` // the connection's name; "postgres" by default

	Host     string           `json:"host"`           // a host name, an IP address or the directory of a Unix socket
	Port     int              `json:"port,omitempty"` // by default 5432
	Database string           `json:"database"`
	User     string           `json:"user"`
	Password connector.Secret `json:"password,omitzero"`

	// TLS is "verify", "verify_ca", "unverified" or "off". By default it is off on loopback
	// and on a socket, and otherwise verifies the host against CA or the system's roots.
	// "verify_ca" takes any certificate that CA has signed, whichever host it names.
	TLS string `json:"tls,omitempty"`
	CA  string `json:"ca,omitempty"` // a PEM file

	// Plans is the directory in which effects are staged. If it is empty, effects are refused. In berth.json it
	// defaults to .berth, beside that file.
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
	database.RegisterServer("postgres", func(s database.Server) (*Conn, error) { return Open(Config(s)) })
}

// Open validates cfg and returns a connection. It neither connects nor fetches the password.
func Open(cfg Config) (*Conn, error) { return database.Server(cfg).Open("postgres", 5432, dial) }
