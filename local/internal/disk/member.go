package disk

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// A Member is a file of a [FileSet]. Until it is pinned, and past the budgets for
// that, it reads only while its name leads to the same, untouched file.
type Member struct {
	Path     string
	Resolved string // with links followed
	Info     vfs.Info

	fs      vfs.FS
	at      string // where its content is
	content []byte
	held    *heldFile
}

// Size returns the length of the content.
func (m *Member) Size() int64 { return m.Info.Size }

// Bytes returns the content if that is held in memory, and else nil.
func (m *Member) Bytes() []byte { return m.content }

// ReadAt reads the content that was listed, or fails with connector.ErrChanged.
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
	file, err := fsys.Open(m.at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed(m.Path)
	}
	return file, classify(m.Path, err)
}

func (m *Member) capture(fsys vfs.FS) error {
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
