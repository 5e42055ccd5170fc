// Package mysql is the connector "mysql": the tables and views of a MySQL or MariaDB server.
//
// A Run is one snapshot of all tables, and each item of a plan is one transaction.
// docs/databases.md has the types, and what counts as a conflict.
package mysql

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A Config is the entry of a connection in berth.json.
type Config struct {
	Name string `json:"-"` // of the connection; by default "mysql"

	Host     string           `json:"host"`           // or the path of a socket
	Port     int              `json:"port,omitempty"` // by default 3306
	Database string           `json:"database"`       // the default schema
	User     string           `json:"user"`
	Password connector.Secret `json:"password,omitzero"`

	// TLS is "verify", "verify_ca", "unverified" or "off". By default it is off on loopback
	// and on a socket, and otherwise verifies the host against CA or the system's roots.
	// "verify_ca" takes any certificate that CA has signed, whichever host it names.
	TLS string `json:"tls,omitempty"`
	CA  string `json:"ca,omitempty"` // a PEM file

	// Plans is the folder in which effects are staged, without which they are
	// refused. In berth.json it is by default .berth, beside that file.
	Plans string `json:"plans,omitempty"`

	Tables map[string]Table `json:"tables,omitempty"`
}

// A Table declares the key of a table, and lets a store, an append or an upsert create it.
type Table = database.Declaration

// A Conn is a [connector.Connector] and an effects.Checkpointer.
type Conn = database.Conn

func init() {
	database.RegisterServer("mysql", func(s database.Server) (*Conn, error) { return Open(Config(s)) })
}

// Open checks cfg. It neither connects nor fetches the password.
func Open(cfg Config) (*Conn, error) { return database.Server(cfg).Open("mysql", 3306, dial) }
