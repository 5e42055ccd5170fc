package disk

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// A Member is a file of a [FileSet]. [Store.PinFileSet] loads it into memory or keeps it open,
// as far as the budgets allow. Otherwise each read opens it again, and fails if the file at its
// path has been changed or replaced.
type Member struct {
	Path     string
	Resolved string // Path with its links followed
	Info     vfs.Info

	fs      vfs.FS
	content []byte    // nil unless it is pinned in memory
	held    *heldFile // nil unless it is pinned by a descriptor
}

// Size returns the length of the content.
func (m *Member) Size() int64 { return m.Info.Size }

// Bytes returns the content if it is in memory, and otherwise nil.
func (m *Member) Bytes() []byte { return m.content }

// ReadAt reads the content that the file had when it was listed, or fails with [connector.ErrChanged].
func (m *Member) ReadAt(p []byte, off int64) (int, error) {
	switch {
	case m.content != nil:
		return bytes.NewReader(m.content).ReadAt(p, off)
	case m.held != nil:
		return m.held.ReadAt(p, off)
	}
	file, err := m.open(m.fs)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return readUnchanged(file, m.Path, m.Info, p, off)
}

func (m *Member) open(fsys vfs.FS) (vfs.Reader, error) {
	file, err := fsys.Open(m.Resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changedError(m.Path)
	}
	return file, classify(m.Path, err)
}

// load reads the content into memory.
func (m *Member) load(fsys vfs.FS) error {
	file, err := m.open(fsys)
	if err != nil {
		return err
	}
	defer file.Close()
	content := pool.Get(int(m.Size()))
	if _, err := readUnchanged(file, m.Path, m.Info, content, 0); err != nil {
		pool.Put(content)
		return err
	}
	m.content = content
	return nil
}

// keepOpen makes later reads go through one descriptor.
func (m *Member) keepOpen(d *Disk) error {
	file, err := m.open(d.fs)
	if err != nil {
		return err
	}
	held, err := newHeldFile(d, m.Resolved, file, m.Info)
	if err != nil {
		file.Close()
		return err
	}
	m.held = held
	return nil
}
