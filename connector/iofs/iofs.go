// Package iofs opens any [fs.FS], such as an embed.FS, a zip.Reader or an fstest.MapFS, as a read-only
// connection. It reads what a local connection does: files in every format, folders, globs, Iceberg
// tables and the two listings.
//
// A file system need not have modification times, so the version of a file is a checksum of its content.
// Listing a file therefore reads it, except in a ZIP archive, which stores checksums. For a folder on
// disk, package local is much faster.
//
// Nothing under .berth/ is read. So the tables that effects have created must be declared again, and so
// must the types that effects have stored with text files.
package iofs

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local"
)

// A Config describes a connection. The zero value is ready to use, and reads tables by their paths.
type Config struct {
	// Name is the name of the connection in content references. The default is "fs".
	Name string

	// Tables declares the tables by name.
	Tables map[string]Table
}

// A Table is a file, a folder or a glob in the file system, and how to read it.
type Table = local.Table

// A Conn is an open connection to a file system. It is safe for concurrent use if the file system is.
type Conn struct{ files *filescan.Conn }

var _ connector.Connector = (*Conn)(nil)

// Open opens a connection, and reads nothing yet. The file system must stay usable until the connection is closed.
func Open(fsys fs.FS, config Config) (*Conn, error) {
	if fsys == nil {
		return nil, connector.Errorf(connector.ErrInvalid, "no file system is given")
	}
	name := cmp.Or(config.Name, "fs")
	tables := map[string]filescan.TableConfig{}
	for tableName, table := range config.Tables {
		tables[tableName] = filescan.TableConfig(table)
	}
	files, err := filescan.NewWithTables(name, store{fsys: fsys, name: name}, tables)
	if err != nil {
		return nil, err
	}
	return &Conn{files: files}, nil
}

// Sources lists the declared tables, and the two built-in sources "files" and "contents". None takes effects.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) { return c.files.Sources(ctx) }

// Begin starts a Run, and pins the tables that opts names.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	return c.files.Begin(ctx, opts)
}

// Snapshots lists the snapshots of a declared table, oldest first. It fails with
// [connector.ErrUnsupported] unless the table has a table format, such as Iceberg.
func (c *Conn) Snapshots(ctx context.Context, table string) ([]formats.Snapshot, error) {
	return c.files.Snapshots(ctx, table)
}

// Close ends the Runs that are still open. It does not close the file system.
func (c *Conn) Close() error { return c.files.Close() }
