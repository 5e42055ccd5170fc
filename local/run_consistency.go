package local

import (
	"context"
	"iter"
	"path"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A pinGuard makes a run see all of each transaction or none of it. The sources that Begin pins together
// are pinned while no transaction can rename a file. Any other pin fails with [connector.ErrChanged] if it may
// disagree with an earlier one.
type pinGuard struct {
	reader *journal.Reader

	// These change only while the run begins, before it is shared.
	isHeld        bool // the caller is within [journal.Reader.Hold]
	isRootListed  bool // every folder has been listed
	finishedWalks sync.Map
}

// refresh lets the run see the transactions that have committed by now.
func (g *pinGuard) refresh(ctx context.Context) error {
	if g.isHeld {
		return nil
	}
	return g.reader.Refresh(ctx)
}

// file calls pin, which pins the one file at path. It takes no lock, and so a run that reads a single
// file costs hardly more than opening it.
func (g *pinGuard) file(ctx context.Context, path string, pin func()) error {
	if err := g.refresh(ctx); err != nil {
		return err
	}
	tracked := g.reader.Track(path)
	pin()
	if tracked.IsAlone() {
		return nil
	}
	if err := g.refresh(ctx); err != nil {
		return err
	}
	return tracked.Check()
}

// directory calls pin, which pins a table of many files, while no transaction can rename a file. pin may be
// called twice, as [journal.Journal.View] describes.
func (g *pinGuard) directory(ctx context.Context, path string, pin func() error) error {
	var tracked *journal.Pin
	trackAndPin := func() error {
		if tracked == nil {
			tracked = g.reader.Track(literalPrefix(path) + "/")
			g.reader.Untrack(path) // The run may have looked for a single file there first.
		}
		return pin()
	}
	if g.isHeld {
		return trackAndPin()
	}
	err := g.reader.Hold(ctx, trackAndPin)
	if tracked != nil {
		if err := tracked.Check(); err != nil {
			return err
		}
	}
	return err
}

// guardWalk returns walk, which lists the files that match glob. It is consumed at the caller's pace, and so
// holds no lock. Instead it ends in an error if a transaction has come in between.
func guardWalk[F any](ctx context.Context, g *pinGuard, glob string, walk iter.Seq2[F, error]) iter.Seq2[F, error] {
	return func(yield func(F, error) bool) {
		var none F
		var tracked *journal.Pin
		if _, isFinished := g.finishedWalks.Load(glob); !isFinished && !g.isRootListed { // Otherwise the store repeats its listing.
			err := g.refresh(ctx)
			if err == nil {
				tracked = g.reader.Track(literalPrefix(glob) + "/")
				err = tracked.Check()
			}
			if err != nil {
				yield(none, err)
				return
			}
		}
		for file, err := range walk {
			if !yield(file, err) || err != nil {
				return
			}
		}
		if tracked == nil {
			return
		}
		err := g.refresh(ctx)
		if err == nil {
			err = tracked.CheckWhole()
		}
		if err != nil {
			yield(none, err)
			return
		}
		g.finishedWalks.Store(glob, true)
	}
}

// literalPrefix returns a path itself, or the folder that holds every match of a glob.
func literalPrefix(glob string) string {
	clean, _ := disk.Clean(glob) // A bad path is reported when it is read.
	prefix := "."
	for part := range strings.SplitSeq(clean, "/") {
		if globs.HasSyntax(part) {
			break
		}
		prefix = path.Join(prefix, part)
	}
	return prefix
}

// currentCatalog returns the connection's catalog as readers see it, with what unfinished transactions create and drop.
func (rn *runner) currentCatalog(ctx context.Context) *catalog {
	reader := rn.journal.NewReader()
	if err := reader.Refresh(ctx); err != nil || reader.IsEmpty() {
		return rn.catalog // If the journal cannot be read, reading a table reports that.
	}
	return rn.catalog.on(rn.root.on(reader.FS()), reader.Journal())
}

// on returns a catalog of the same tables, which looks for them in another view of the root.
func (c *catalog) on(root *rootDir, j *journal.Journal) *catalog {
	return &catalog{root: root, journal: j, configured: c.allConfigured()}
}
