package outbox

import (
	"log/slog"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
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
	location *location
	logger   plans.Logger
	now      func() time.Time // in UTC

	records   *recordStore[S]
	log       *outcomeLog
	recorder  *outcomeRecorder[S]
	recoverer *recoverer[S]
	committer *committer[S]
	discarder *discarder[S]
	sweeper   *sweeper[S]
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
	now := func() time.Time { return opts.Now().UTC() }
	o := &Outbox[S]{target: target, opts: opts, location: &location{dir: opts.Dir, openFS: vfs.Open}, now: now}
	if opts.Logger != nil {
		o.logger.To = opts.Logger.With("connection", opts.Connection)
	}
	o.records = &recordStore[S]{location: o.location, targetID: opts.TargetID, now: now}
	o.log = &outcomeLog{location: o.location, targetID: opts.TargetID, policy: opts.Log}
	o.recorder = &outcomeRecorder[S]{records: o.records, now: now}
	o.recoverer = &recoverer[S]{target: target, recorder: o.recorder, logger: o.logger, now: now}
	o.committer = &committer[S]{target: target, recorder: o.recorder, recoverer: o.recoverer, now: now}
	o.discarder = &discarder[S]{
		location: o.location, targetID: opts.TargetID,
		records: o.records, log: o.log, recoverer: o.recoverer, logger: o.logger, now: now,
	}
	o.sweeper = &sweeper[S]{records: o.records, log: o.log, discarder: o.discarder, now: now}
	return o
}
