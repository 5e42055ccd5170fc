// Package vfstest is a file system in memory that can fail at any operation,
// and can show every state that a power cut might leave.
//
// A test sets [Sim.Before] to watch or fail operations. At any point it can call [Sim.Kill] or
// [Sim.PowerCuts] to get copies of the disk as a crash would leave it.
//
// It is harsher than a real file system. A change to a directory is durable only once every
// directory that it touches is fsynced. Until then, any subset of such changes may survive, each
// as a unit. Content that was not fsynced may be truncated or have holes. After a failed fsync,
// no later one makes that file durable. Inode numbers are reused at once.
package vfstest

import (
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/vfs"
)

// A Sim is a [vfs.FS]. Set its fields only while no operation is running.
type Sim struct {
	// Before, if set, is called before each operation, and may use [Sim.Direct].
	// The error that it returns is the operation's; see also [ErrSkip] and [Late].
	// Calls of it never overlap.
	Before func(Op) error

	// Frozen stops the clock, as if everything happened within one of its ticks.
	Frozen bool

	*disk
	beforeMu sync.Mutex
}

var _ vfs.FS = (*Sim)(nil)

// New returns an empty file system.
func New() *Sim {
	s := &Sim{disk: newDisk(nil, 1e18)}
	s.root = s.newNode(fs.ModeDir | 0o755)
	return s
}

// Direct returns a view of the same files whose operations skip Before.
func (s *Sim) Direct() *Sim { return &Sim{Frozen: s.Frozen, disk: s.disk} }

// An Op is an operation that is about to happen.
type Op struct {
	Verb     string // such as "create", "sync", "syncdir" or "exchange"
	Name, To string
	Writes   bool // it changes something, or makes something durable
}

func (op Op) String() string { return strings.TrimSpace(op.Verb + " " + op.Name + " " + op.To) }

// IsSync tells whether op syncs a file or a folder.
func (op Op) IsSync() bool { return strings.HasPrefix(op.Verb, "sync") }

// ErrSkip from [Sim.Before] makes an operation succeed without doing anything.
var ErrSkip = errors.New("skipped")

// Late from [Sim.Before] lets an operation happen and then fail with Err.
type Late struct{ Err error }

func (l Late) Error() string { return l.Err.Error() }

// do calls Before, and then runs one operation under the lock, unless Before has failed or skipped it.
func (s *Sim) do(op Op, work func() error) (err error) {
	if s.Before != nil {
		s.beforeMu.Lock()
		err = s.Before(op)
		s.beforeMu.Unlock()
	}
	if errors.Is(err, ErrSkip) {
		return nil
	}
	if late, ok := errors.AsType[Late](err); ok || err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err = work(); ok {
			err = late.Err
		}
	}
	if err != nil {
		return &fs.PathError{Op: op.Verb, Path: op.Name, Err: err}
	}
	return nil
}

func (s *Sim) tick() int64 {
	if !s.Frozen {
		s.clock += 1001
	}
	return s.clock
}

// newNode takes the lowest inode number that no name and no open file has.
func (s *Sim) newNode(mode fs.FileMode) *node {
	used := map[uint64]bool{0: true}
	for n := range s.open {
		used[n.info.Inode] = true
	}
	s.root.walk(func(n *node) { used[n.info.Inode] = true })
	now := s.tick()
	n := &node{info: vfs.Info{Mode: mode, Born: now, Modified: now, Changed: now}}
	for used[n.info.Inode] {
		n.info.Inode++
	}
	if mode.IsDir() {
		n.entries = map[string]*node{}
	}
	return n
}
