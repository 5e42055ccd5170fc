package outbox

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// Options configure an [Outbox].
type Options struct {
	// Connection is the name of the connection, as plans show it.
	Connection string

	// Dir is the local directory for plans. The first Preview creates it. If Dir is empty,
	// Preview fails. See [DefaultDir].
	Dir string

	// TargetID tells this Target from others that share Dir, for example by its URL. An Outbox
	// sees only the plans that were previewed with the same TargetID. It is stored in Dir, and
	// must hold no secret.
	TargetID string

	// Parallel is how many items of one plan may be committed at once. If it is 0, they are
	// committed one at a time, in order.
	Parallel int

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows.
	Logger *slog.Logger

	// Now is the clock. If it is nil, [time.Now] is used.
	Now func() time.Time
}

// DefaultDir returns the usual [Options.Dir] for a connection that configures none. It is
// .berth beside the configuration file, which listings of files leave out.
func DefaultDir(s connector.Settings) string { return filepath.Join(s.Dir, vfs.Private) }

// An Outbox previews, applies and recovers the plans of one [Target]. It keeps all its state
// on disk, so any number of goroutines and processes may share one directory.
type Outbox[S any] struct {
	target   Target[S]
	opts     Options
	location location
	logger   plans.Logger
}

var (
	_ effects.Resolver  = (*Outbox[struct{}])(nil)
	_ effects.PlanStore = (*Outbox[struct{}])(nil)
	_ effects.Differ    = (*Outbox[struct{}])(nil)
)

// New returns the Outbox of target. It does no I/O, and the Outbox need not be closed.
func New[S any](target Target[S], opts Options) *Outbox[S] {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	o := &Outbox[S]{target: target, opts: opts, location: location{dir: opts.Dir, openFS: vfs.Open}}
	if opts.Logger != nil {
		o.logger.To = opts.Logger.With("connection", opts.Connection)
	}
	return o
}

func (o *Outbox[S]) now() time.Time { return o.opts.Now().UTC() }

// withPlan locks a plan and calls use with its record. It fails with connector.ErrNotFound
// if this Target has no such plan.
func (o *Outbox[S]) withPlan(ctx context.Context, id string, mode lockMode, use func(store, *record[S]) error) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s, err := o.location.open()
	if errors.Is(err, fs.ErrNotExist) {
		return plans.NotFound(id)
	} else if err != nil {
		return err
	}
	// Close waits while the kernel frees the staged files that were removed, and the caller need not.
	defer func() { go s.Close() }()

	lock, err := s.lockPlan(ctx, id, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return plans.NotFound(id)
	} else if err != nil {
		return err
	}
	defer lock.Close()

	r, err := o.readRecord(s, id)
	if err != nil {
		return err
	}
	return use(s, r)
}
