// Package local is the connector for a folder on this machine. It reads CSV,
// Parquet, JSON, Excel and Iceberg as typed tables, lists and opens files, and
// changes them through effects. It needs no cgo.
//
// [Open] takes a [Config]: the root, outside which no path leads, and each [Table]
// that has a name. Importing the package also registers it as "local" for
// [connector.Load].
//
// To read, [Conn.Begin] a Run, which sees the tables as they were at that moment.
// Reading creates nothing under the root.
//
// To write, [Conn.Preview] some effects, show the plan to whoever approves it, and
// [Conn.Apply] it. Each item happens once or not at all, and only if its files are
// still as Preview saw them. After a crash, [Conn.Reconcile] tells which, from the
// journal in .berth/ under the root.
package local

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local/internal/disk"
)

// A Conn is an open connection to a folder. It is safe for concurrent use.
type Conn struct {
	config Config // with its defaults; see tables for its Tables
	root   string // absolute
	fs     vfs.FS
	disk   *disk.Disk
	runs   *filescan.Runs

	mu     sync.Mutex
	tables map[string]Table
}

var _ connector.Connector = (*Conn)(nil)

// Open opens a connection. The root must exist; nothing under it is touched.
func Open(config Config) (*Conn, error) {
	if config.Root == "" {
		return nil, connector.Errorf(connector.ErrInvalid, `a connection needs a "root"; "." is the folder itself`)
	}
	fsys, err := vfs.Open(config.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, connector.Errorf(connector.ErrNotFound, "the root %s does not exist", config.Root)
	} else if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the root %s is not a folder that can be opened: %v", config.Root, err)
	}
	conn, err := openFS(config, fsys)
	if err != nil {
		fsys.Close()
	}
	return conn, err
}

// OpenSimulated opens a connection on a simulated disk in place of config.Root. It is for
// package localtest, whose disks can crash; a host uses that package. Close closes the disk.
func OpenSimulated(config Config, disk vfs.FS) (*Conn, error) { return openFS(config, disk) }

func openFS(config Config, fsys vfs.FS) (*Conn, error) {
	config.Name = cmp.Or(config.Name, "local")
	config.DefaultFormat = cmp.Or(config.DefaultFormat, "parquet")
	config.Version = cmp.Or(config.Version, "stat")
	config.Writable = slices.Clone(config.Writable)
	if err := config.validate(); err != nil {
		return nil, err
	}
	media, err := filescan.NewMediaTypes(config.MediaTypes)
	if err != nil {
		return nil, err
	}
	root, err := filepath.Abs(config.Root)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		config: config, root: root, fs: fsys, disk: disk.New(fsys, config.Version == "content"),
		runs:   &filescan.Runs{Name: config.Name, Media: media, Remotes: slices.Clone(config.Remotes)},
		tables: map[string]Table{},
	}
	for _, name := range slices.Sorted(maps.Keys(config.Tables)) {
		if err := c.Declare(name, config.Tables[name]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Root returns the folder of the connection.
func (c *Conn) Root() string { return c.config.Root }

// ReadThrough adds to [Config.Remotes]. It must not be called once the connection is in use.
func (c *Conn) ReadThrough(remotes ...connector.Remote) {
	c.runs.Remotes = append(c.runs.Remotes, remotes...)
}

// Remotes returns all that URLs may lead into.
func (c *Conn) Remotes() []connector.Remote { return slices.Clone(c.runs.Remotes) }

// Close ends the Runs that are still open, and lets go of the root.
func (c *Conn) Close() error {
	if !c.runs.Close() {
		return nil
	}
	return c.fs.Close()
}
