package local

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
)

// A Conn is an open connection to a folder. It is safe for concurrent use.
type Conn struct {
	config Config // has its defaults filled in; its Tables have been copied to the catalog

	root    *rootDir
	policy  writePolicy
	journal *journal.Journal
	catalog *catalog
	runner  *runner
}

var _ connector.Connector = (*Conn)(nil)

// Open opens a connection. The root must exist. Open reads and writes nothing under it.
func Open(config Config) (*Conn, error) {
	if config.Root == "" {
		return nil, connector.Errorf(connector.ErrInvalid, `a connection needs a "root"; set it to a folder, such as "."`)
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

// OpenSimulated opens a connection on a simulated disk in place of config.Root. [Conn.Close]
// closes that disk. It exists for package localtest, whose disks can crash. To test your own
// program, use that package.
func OpenSimulated(config Config, disk vfs.FS) (*Conn, error) { return openFS(config, disk) }

func openFS(config Config, fsys vfs.FS) (*Conn, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	mediaTypes, err := filescan.NewMediaTypes(config.MediaTypes)
	if err != nil {
		return nil, err
	}
	root, err := newRootDir(config, fsys)
	if err != nil {
		return nil, err
	}
	c := &Conn{config: config, root: root}
	c.policy = writePolicy{root: root, writable: slices.Clone(config.Writable)}
	c.journal = newJournal(root, c.policy, config)
	c.catalog = &catalog{root: root, journal: c.journal, configured: map[string]Table{}}
	c.runner = &runner{
		root:    root,
		catalog: c.catalog,
		journal: c.journal,
		options: optionStore{fs: fsys, journal: c.journal},
		runs:    &filescan.RunGroup{Name: config.Name, MediaTypes: mediaTypes, Remotes: slices.Clone(config.Remotes)},
	}
	for _, name := range slices.Sorted(maps.Keys(config.Tables)) {
		if err := c.Declare(name, config.Tables[name]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Root returns the folder of the connection, as it was given in [Config.Root].
func (c *Conn) Root() string { return c.config.Root }

// ReadThrough adds to [Config.Remotes]. It must not be called once the connection is in use.
func (c *Conn) ReadThrough(remotes ...connector.Remote) {
	c.runner.runs.Remotes = append(c.runner.runs.Remotes, remotes...)
}

// Remotes returns the buckets and servers that URLs may lead into.
func (c *Conn) Remotes() []connector.Remote { return slices.Clone(c.runner.runs.Remotes) }

// Close ends the Runs that are still open, and closes the root. Later calls do nothing.
func (c *Conn) Close() error {
	if isFirstCall := c.runner.runs.Close(); !isFirstCall {
		return nil
	}
	return c.root.fs.Close()
}

// Begin starts a Run, and pins the sources that opts names. It fails with
// [connector.ErrNotFound] if one of them is not a source. A table at a URL whose server is
// slow to answer is pinned at its first use instead, unless opts names it.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	r, err := c.runner.begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

// Declare adds a table for the life of the connection, as if it were in [Config.Tables].
// It fails with [connector.ErrExists] if the name is taken.
func (c *Conn) Declare(name string, table Table) error { return c.catalog.declare(name, table) }

// Table returns the declaration of a table that is configured or that an effect created.
// It fails with [connector.ErrNotFound] if there is none.
func (c *Conn) Table(name string) (Table, error) {
	ctx := context.Background()
	return c.runner.currentCatalog(ctx).lookup(ctx, name)
}

// Sources lists the configured and created tables, and the two built-in sources "files" and "contents". Each
// has the effects that its format, its key and [Config.Writable] allow. Sources opens no table.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) {
	tables, err := c.runner.currentCatalog(ctx).all(ctx)
	if err != nil {
		return nil, err
	}
	sources := []connector.Source{
		{Name: connector.Files, Site: filescan.Site, Effects: c.policy.fileEffects()},
		{Name: connector.Contents, Site: filescan.Site},
	}
	for name, table := range tables {
		table = c.root.detectFormat(ctx, table)
		format, _ := table.spec().FileFormat() // A table of unknown format is listed, and fails when it is read.
		sources = append(sources, connector.Source{
			Name:         name,
			Format:       format.Name,
			Key:          slices.Clone(table.Key),
			Site:         filescan.Site,
			Effects:      c.policy.tableEffects(table),
			StoreAppends: format.TableFormat != nil,
			HasSnapshots: format.TableFormat != nil,
		})
	}
	slices.SortFunc(sources, func(a, b connector.Source) int { return cmp.Compare(a.Name, b.Name) })
	return sources, nil
}

// FormatAt is [FormatOf] for a path under the root. It also recognises the directory of
// a table in a table format, such as Iceberg.
func (c *Conn) FormatAt(ctx context.Context, path string) string {
	return cmp.Or(c.root.detectFormat(ctx, Table{Path: path}).Format, FormatOf(path))
}

// Snapshots lists the snapshots of a declared table, oldest first. It fails with
// [connector.ErrUnsupported] unless the table has a table format, such as Iceberg.
func (c *Conn) Snapshots(ctx context.Context, name string) ([]formats.Snapshot, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, r *run) ([]formats.Snapshot, error) {
		table, err := c.runner.currentCatalog(ctx).lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		return r.Snapshots(ctx, table.spec())
	})
}
