// Package remotetest provides an in-memory [connector.Remote] for tests. It counts requests and open
// objects, and can stall like a server that has stopped answering.
package remotetest

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
)

// A Remote holds files below one root URL. It is safe for concurrent use.
type Remote struct {
	root string

	mu       sync.Mutex
	files    map[string]file
	writes   int
	requests int
	open     int
	stalled  chan struct{} // while it is not nil, each request signals on it and then blocks
}

type file struct{ content, version string }

// New returns a Remote with the given files, which map paths to contents.
func New(root string, files map[string]string) *Remote {
	r := &Remote{root: root, files: map[string]file{}}
	for path, content := range files {
		r.Put(path, content)
	}
	return r
}

// Put writes a new version of a file.
func (r *Remote) Put(path, content string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes++
	r.files[path] = file{content, strconv.Itoa(r.writes)}
}

// Counts returns how many requests were made, and how many objects are open.
func (r *Remote) Counts() (requests, open int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests, r.open
}

// Stall makes each new request block until it is canceled. waiting receives a value when a request
// blocks. Requests that start after resume has been called are answered again.
func (r *Remote) Stall() (waiting <-chan struct{}, resume func()) {
	stalled := make(chan struct{}, 1)
	set := func(c chan struct{}) { r.mu.Lock(); r.stalled = c; r.mu.Unlock() }
	set(stalled)
	return stalled, func() { set(nil) }
}

// request simulates one request to the server, and returns a copy of the current files.
func (r *Remote) request(ctx context.Context) (map[string]file, error) {
	r.mu.Lock()
	files, stalled := maps.Clone(r.files), r.stalled
	r.requests++
	r.mu.Unlock()
	if stalled != nil {
		select {
		case stalled <- struct{}{}:
		default:
		}
		<-ctx.Done()
	}
	return files, context.Cause(ctx)
}

// Roots implements [connector.Remote].
func (r *Remote) Roots() []string { return []string{r.root} }

func (f file) entry(path string) connector.Entry {
	modified := time.Unix(1e9, 0) // Any fixed time will do.
	return connector.Entry{Resource: path, Version: f.version, Path: path, Size: int64(len(f.content)), Modified: modified}
}

// List implements [connector.Store].
func (r *Remote) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		files, err := r.request(ctx)
		if err != nil {
			yield(connector.Entry{}, err)
			return
		}
		for _, path := range slices.Sorted(maps.Keys(files)) {
			matches := doublestar.MatchUnvalidated(cmp.Or(glob, "**"), path)
			if matches && !yield(files[path].entry(path), nil) {
				return
			}
		}
	}
}

// Stat implements [connector.Store].
func (r *Remote) Stat(ctx context.Context, path string) (connector.Entry, error) {
	files, err := r.request(ctx)
	if _, ok := files[path]; !ok && err == nil {
		err = connector.Errorf(connector.ErrNotFound, "%s%s does not exist", r.root, path)
	}
	return files[path].entry(path), err
}

// Open implements [connector.Store].
func (r *Remote) Open(ctx context.Context, path, version string) (connector.Object, error) {
	entry, err := r.Stat(ctx, path)
	if ctx.Err() == nil && version != "" && entry.Version != version {
		err = r.changedError(path)
	}
	if err != nil {
		return nil, err
	}
	o := &object{remote: r, entry: entry}
	o.ctx, o.cancel = context.WithCancel(context.WithoutCancel(ctx))
	r.addOpen(1)
	return o, nil
}

func (r *Remote) addOpen(delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open += delta
}

func (r *Remote) changedError(path string) error {
	return connector.Errorf(connector.ErrChanged, "%s%s has changed", r.root, path)
}

type object struct {
	remote *Remote
	entry  connector.Entry
	ctx    context.Context // canceled by Close
	cancel func()
}

func (o *object) Size() int64 { return o.entry.Size }

func (o *object) ReadAt(p []byte, off int64) (int, error) {
	files, err := o.remote.request(o.ctx)
	if err != nil {
		return 0, err
	} else if files[o.entry.Path].version != o.entry.Version {
		return 0, o.remote.changedError(o.entry.Path)
	}
	return strings.NewReader(files[o.entry.Path].content).ReadAt(p, off)
}

func (o *object) Close() error {
	o.cancel()
	o.remote.addOpen(-1)
	return nil
}
