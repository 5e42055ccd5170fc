package filescan

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// Site is the [connector.Source.Site] of every source of files. They are decoded on this host,
// wherever they are stored.
const Site = "host:local"

// A Conn is a read-only connector for a [connector.Remote]. Its paths are either relative to the
// Remote's root, or URLs within that root.
type Conn struct {
	store connector.Remote
	runs  RunGroup
}

var _ connector.Connector = (*Conn)(nil)

// New returns a connector for store, without making any request. name is the connection's name
// in origins and content references.
func New(name string, store connector.Remote) *Conn {
	return &Conn{store: store, runs: RunGroup{Name: name, Remotes: []connector.Remote{store}}}
}

// Sources returns the two built-in sources, "contents" and "files". Neither can be written to.
func (c *Conn) Sources(context.Context) ([]connector.Source, error) {
	return []connector.Source{{Name: connector.Contents, Site: Site}, {Name: connector.Files, Site: Site}}, nil
}

// Begin starts a run without making any request. A bucket may be too large to list, so each glob
// is pinned when it is first used.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, name := range opts.Sources {
		if !IsListing(name) {
			return nil, unknownSourceError(name)
		}
	}
	storage := &remoteStorage{store: c.store}
	run, err := c.runs.Begin(opts, remoteRoot{storage})
	if err != nil {
		return nil, err
	}
	storage.run = run
	return run, nil
}

// Close closes the runs that are still open. It does not close the Remote.
func (c *Conn) Close() error {
	c.runs.Close()
	return nil
}

// A remoteRoot is the [RootStorage] of a [Conn]. It has no declared tables.
type remoteRoot struct{ *remoteStorage }

func (remoteRoot) DeclaredTable(_ context.Context, name string) (TableConfig, error) {
	return TableConfig{}, unknownSourceError(name)
}

func unknownSourceError(name string) error {
	hint := cmp.Or(suggest.Hint(name, []string{connector.Files, connector.Contents}), "; the sources are files and contents, and a table is named by its path")
	return connector.Errorf(connector.ErrNotFound, "no source %q exists%s", name, hint)
}
