package local

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
)

var _ filescan.ProjectedStorage = diskStorage{}

// IsProjected is true for a run that shows staged changes, as those of the steps of a transaction do.
func (h diskStorage) IsProjected() bool { return h.run.runner.root.staged != nil }

// beginAfresh starts a run that reads as a new connection would. It neither uses nor changes the types that
// this connection remembers. The run lasts until end is called, or the connection is closed.
func (rn *runner) beginAfresh(ctx context.Context) (_ *run, end func(), _ error) {
	noSources := connector.RunOptions{Sources: []string{}}
	parent, err := rn.begin(ctx, noSources) // This is the run that the connection knows of.
	if err != nil {
		return nil, nil, err
	}
	fresh := *rn
	fresh.runs = &filescan.RunGroup{Name: rn.runs.Name, MediaTypes: rn.runs.MediaTypes, Remotes: rn.runs.Remotes}
	var r *run
	if err = parent.OnClose(func() { fresh.runs.Close() }); err == nil {
		r, err = fresh.begin(ctx, noSources)
	}
	if err != nil {
		parent.Close()
		return nil, nil, err
	}
	return r, func() { parent.Close() }, nil
}
