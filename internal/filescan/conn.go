// Package filescan reads files as tables and listings, wherever they lie. It is
// what the local connector and those of buckets and servers have in common.
//
// A [Run] (run.go) finds the [Place] of a path, which pins what is there and has it
// opened as one file (file.go), a folder (folder.go, members.go) or an Iceberg table
// (iceberg.go). The place of a [connector.Remote] is here (remote*.go), and [New]
// makes a connector of it.
package filescan

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// Site is where all the work on files runs.
const Site = "host:local"

// A Conn is the read-only connector of a [connector.Remote]. Its paths are relative
// to the Remote's root, or URLs within it.
type Conn struct {
	store connector.Remote
	runs  Runs
}

var _ connector.Connector = (*Conn)(nil)

// New returns the connector of store, under the name that content references give
// it. It makes no request.
func New(name string, store connector.Remote) *Conn {
	return &Conn{store, Runs{Name: name, Remotes: []connector.Remote{store}}}
}

// Sources lists contents and files, with no effects.
func (c *Conn) Sources(context.Context) ([]connector.Source, error) {
	return []connector.Source{{Name: connector.Contents, Site: Site}, {Name: connector.Files, Site: Site}}, nil
}

// Begin starts a Run, and makes no request: a bucket may be too large to list, so
// each glob is pinned at its first use.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (_ connector.Run, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, name := range opts.Sources {
		if !IsListing(name) {
			return nil, noSource(name)
		}
	}
	home := remoteHome{&remote{store: c.store}}
	if home.run, err = c.runs.Begin(opts, home); err != nil {
		return nil, err
	}
	return home.run, nil
}

// Close ends the Runs that are still open. It leaves the Remote as it is.
func (c *Conn) Close() error {
	c.runs.Close()
	return nil
}

// A remoteHome has no declared tables.
type remoteHome struct{ *remote }

func (remoteHome) Declared(_ context.Context, name string) (Table, error) {
	return Table{}, noSource(name)
}

func noSource(name string) error {
	hint := cmp.Or(suggest.Hint(name, []string{connector.Files, connector.Contents}), "; the sources are files and contents, and a table is named by its path")
	return connector.Errorf(connector.ErrNotFound, "no source %q exists%s", name, hint)
}
