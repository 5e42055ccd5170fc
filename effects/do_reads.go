package effects

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A ReadChecker is a [connector.Run] that can detect changes which do not show in the version of a table, such as
// another program's UPDATE in a database. [Do] asks it before each Apply.
type ReadChecker interface {
	// CheckReads fails with connector.ErrConflict if rows that the Run has read have changed since.
	CheckReads(ctx context.Context) error
}

// A trackedRun is the Run that [Do] passes to its function. It records the state of each table and file before it
// is read, so that a later Run can tell whether it is still the same.
type trackedRun struct {
	connector.Run

	mu       sync.Mutex
	tables   map[tableKey]readState
	files    map[connector.ContentRef]readState
	listings map[string]bool // by glob
}

// A tableKey is the part of a scan that decides which table is read.
type tableKey struct {
	source, path, options string
	nested                bool
}

// A readState is what a Run has found: a version, or the sentinel of the error that says why there is none.
type readState struct {
	resource, version string
	failure           error
}

// stateAfter returns the state for an error that describes a table or a file. It fails with any other error, which
// says that the state could not be found.
func stateAfter(err error) (readState, error) {
	for _, sentinel := range []error{
		connector.ErrNotFound, connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported,
		connector.ErrInvalid, connector.ErrOutsideRoot, connector.ErrChanged,
	} {
		if errors.Is(err, sentinel) {
			return readState{failure: sentinel}, nil
		}
	}
	return readState{}, err
}

// Unwrap returns the connector's own Run. What is read through that is not checked.
func (r *trackedRun) Unwrap() connector.Run { return r.Run }

func (r *trackedRun) Describe(ctx context.Context, scan connector.Scan) (connector.Description, error) {
	if err := r.trackScan(ctx, scan); err != nil {
		return connector.Description{}, err
	}
	return r.Run.Describe(ctx, scan)
}

func (r *trackedRun) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	if err := r.trackScan(ctx, scan); err != nil {
		return nil, err
	}
	return r.Run.Read(ctx, scan)
}

// Count implements [connector.Counter].
func (r *trackedRun) Count(ctx context.Context, scan connector.Scan) (int64, error) {
	if err := r.trackScan(ctx, scan); err != nil {
		return 0, err
	}
	return connector.Count(ctx, r.Run, scan)
}

func (r *trackedRun) Open(ctx context.Context, ref connector.ContentRef) (io.ReadSeekCloser, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isTracked := r.files[ref]; !isTracked {
		state, err := fileState(ctx, r.Run, ref)
		if err != nil {
			return nil, err
		}
		r.files[ref] = state
	}
	return r.Run.Open(ctx, ref)
}

func newTrackedRun(run connector.Run) *trackedRun {
	return &trackedRun{Run: run, tables: map[tableKey]readState{}, files: map[connector.ContentRef]readState{}, listings: map[string]bool{}}
}

func (r *trackedRun) trackScan(ctx context.Context, scan connector.Scan) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if scan.Source == connector.Files || scan.Source == connector.Contents {
		r.listings[scan.Path] = true
		return nil
	}
	key := tableKey{source: scan.Source, path: scan.Path, options: string(scan.Options), nested: scan.Nested}
	if _, isTracked := r.tables[key]; isTracked {
		return nil
	}
	state, err := tableState(ctx, r.Run, key)
	if err == nil {
		r.tables[key] = state
	}
	return err
}

// trackTables records the tables that an effect changes. The Run has pinned them when it began, so this
// also covers what was read from them in other Runs since then, such as those of a query.
func (r *trackedRun) trackTables(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := r.trackScan(ctx, connector.Scan{Source: name}); err != nil {
			return err
		}
	}
	return nil
}

func tableState(ctx context.Context, run connector.Run, key tableKey) (readState, error) {
	// With no columns, a column that cannot be read does not hide the version.
	scan := connector.Scan{Source: key.source, Path: key.path, Nested: key.nested, Columns: []string{}}
	if key.options != "" {
		scan.Options = []byte(key.options)
	}
	description, err := run.Describe(ctx, scan)
	if err != nil {
		return stateAfter(err)
	}
	return readState{resource: description.Origin.Resource, version: description.Origin.Version}, nil
}

// fileState identifies a file by its checksum unless ref has a version, because Open does not say which
// version it has opened.
func fileState(ctx context.Context, run connector.Run, ref connector.ContentRef) (readState, error) {
	content, err := run.Open(ctx, ref)
	if err != nil {
		return stateAfter(err)
	}
	defer content.Close()
	if ref.Version != "" {
		return readState{version: ref.Version}, nil
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return stateAfter(err)
	}
	return readState{version: string(sum.Sum(nil))}, nil
}

// checkCurrent fails with a conflict unless a new Run finds what this one has found. changedPaths are the files
// and folders that the effect changes.
func (r *trackedRun) checkCurrent(ctx context.Context, conn connector.Connector, changedPaths []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.compareWithNewRun(ctx, conn, changedPaths); err != nil {
		return err
	}
	// The new Run is closed by now. On a database, it would hold a connection of the pool while this waits for another.
	if checker, ok := r.Run.(ReadChecker); ok {
		return checker.CheckReads(ctx)
	}
	return nil
}

// compareWithNewRun fails with a conflict if a new Run finds other tables, files or listings than were read. The
// caller holds r.mu.
func (r *trackedRun) compareWithNewRun(ctx context.Context, conn connector.Connector, changedPaths []string) error {
	now, err := conn.Begin(ctx, connector.RunOptions{Sources: []string{}})
	if err != nil {
		return err
	}
	defer now.Close()
	for key, then := range r.tables {
		if state, err := tableState(ctx, now, key); err != nil || !isSameTable(ctx, now, then, state) {
			return cmp.Or(err, changedSinceRead(cmp.Or(key.source, key.path)))
		}
	}
	for ref, then := range r.files {
		if state, err := fileState(ctx, now, ref); err != nil || state != then {
			return cmp.Or(err, changedSinceRead(ref.Resource))
		}
	}
	changed := newPathSet(conn, changedPaths)
	for glob := range r.listings {
		if err := compareListings(ctx, r.Run, now, glob, changed); err != nil {
			return err
		}
	}
	return nil
}

// isSameTable reports whether two states of a table have the same content. Different versions do not prove
// a change: a local file has its checksum as its version just after it is written, and its identity later. So
// the Run that has found the current state is asked whether it can still open the earlier version.
func isSameTable(ctx context.Context, run connector.Run, then, current readState) bool {
	if then == current {
		return true
	}
	if then.version == "" || then.resource != current.resource {
		return false
	}
	content, err := run.Open(ctx, connector.ContentRef{Resource: then.resource, Version: then.version})
	if err != nil {
		return false
	}
	content.Close()
	return true
}

func changedSinceRead(name string) error {
	return connector.Errorf(connector.ErrConflict, "%q has changed since it was read", name)
}

// compareListings fails with a conflict if two Runs list one of the changed files differently. Other files may come
// and go, or else a job could never empty a folder that keeps filling.
func compareListings(ctx context.Context, then, now connector.Run, glob string, changed pathSet) error {
	before, err := listedVersions(ctx, then, glob, changed)
	if err != nil {
		return err
	}
	after, err := listedVersions(ctx, now, glob, changed)
	if err != nil {
		return err
	}
	for _, file := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		if before[file] != after[file] {
			return changedSinceRead(file)
		}
	}
	return nil
}

// listedVersions returns the state of each listed file that is in wanted. If the listing fails, the
// result has the state of the glob itself.
func listedVersions(ctx context.Context, run connector.Run, glob string, wanted pathSet) (map[string]readState, error) {
	states := map[string]readState{}
	for entry, err := range connector.ListFiles(ctx, run, glob) {
		if err != nil {
			state, err := stateAfter(err)
			return map[string]readState{glob: state}, err
		}
		if wanted.contains(entry.Path) || wanted.contains(entry.Resource) {
			states[entry.Path] = readState{version: entry.Version}
		}
	}
	return states, nil
}

// A pathSet holds files and folders of one connection, which may be named by their paths or by their URLs.
type pathSet struct {
	remotes []connector.Remote // the connection, if it has URLs
	paths   map[string]bool
}

func newPathSet(conn connector.Connector, names []string) pathSet {
	set := pathSet{paths: map[string]bool{}}
	if remote, ok := conn.(connector.Remote); ok {
		set.remotes = []connector.Remote{remote}
	}
	for _, name := range names {
		if name != "" {
			set.paths[set.cleanPath(name)] = true
		}
	}
	return set
}

func (s pathSet) cleanPath(name string) string {
	if connector.IsURL(name) && s.remotes != nil {
		_, root, _ := connector.Locate(s.remotes, name) // The root is empty if the URL points elsewhere.
		name = name[min(len(root), len(name)):]
	}
	return path.Clean(name)
}

// contains reports whether the set has a file, or one of the folders above it.
func (s pathSet) contains(file string) bool {
	for name := s.cleanPath(file); ; name = path.Dir(name) {
		if s.paths[name] {
			return true
		}
		if name == path.Dir(name) {
			return false
		}
	}
}
