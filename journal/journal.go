package journal

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// Lifetime is how long a plan can be applied after its Preview: seven days.
const Lifetime = plans.Lifetime

// Options configure a [Journal]. The zero value is ready to use.
type Options struct {
	// Allow, if set, may refuse a path that an item would change. It is called at Preview
	// and again at Apply, with symbolic links already resolved.
	Allow func(path string) error

	// CheckCommit and CheckGroup, if set, are called before Apply changes anything for a
	// commit or a group. CheckCommit is called again just before the commit file is renamed.
	// An error fails the item.
	//
	// The error must match connector.ErrConflict if the commit's base is no longer the
	// table's newest, or if the group's directory no longer has the files that Preview saw.
	// A purge relies on that error to find the plans that can never be applied.
	CheckCommit, CheckGroup func(context.Context, Change) error

	// FindCommit, if set, is called during recovery for a commit whose commit file is not at
	// its path. It must find out from the table itself whether the commit happened. It may
	// return Failed only if the commit is certainly not part of the table, because the
	// commit's supporting files are then taken out of the table.
	FindCommit func(context.Context, Change) (effects.Status, error)

	// MetadataNameFor, if set, returns the name of the table metadata that describes the file at
	// a path. That metadata still applies if another program edits the file. It stops applying when an
	// item removes the file, moves it away, or replaces it without new metadata of that name.
	MetadataNameFor func(path string) string

	// Undo is how long a plan can be undone after it is applied. Apply keeps the files that the plan
	// has replaced or removed for that long. If it is zero, Apply keeps nothing.
	Undo time.Duration

	// Log says how much of the log is kept.
	Log effects.LogPolicy

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows.
	Logger *slog.Logger

	// Now is the clock. If it is nil, [time.Now] is used.
	Now func() time.Time
}

// A Change describes a commit or a group to the callbacks in [Options]. They run under the
// item's locks, in whichever process applies or recovers the plan.
type Change struct {
	Plan, Item string
	Folder     string // the table's directory, which is the item's Path
	CommitFile string // empty for a group
	Basis      []byte // [CommitBuilder.Basis] or [GroupBuilder.Basis], as it was set at Preview
}

// A Journal applies and recovers the plans of one root. It keeps all its state on disk, so
// any number of goroutines and processes may use the same root, through one Journal or several.
//
// Paths are relative to the root and separated by slashes.
type Journal struct {
	opts   Options
	disk   disk
	locks  locks
	logger plans.Logger

	store    planStore
	metadata metadataStore
	log      *logStore
	windows  *undoWindowStore
	marks    *undoMarkStore

	protocol     *protocol
	reconciler   *reconciler
	discarder    *discarder
	sweeper      *sweeper
	staleSweeper *staleSweeper
	undoLoader   *undoLoader
	undoPreparer *undoPreparer

	root io.Closer // nil unless the Journal opened the root itself
}

// Open returns the journal of the existing directory dir. It creates nothing there until a
// plan is built or a claim is taken. The caller must call [Journal.Close].
func Open(dir string, opts Options) (*Journal, error) {
	if err := opts.Log.Validate(); err != nil {
		return nil, err
	}
	fsys, err := vfs.Open(dir)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the root %s is not a folder that can be opened: %v", dir, err)
	}
	j := New(fsys, opts)
	j.root = fsys
	return j, nil
}

// New is [Open] for the packages of this module, which already have the root open, or test on
// a simulated disk. The Journal does not close fsys. Other programs use Open.
func New(fsys vfs.FS, opts Options) *Journal {
	return assemble(disk{fsys}, opts, new(recordCache))
}

// assemble connects the parts of a Journal.
func assemble(d disk, opts Options, cache *recordCache) *Journal {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Allow == nil {
		opts.Allow = func(string) error { return nil }
	}
	store := planStore{disk: d, clock: opts.Now, cache: cache, texts: textStore{disk: d}}
	j := &Journal{
		opts:     opts,
		disk:     d,
		locks:    locks{fs: d.FS},
		logger:   plans.Logger{To: opts.Logger},
		store:    store,
		metadata: metadataStore{disk: d, nameForPath: opts.MetadataNameFor},
		log:      &logStore{disk: d, store: store, policy: opts.Log},
		windows:  &undoWindowStore{disk: d, store: store},
		marks:    &undoMarkStore{disk: d, store: store},
	}
	orphans := &orphanRemover{disk: d, store: store, windows: j.windows}
	check := checker{disk: d, checkCommit: opts.CheckCommit, checkGroup: opts.CheckGroup}
	inspect := inspector{disk: d, findCommit: opts.FindCommit}
	j.protocol = &protocol{
		disk:      d,
		store:     store,
		locks:     j.locks,
		metadata:  j.metadata,
		allow:     opts.Allow,
		logger:    j.logger,
		checker:   check,
		inspector: inspect,
		publisher: publisher{disk: d, locks: j.locks, checker: check, inspector: inspect},
		cleaner:   cleaner{disk: d, store: store, log: j.log, windows: j.windows, marks: j.marks, orphans: orphans, locks: j.locks, checker: check},
	}
	j.discarder = &discarder{protocol: j.protocol, store: store, log: j.log, windows: j.windows, orphans: orphans, logger: j.logger}
	j.sweeper = &sweeper{disk: d, store: store, windows: j.windows, orphans: orphans, discarder: j.discarder}
	j.staleSweeper = &staleSweeper{disk: d, store: store, orphans: orphans, protocol: j.protocol, logger: j.logger}
	j.reconciler = &reconciler{disk: d, store: store, log: j.log, protocol: j.protocol, sweeper: j.sweeper, staleSweeper: j.staleSweeper}
	j.undoLoader = &undoLoader{store: store, log: j.log, windows: j.windows, reconciler: j.reconciler, sweeper: j.sweeper}
	j.undoPreparer = &undoPreparer{disk: d, store: store, metadata: j.metadata, windows: j.windows, marks: j.marks, period: opts.Undo}
	return j
}

// WithAllow returns a Journal of the same root that has another [Options.Allow]. It is valid
// until j is closed. The two share j's cache, which saves Apply from decoding a large plan
// that has just been built.
func (j *Journal) WithAllow(allow func(path string) error) *Journal {
	opts := j.opts
	opts.Allow = allow
	return assemble(j.disk, opts, j.store.cache)
}

// Close releases the root that [Open] opened. Plans stay on disk.
func (j *Journal) Close() error {
	if j.root == nil {
		return nil
	}
	return j.root.Close()
}

// FileInfo describes a file: its identity, size, times, permissions and owner. Get one from
// [Journal.Stat].
type FileInfo = vfs.Info

// Stat describes the file at a path, following symbolic links within the root.
func (j *Journal) Stat(path string) (FileInfo, error) { return j.disk.Stat(path) }

// Claim takes an advisory lock on a name, until the Closer is closed or the process ends. If
// someone else holds it, Claim fails at once with connector.ErrConflict. A claim blocks only
// other claims.
func (j *Journal) Claim(name string) (io.Closer, error) {
	if err := j.store.checkVersion(); err != nil {
		return nil, err
	}
	if err := j.store.createDirs(); err != nil {
		return nil, err
	}
	return plans.Claim(j.disk.FS, claimsFile, name)
}
