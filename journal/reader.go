package journal

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A Reader lets a program that reads several files or tables see all of each transaction, or none of
// it. Its Projection shows the transactions that have committed but are not finished. It creates
// nothing, works on a read-only root, and is safe for concurrent use.
//
// The program calls [Reader.Refresh], and then [Reader.Track] for each path that it is about to pin. Once it has
// pinned them through the Projection, it calls Refresh again, and then [Pin.Check]. While no group or
// transaction is unfinished, Refresh takes no lock and costs one listing of a small directory.
type Reader struct {
	*Projection
	base *Journal

	mu        sync.Mutex
	clock     uint64   // counts the refreshes
	last      uint64   // the number of the last transaction that a refresh has seen
	manifests []string // the names of the committed manifests that the Projection shows
	activity  activity // numbered by the clock, and kept only from the first pin on
	pins      []*Pin
}

// A Pin is a file or a directory that a [Reader] has begun to read.
type Pin struct {
	reader   *Reader
	path     string
	resolved string // path with its links resolved, once that is needed
	time     uint64 // the reader's clock when the reading began
}

// NewReader returns a Reader that has not looked at the root yet.
func (j *Journal) NewReader() *Reader { return &Reader{Projection: j.newProjection(), base: j} }

// Refresh brings the Projection up to date. It waits for a group or a transaction that is renaming its
// files. It must not be called within [Reader.Hold].
func (r *Reader) Refresh(ctx context.Context) error {
	entries, err := listGroups(r.base.disk)
	if isOffLimits(err) {
		return nil
	} else if err != nil {
		return err
	}
	r.mu.Lock()
	last := lastTransaction(entries)
	isQuiet := !slices.ContainsFunc(entries, isManifest) && len(r.manifests) == 0 && (last == r.last || r.clock == 0)
	if isQuiet {
		r.clock, r.last = r.clock+1, last
	}
	r.mu.Unlock()
	if isQuiet {
		return nil
	}
	return r.Hold(ctx, func() error { return nil })
}

// Hold refreshes the Projection, and calls read at a time when no group or transaction is renaming its files.
// The rules of [Journal.View] apply to read, which may be called twice.
func (r *Reader) Hold(ctx context.Context, read func() error) error {
	hasRead := false
	err := r.base.locks.whileNoGroupRenames(ctx, func() error {
		if err := r.refreshUnderLock(ctx); err != nil {
			return err
		}
		hasRead = true
		return read()
	})
	if !hasRead && isOffLimits(err) {
		return read()
	}
	return err
}

// isOffLimits reports whether err keeps this user out of the journal. Such a user can still read the files,
// as any other program can.
func isOffLimits(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, connector.ErrOutsideRoot)
}

func (r *Reader) refreshUnderLock(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.base.disk
	entries, err := listGroups(d)
	if err != nil {
		return err
	}
	now, last := r.clock+1, lastTransaction(entries)
	if last != r.last && len(r.pins) > 0 {
		stored, err := readActivity(d, last)
		if err != nil {
			return err
		}
		if stored.forgotten > r.last || last < r.last {
			r.activity.forgotten = now
		}
		for key, number := range stored.lastChange {
			if number > r.last {
				r.activity.set(key, now)
			}
		}
	}
	if err := r.showManifests(ctx, entries, now); err != nil {
		return err
	}
	r.clock, r.last = now, last
	return nil
}

// showManifests makes the Projection show the committed manifests among entries.
func (r *Reader) showManifests(ctx context.Context, entries []vfs.Entry, now uint64) error {
	entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return !isManifest(e) })
	isNew := func(e vfs.Entry) bool { return !slices.Contains(r.manifests, e.Name) }
	if len(entries) == len(r.manifests) && !slices.ContainsFunc(entries, isNew) {
		return nil
	}
	d := r.base.disk
	next := r.base.newProjection()
	var shown []string
	for _, e := range entries {
		manifests, err := readListedManifests(d, []vfs.Entry{e})
		if err != nil {
			return err
		}
		for _, m := range manifests {
			pending, committed, err := pendingFiles(ctx, d, m.group)
			if err != nil {
				return err
			}
			if !committed {
				continue
			}
			shown = append(shown, e.Name)
			next.showUnfinished(d, m.group, pending)
			if isNew(e) && m.group.isTransaction() && len(r.pins) > 0 { // Its process may have died before it recorded its activity.
				for key := range changedKeys(m.group) {
					r.activity.set(key, now)
				}
			}
		}
	}
	r.files.Become(next.files)
	r.metadata.become(&next.metadata)
	r.manifests = shown
	return nil
}

// Track notes that the program is about to read the file or the directory at path, as of the last refresh.
func (r *Reader) Track(path string) *Pin {
	r.mu.Lock()
	defer r.mu.Unlock()
	pin := &Pin{reader: r, path: path, time: r.clock}
	r.pins = append(r.pins, pin)
	return pin
}

// IsAlone reports whether the Reader has no other pin. If that is so once the reading is done, the pin needs
// no refresh and no check, because any later pin is checked against this one.
func (p *Pin) IsAlone() bool {
	p.reader.mu.Lock()
	defer p.reader.mu.Unlock()
	return len(p.reader.pins) == 1
}

// Untrack forgets the pins that were tracked with exactly this path, because nothing was read there.
func (r *Reader) Untrack(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pins = slices.DeleteFunc(r.pins, func(pin *Pin) bool { return pin.path == path })
}

// Check fails with connector.ErrChanged if the pin may show a part of a transaction that another pin of the
// Reader does not show, or the reverse. That is so if transactions have changed both paths since the earlier
// of the two was tracked. It knows only of the transactions up to the last refresh.
func (p *Pin) Check() error {
	r := p.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.activity.forgotten == 0 && len(r.activity.lastChange) == 0 {
		return nil
	}
	changed := p.lastChange()
	for _, other := range r.pins {
		if since := min(p.time, other.time); other != p && changed > since && other.lastChange() > since {
			return connector.Errorf(connector.ErrChanged,
				"a transaction has changed %s and %s since the first of them was pinned; read them again in a new run", other.path, p.path)
		}
	}
	return nil
}

// CheckWhole is [Pin.Check] for a directory that was read file by file outside [Reader.Hold]. It also
// fails if a transaction has changed that directory since it was tracked.
func (p *Pin) CheckWhole() error {
	r := p.reader
	r.mu.Lock()
	hasActivity := r.activity.forgotten > 0 || len(r.activity.lastChange) > 0
	isChanged := hasActivity && p.lastChange() > p.time
	r.mu.Unlock()
	if isChanged {
		return connector.Errorf(connector.ErrChanged, "a transaction has changed %s while it was being pinned; read it again in a new run", p.path)
	}
	return p.Check()
}

// lastChange returns the reader's clock when it last learned of a transaction on the path. The caller holds the reader's mutex.
func (p *Pin) lastChange() uint64 {
	if p.resolved == "" {
		var err error
		if p.resolved, err = p.reader.base.disk.Resolve(p.path); errors.Is(err, connector.ErrOutsideRoot) {
			return 0
		} else if err != nil {
			p.resolved = p.path
		}
	}
	return p.reader.activity.lastChangeOf(p.resolved)
}
