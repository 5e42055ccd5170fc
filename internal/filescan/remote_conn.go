package filescan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/suggest"
)

// Site is the [connector.Source.Site] of every source of files. They are decoded on this host,
// wherever they are stored.
const Site = "host:local"

// A Conn is a read-only connector for a [connector.Remote]. Its paths are either relative to the
// Remote's root, or URLs within that root.
type Conn struct {
	store  connector.Remote
	tables map[string]TableConfig
	runs   RunGroup
}

var _ connector.Connector = (*Conn)(nil)

// New returns a connector for store, without making any request. name is the connection's name
// in origins and content references.
func New(name string, store connector.Remote) *Conn {
	return &Conn{store: store, runs: RunGroup{Name: name, Remotes: []connector.Remote{store}}}
}

// NewWithTables is [New] for a connection that declares tables. The caller must not change the map afterwards.
func NewWithTables(name string, store connector.Remote, tables map[string]TableConfig) (*Conn, error) {
	for _, tableName := range slices.Sorted(maps.Keys(tables)) {
		if err := CheckDeclaration(tableName, tables[tableName]); err != nil {
			return nil, err
		}
	}
	conn := New(name, store)
	conn.tables = tables
	return conn, nil
}

// CheckDeclaration checks the name and the settings of a table that a user declares.
func CheckDeclaration(name string, table TableConfig) error {
	if name == "" || IsListing(name) || !utf8.ValidString(name) {
		return connector.Errorf(connector.ErrInvalid, "a table cannot be named %q", name)
	}
	if err := cmp.Or(table.Validate(), table.CheckOptions()); err != nil {
		return fmt.Errorf("table %q: %w", name, err)
	}
	return nil
}

// Sources returns the declared tables, and the two built-in sources "contents" and "files". None can be written to.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) {
	sources := []connector.Source{{Name: connector.Contents, Site: Site}, {Name: connector.Files, Site: Site}}
	if len(c.tables) == 0 {
		return sources, nil
	}
	root, err := c.begin(ctx, connector.RunOptions{})
	if err != nil {
		return nil, err
	}
	defer root.run.Close()
	for name, table := range c.tables {
		if table.Format == "" && FormatOf(table.Path) == "" {
			table.Format, _ = root.detectTableFormat(ctx, table.Path)
		}
		format, _ := table.FileFormat() // A table of unknown format is listed, and fails when it is read.
		sources = append(sources, connector.Source{
			Name: name, Format: format.Name, Key: slices.Clone(table.Key), Site: Site, HasSnapshots: format.TableFormat != nil,
		})
	}
	slices.SortFunc(sources, func(a, b connector.Source) int { return cmp.Compare(a.Name, b.Name) })
	return sources, context.Cause(ctx)
}

// Begin starts a run, and pins the tables that opts names. A bucket may be too large to list, so each other
// glob is pinned when it is first used.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	root, err := c.begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	names := opts.Sources
	if names == nil {
		names = slices.Sorted(maps.Keys(c.tables))
	}
	if err := root.pinTables(ctx, names); err != nil {
		root.run.Close()
		return nil, err
	}
	return root.run, nil
}

// begin starts a run that has pinned nothing, and returns its storage.
func (c *Conn) begin(ctx context.Context, opts connector.RunOptions) (root remoteRoot, err error) {
	if ctx.Err() != nil {
		return root, context.Cause(ctx)
	}
	root = remoteRoot{remoteStorage: &remoteStorage{store: c.store}, tables: c.tables}
	root.run, err = c.runs.Begin(opts, root)
	return root, err
}

// Snapshots lists the snapshots of a declared table, oldest first.
func (c *Conn) Snapshots(ctx context.Context, name string) ([]formats.Snapshot, error) {
	root, err := c.begin(ctx, connector.RunOptions{})
	if err != nil {
		return nil, err
	}
	defer root.run.Close()
	table, err := root.DeclaredTable(ctx, name)
	if err != nil {
		return nil, err
	}
	pin, err := root.pinTable(ctx, table)
	if err != nil {
		return nil, err
	}
	if pin.snapshot == nil {
		return nil, NoSnapshotsError(table.Path)
	}
	return pin.snapshot.Snapshots(), nil
}

// Close closes the runs that are still open. It does not close the Remote.
func (c *Conn) Close() error {
	c.runs.Close()
	return nil
}

// A remoteRoot is the [RootStorage] of a [Conn].
type remoteRoot struct {
	*remoteStorage
	tables map[string]TableConfig
}

func (r remoteRoot) DeclaredTable(_ context.Context, name string) (TableConfig, error) {
	if table, ok := r.tables[name]; ok {
		return table, nil
	}
	hint := suggest.Hint(name, append(slices.Sorted(maps.Keys(r.tables)), connector.Files, connector.Contents))
	if hint == "" && len(r.tables) == 0 {
		hint = "; the sources are files and contents, and a table is named by its path"
	}
	return TableConfig{}, connector.Errorf(connector.ErrNotFound, "no source %q exists%s", name, hint)
}

// pinTables pins the declared tables among some sources.
func (r remoteRoot) pinTables(ctx context.Context, sources []string) (err error) {
	ctx, finish, err := r.run.StartTask(ctx)
	if err != nil {
		return err
	}
	defer finish()
	defer fault.Recover(connector.ErrInvalid, &err)
	for _, name := range sources {
		if IsListing(name) {
			continue
		}
		table, err := r.DeclaredTable(ctx, name)
		if err != nil {
			return err
		}
		_, _ = r.pinTable(ctx, table) // An error is reported when the table is read.
	}
	return context.Cause(ctx)
}
