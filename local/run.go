package local

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/local/internal/disk"
)

// A run is the connector.Run of a Conn, and what it has pinned on disk.
type run struct {
	*filescan.Run
	conn  *Conn
	store *disk.Store

	tables  filescan.Memo[string, Table]
	pins    filescan.Memo[string, pin]
	folders filescan.Memo[folderKey, folderPin]
}

// Begin pins the sources that opts names, and starts a Run. It fails with
// [connector.ErrNotFound] if one of them is not a source. Unless opts names it, a
// table at a URL whose server is slow to answer is pinned at its first use.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	r, err := c.begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

func (c *Conn) begin(ctx context.Context, opts connector.RunOptions) (_ *run, err error) {
	r := &run{conn: c, store: c.disk.View()}
	if r.Run, err = c.runs.Begin(opts, onDisk{r}); err != nil {
		return nil, err
	}
	names := opts.Sources
	if names == nil {
		names = slices.Sorted(maps.Keys(c.declared()))
	}
	if err := r.pinSources(ctx, names); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *run) pinSources(ctx context.Context, names []string) (err error) {
	ctx, leave, err := r.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	defer fault.Recover(connector.ErrInvalid, &err)
	var remote []filescan.Table
	for _, name := range names {
		if filescan.IsListing(name) {
			for _, err := range r.store.Walk(ctx, "") { // Walking is what pins the folders.
				if err != nil {
					break // It shows when the source is read.
				}
			}
			continue
		}
		table, err := r.table(ctx, name)
		if err != nil {
			return err
		} else if connector.IsURL(table.Path) {
			remote = append(remote, table.entry())
		} else {
			r.pinAhead(ctx, table)
		}
	}
	if r.Options.Sources == nil {
		for _, name := range r.conn.createdNames() {
			if table, err := r.table(ctx, name); err == nil {
				r.pinAhead(ctx, table)
			}
		}
	}
	r.PinURLs(ctx, remote)
	return context.Cause(ctx)
}

// do does work in a Run of its own, so that Close cancels it and waits for it.
func (c *Conn) do(ctx context.Context, work func(context.Context, *run) error) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	r, err := c.begin(ctx, connector.RunOptions{Sources: []string{}})
	if err != nil {
		return err
	}
	defer r.Close()
	ctx, leave, err := r.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return blameRequest(work(ctx, r))
}

// inRun is [Conn.do] for work that has a result.
func inRun[T any](ctx context.Context, c *Conn, work func(context.Context, *run) (T, error)) (result T, _ error) {
	err := c.do(ctx, func(ctx context.Context, r *run) (err error) {
		result, err = work(ctx, r)
		return err
	})
	return result, err
}

// blameRequest gives a kind to what the file system refuses for a reason that is
// no failure of the device, as reads do.
func blameRequest(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENAMETOOLONG) {
		return connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return err
}

// pinAhead pins a table of any kind. Its trouble shows when it is read.
func (r *run) pinAhead(ctx context.Context, table Table) {
	if table.entry().HasSnapshots() {
		_, _, _ = r.pinSnapshot(ctx, table)
	} else if _, err := r.pin(ctx, table); err != nil && r.conn.isFolder(ctx, table) {
		_, _ = r.pinFolder(ctx, table)
	}
}
