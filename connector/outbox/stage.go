package outbox

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A stageWriter writes the staged content of one item, and computes its checksum. It creates
// the file at the first Write, so an item without content has no file.
type stageWriter struct {
	store store
	name  string
	file  vfs.Writer
	hash  *xxh3.Hasher
	size  int64
	err   error // the first error, which finish reports even if Prepare ignored it
}

func newStageWriter(s store, name string) *stageWriter {
	return &stageWriter{store: s, name: name, hash: xxh3.New()}
}

func (w *stageWriter) Write(p []byte) (n int, err error) {
	if w.file == nil && w.err == nil {
		w.file, w.err = w.store.Create(w.name)
	}
	if w.err == nil {
		n, w.err = w.file.Write(p)
		_, _ = w.hash.Write(p[:n])
		w.size += int64(n)
	}
	return n, w.err
}

// finish fsyncs the content, and returns its size and checksum.
func (w *stageWriter) finish() (size int64, sum uint64, err error) {
	if w.file != nil && w.err == nil {
		w.err = w.file.Sync()
	}
	return w.size, w.hash.Sum64(), w.err
}

func (w *stageWriter) close() {
	if w.file != nil {
		w.file.Close()
	}
}

// withStaged verifies the checksum of the item's staged content, and then calls use with it.
func (e *entry[S]) withStaged(s store, use func(*io.SectionReader) error) error {
	if e.StagedSize == 0 {
		return use(io.NewSectionReader(strings.NewReader(""), 0, 0))
	}
	errDamaged := connector.Errorf(connector.ErrInvalid, "its staged content is gone or damaged; preview it again")
	file, err := s.Open(stagedFile(e.Plan, e.Number))
	if errors.Is(err, fs.ErrNotExist) {
		return errDamaged
	} else if err != nil {
		return err
	}
	defer file.Close()
	hash := xxh3.New()
	buffer := make([]byte, min(e.StagedSize, 256<<10))
	size, err := io.CopyBuffer(hash, io.NewSectionReader(file, 0, e.StagedSize), buffer)
	if err != nil {
		return err
	}
	if size != e.StagedSize || hash.Sum64() != e.StagedSum {
		return errDamaged
	}
	return use(io.NewSectionReader(file, 0, e.StagedSize))
}
