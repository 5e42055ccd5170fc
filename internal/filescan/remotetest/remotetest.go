// Package remotetest has a [connector.Remote] in memory.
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

// A Remote is files below one URL.
type Remote struct {
	root string

	mu       sync.Mutex
	files    map[string]file
	writes   int
	requests int
	open     int
	stalled  chan struct{} // if it is set, calls and reads wait, and say so here
}

type file struct{ content, version string }

// New returns a Remote that holds files, by their paths.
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

// Stall has requests wait until they are cancelled. The channel tells that one
// does. Those that come after resume is called are answered.
func (r *Remote) Stall() (waiting <-chan struct{}, resume func()) {
	stalled := make(chan struct{}, 1)
	set := func(c chan struct{}) { r.mu.Lock(); r.stalled = c; r.mu.Unlock() }
	set(stalled)
	return stalled, func() { set(nil) }
}

// request returns the files as they are.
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
	return connector.Entry{Resource: path, Version: f.version, Path: path, Size: int64(len(f.content)), Modified: time.Unix(1e9, 0)}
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
			if doublestar.MatchUnvalidated(cmp.Or(glob, "**"), path) && !yield(files[path].entry(path), nil) {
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
		err = r.changed(path)
	}
	if err != nil {
		return nil, err
	}
	o := &object{remote: r, entry: entry}
	o.life, o.end = context.WithCancel(context.WithoutCancel(ctx))
	r.count(1)
	return o, nil
}

func (r *Remote) count(opened int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open += opened
}

func (r *Remote) changed(path string) error {
	return connector.Errorf(connector.ErrChanged, "%s%s has changed", r.root, path)
}

type object struct {
	remote *Remote
	entry  connector.Entry
	life   context.Context
	end    func()
}

func (o *object) Size() int64 { return o.entry.Size }

func (o *object) ReadAt(p []byte, off int64) (int, error) {
	files, err := o.remote.request(o.life)
	if err != nil {
		return 0, err
	} else if files[o.entry.Path].version != o.entry.Version {
		return 0, o.remote.changed(o.entry.Path)
	}
	return strings.NewReader(files[o.entry.Path].content).ReadAt(p, off)
}

func (o *object) Close() error {
	o.end()
	o.remote.count(-1)
	return nil
}
