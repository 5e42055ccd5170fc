// Package outbox keeps the plans of a connector whose data is not in a local
// folder: a bucket, or a database. It stages them, records each intent before the
// [Target] acts, and settles what was cut short by the Target's own evidence.
//
// Its folder holds, under outbox-v1:
//
//	lock, drafts        files for locks
//	plans/ID.draft      is there, and claimed, while the plan is previewed
//	plans/ID/plan       the record of a plan, without which Apply refuses it
//	plans/ID/N.staged   the content of item N, until it is applied
//	plans/ID/N.outcome  what became of it, until the plan expires
//	open/HASH           the intent of the one unsettled item on a table or a path
package outbox

import (
	"context"
	"io"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A Target is what effects act on. S is what it needs to remember of an item
// between Preview and Apply, and is kept as JSON.
type Target[S any] interface {
	// Prepare checks an effect, and writes to stage any content that Commit will need.
	// It returns the item as the plan is to show it, whose Table, or else Path,
	// names the destination in its one spelling. An empty ID and Kind are filled in.
	Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (effects.Item, S, error)

	// Commit carries out a job if what Prepare saw still holds. An error means
	// that nothing happened, unless it comes from [InDoubt]. It is called again for
	// a job only after that has failed.
	Commit(ctx context.Context, job Job[S]) error

	// Inspect tells what became of a job whose Commit was cut short, and unless it
	// is Applied, why. Failed means that it has not happened and no longer can.
	// An error leaves the job for a later look.
	Inspect(ctx context.Context, job Job[S]) (status effects.Status, reason string, err error)
}

// A Job is one item of a plan, as a [Target] gets it back.
type Job[S any] struct {
	// Identity is short ASCII text that no other item of any plan has. A Target
	// stores it with what it writes, as the evidence for Inspect.
	Identity string

	Plan  string
	Item  effects.Item // without its samples
	State S

	// Staged is the content that Prepare wrote, checked. It is nil in Inspect.
	Staged *io.SectionReader

	// Doubted, in Inspect, is how long the job has been known to be cut short. Its
	// Commit ended at least that long ago.
	Doubted time.Duration
}

// InDoubt marks the error of a Commit that may have happened all the same.
func InDoubt(err error) error { return doubt{err} }

type doubt struct{ error }

func (d doubt) Unwrap() error { return d.error }

// Options configure an [Outbox].
type Options struct {
	Connection string // its name in plans

	// Dir is the folder for plans, which the first Preview makes. If it is empty,
	// Preview is refused.
	Dir string

	// Place tells the Target from others that share Dir. It holds no secret.
	Place string

	// Parallel is how many items of a plan are committed at once. 0 means one
	// after another, in order.
	Parallel int

	// Now is the clock; nil means [time.Now].
	Now func() time.Time

	// OpenFS opens Dir or a folder above it; nil means [vfs.Open]. All access to the
	// disk goes through it, so that a test can simulate crashes.
	OpenFS func(dir string) (vfs.FS, error)
}

// An Outbox is the [effects.Applier] of a Target. All its state is on disk, so any
// number of goroutines and processes may share a folder.
type Outbox[S any] struct {
	target Target[S]
	opts   Options
}

var _ effects.Resolver = (*Outbox[struct{}])(nil)

// New returns an outbox. It touches nothing, and needs no closing.
func New[S any](target Target[S], opts Options) *Outbox[S] {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.OpenFS == nil {
		opts.OpenFS = vfs.Open
	}
	return &Outbox[S]{target, opts}
}

func (o *Outbox[S]) now() time.Time { return o.opts.Now().UTC() }
