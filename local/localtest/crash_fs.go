package localtest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/vfs"
)

var errKilled = errors.New("localtest has killed this host")

// A step is a change to the disk, or the return from a call, while the journal holds its locks.
type step struct {
	number int   // counted from 1
	point  Point // empty unless the step is one of the named points
}

// A crashFS is a file system that refuses every change, from the first step for which crashAt is true.
// That is how it kills the [Host], which is the code under test.
type crashFS struct {
	vfs.FS
	crashAt func(step) bool

	mu       sync.Mutex
	locks    int // how many exclusive locks the journal holds
	steps    int
	renamed  bool   // a file outside .berth has changed
	killedAt string // describes the step at which the host was killed; empty while it is alive
}

// survives counts a step, and reports whether the host is still alive to take it. The caller holds mu.
func (c *crashFS) survives(what string, points ...Point) bool {
	if c.killedAt == "" && c.locks > 0 {
		c.steps++
		if c.renamed {
			points = append(points, AfterRename)
		}
		const noPoint Point = "" // Even a step that is at no named point can be chosen by its number.
		for _, point := range append(points, noPoint) {
			if c.crashAt(step{number: c.steps, point: point}) {
				c.killedAt = what
			}
		}
	}
	return c.killedAt == ""
}

// change calls do as one step, unless the host is killed first.
func (c *crashFS) change(what string, do func() error, points ...Point) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.survives(what, points...) {
		return errKilled
	}
	return do()
}

func (c *crashFS) Create(name string) (w vfs.Writer, err error) {
	err = c.change("create "+name, func() error {
		w, err = c.FS.Create(name)
		return err
	})
	return w, err
}

func (c *crashFS) Mkdir(name string) error {
	return c.change("mkdir "+name, func() error { return c.FS.Mkdir(name) })
}

func (c *crashFS) MkdirPrivate(name string) error {
	return c.change("mkdir "+name, func() error { return c.FS.MkdirPrivate(name) })
}

func (c *crashFS) Remove(name string) error {
	return c.change("remove "+name, func() error { return c.FS.Remove(name) })
}

func (c *crashFS) Link(from, to string) error {
	return c.change("link "+from+" "+to, func() error { return c.FS.Link(from, to) })
}

func (c *crashFS) Rename(from, to string, mode vfs.RenameMode) error {
	what := "rename " + from + " " + to
	isWithinJournal := strings.HasPrefix(from, vfs.Private+"/") && strings.HasPrefix(to, vfs.Private+"/")
	if isWithinJournal {
		return c.change(what, func() error { return c.FS.Rename(from, to, mode) })
	}
	return c.change(what, func() error {
		err := c.FS.Rename(from, to, mode)
		c.renamed = c.renamed || err == nil
		return err
	}, BeforeRename)
}

func (c *crashFS) Lock(ctx context.Context, name string, spans ...vfs.Span) (io.Closer, error) {
	lock, err := c.FS.Lock(ctx, name, spans...)
	if err != nil || vfs.OnlyShared(spans) || strings.HasSuffix(name, "/claims") { // Neither a read nor a Preview has steps.
		return lock, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.locks++
	return crashLock{Closer: lock, fs: c}, nil
}

// A crashLock is an exclusive lock of the journal.
type crashLock struct {
	io.Closer
	fs *crashFS
}

// Close ends the goroutine of a host that was killed. The crash itself may happen on any of the
// journal's goroutines, but the last lock is always released on the host's own goroutine.
func (l crashLock) Close() error {
	err := l.Closer.Close()
	c := l.fs
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.locks-- }()
	var points []Point
	if c.renamed {
		points = append(points, BeforeReturn)
	}
	if isLastLock := c.locks == 1; !isLastLock {
		return err
	}
	if alive := c.survives("return", points...); !alive {
		runtime.Goexit()
	}
	return err
}
