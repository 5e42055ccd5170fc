package vfstest

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A file is an open node. Content is never changed in place, so that copies
// of a Sim can share it.
type file struct {
	sim  *Sim
	name string
	node *node
}

// Open implements [vfs.FS].
func (s *Sim) Open(name string) (vfs.Reader, error) {
	return s.openFile(Op{Verb: "open", Name: name}, func() (*node, error) {
		e, err := s.existing(name, true)
		if err == nil && !e.node.info.Mode.IsRegular() {
			err = connector.Errorf(connector.ErrInvalid, "not a file")
		}
		return e.node, err
	})
}

// Create implements [vfs.FS].
func (s *Sim) Create(name string) (vfs.Writer, error) {
	return s.openFile(Op{Verb: "create", Name: name, Writes: true}, func() (*node, error) {
		e, err := s.vacant(name)
		if err == nil {
			e.node = s.newNode(0o644)
			s.change(e)
		}
		return e.node, err
	})
}

func (s *Sim) openFile(op Op, find func() (*node, error)) (*file, error) {
	f := &file{sim: s, name: op.Name}
	err := s.do(op, func() (err error) {
		f.node, err = find()
		return err
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[f.node]++
	return f, nil
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	var data []byte
	if err := f.sim.do(Op{Verb: "read", Name: f.name}, func() error { data = f.node.data; return nil }); err != nil {
		return 0, err
	}
	return bytes.NewReader(data).ReadAt(p, off)
}

func (f *file) Stat() (info vfs.Info, err error) {
	err = f.sim.do(Op{Verb: "fstat", Name: f.name}, func() error { info = f.node.stat(); return nil })
	return info, err
}

// Write leaves half of p behind when it fails.
func (f *file) Write(p []byte) (int, error) {
	err := f.sim.do(Op{Verb: "write", Name: f.name, Writes: true}, func() error { return nil })
	if err != nil {
		p = p[:len(p)/2]
	}
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	f.node.data = append(f.node.data, p...)
	f.node.info.Modified = f.sim.tick()
	f.node.info.Changed = f.node.info.Modified
	return len(p), err
}

func (f *file) Chmod(perm fs.FileMode) error {
	return f.sim.do(Op{Verb: "chmod", Name: f.name}, func() error {
		f.node.info.Mode, f.node.info.Changed = perm, f.sim.tick()
		return nil
	})
}

func (f *file) Inherit(like vfs.Info) error { return f.Chmod(like.Mode.Perm()) }

func (f *file) Sync() error {
	err := f.sim.do(Op{Verb: "sync", Name: f.name, Writes: true}, func() error {
		if !f.node.syncFailed {
			f.node.durable = f.node.data
		}
		return nil
	})
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	f.node.syncFailed = f.node.syncFailed || err != nil
	return err
}

func (f *file) Close() error {
	f.sim.mu.Lock()
	if f.sim.open[f.node]--; f.sim.open[f.node] == 0 {
		delete(f.sim.open, f.node)
	}
	f.sim.mu.Unlock()
	return f.sim.do(Op{Verb: "close", Name: f.name}, func() error { return nil })
}

// Overwrite changes a file in place, and keeps its modification time.
func (s *Sim) Overwrite(name, content string) error {
	return s.do(Op{Verb: "overwrite", Name: name, Writes: true}, func() error {
		e, err := s.existing(name, true)
		if err == nil {
			e.node.data, e.node.info.Changed = []byte(content), s.tick()
		}
		return err
	})
}

// SetModified sets the modification time of a file.
func (s *Sim) SetModified(name string, modified int64) error {
	return s.do(Op{Verb: "touch", Name: name, Writes: true}, func() error {
		e, err := s.existing(name, true)
		if err == nil {
			e.node.info.Modified, e.node.info.Changed = modified, s.tick()
		}
		return err
	})
}

// Held counts the files and locks that are open.
func (s *Sim) Held() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open) + len(s.locks)
}

type lock struct {
	disk  *disk
	name  string
	spans []vfs.Span
}

// Lock implements [vfs.FS], but creates no file.
func (s *Sim) Lock(ctx context.Context, name string, spans ...vfs.Span) (io.Closer, error) {
	verb := "lock"
	if vfs.OnlyShared(spans) {
		verb = "share"
	}
	if err := s.do(Op{Verb: verb, Name: name}, func() error { return nil }); err != nil {
		return nil, err
	}
	l := &lock{s.disk, name, spans}
	for !l.tryAcquire() {
		select {
		case <-time.After(100 * time.Microsecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return l, nil
}

func (l *lock) tryAcquire() bool {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	for other := range l.disk.locks {
		for _, a := range other.spans {
			overlaps := func(b vfs.Span) bool {
				return a.Start < b.Start+b.Len && b.Start < a.Start+a.Len && (!a.Shared || !b.Shared)
			}
			if other.name == l.name && slices.ContainsFunc(l.spans, overlaps) {
				return false
			}
		}
	}
	l.disk.locks[l] = true
	return true
}

func (l *lock) Close() error {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	delete(l.disk.locks, l)
	return nil
}
