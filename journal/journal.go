// Package journal changes files so that each change happens exactly once or not
// at all, whatever crashes, and can be proven afterwards. It knows no format.
// A program uses it through package local.
//
// A [Draft] stages puts, removals and moves of files, and commits and groups of
// several files in a table's folder, and is sealed into a plan.
// [Journal.Apply] records its intent, publishes each item with one rename, and
// records the outcomes. [Journal.Reconcile] settles what a crash cut short.
// docs/journal.md has the protocol, the files and what is assumed.
package journal

import (
	"context"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// Lifetime is how long a plan can be applied after its Preview.
const Lifetime = plans.Lifetime

// Options configure a [Journal]. The zero value is ready to use.
type Options struct {
	// Allow, if set, may refuse a path that an item would change. It is asked at
	// Preview and again at Apply, with links already followed.
	Allow func(path string) error

	// CheckCommit and CheckGroup, if set, are asked before Apply changes anything
	// for such an item, and CheckCommit again just before the commit file is renamed.
	// An error fails the item. It should match
	// connector.ErrConflict if the commit's base is no longer the newest, or the
	// folder no longer has the members that Preview saw. A purge asks them too,
	// to find the items that can no longer be applied.
	CheckCommit, CheckGroup func(context.Context, Change) error

	// FindCommit, if set, tells from the table itself what became of a commit whose
	// file is not at its path. Failed means that it provably is not part of the
	// table, and has its supporting files removed.
	FindCommit func(context.Context, Change) (effects.Status, error)

	// AttachmentOf, if set, returns the name of the attachment that describes the file at a path.
	// It outlasts changes by other programs. It ends when an item removes the file, moves it
	// away, or replaces it without attaching anything under that name.
	AttachmentOf func(path string) string

	// Now is the clock; nil means [time.Now].
	Now func() time.Time
}

// A Journal keeps the plans of one root. All its state is on disk, so any
// number of goroutines and processes may use one, or several, on the same root.
type Journal struct {
	fs   vfs.FS
	opts Options
}

// New returns the journal of fsys. It creates nothing until a plan is drafted.
func New(fsys vfs.FS, opts Options) *Journal {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Allow == nil {
		opts.Allow = func(string) error { return nil }
	}
	return &Journal{fs: fsys, opts: opts}
}

func (j *Journal) now() time.Time { return j.opts.Now().UTC() }
