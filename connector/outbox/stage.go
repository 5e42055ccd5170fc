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

// A stage takes the content of one item. It has no file until it is written to,
// and no buffer.
type stage struct {
	folder folder
	name   string
	file   vfs.Writer
	hash   *xxh3.Hasher
	size   int64
	err    error
}

func newStage(f folder, name string) *stage { return &stage{folder: f, name: name, hash: xxh3.New()} }

func (s *stage) Write(p []byte) (n int, err error) {
	if s.file == nil && s.err == nil {
		s.file, s.err = s.folder.Create(s.name)
	}
	if s.err == nil {
		n, s.err = s.file.Write(p)
		_, _ = s.hash.Write(p[:n])
		s.size += int64(n)
	}
	return n, s.err
}

// finish makes the content durable.
func (s *stage) finish() (size int64, sum uint64, err error) {
	if s.file != nil && s.err == nil {
		s.err = s.file.Sync()
	}
	return s.size, s.hash.Sum64(), s.err
}

func (s *stage) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// withStaged calls use with the content of an entry, if that is as it was staged.
func (e *entry[S]) withStaged(f folder, use func(*io.SectionReader) error) error {
	if e.Size == 0 {
		return use(io.NewSectionReader(strings.NewReader(""), 0, 0))
	}
	damaged := connector.Errorf(connector.ErrInvalid, "its staged content is gone or damaged; preview it again")
	file, err := f.Open(stagedFile(e.Plan, e.Number))
	if errors.Is(err, fs.ErrNotExist) {
		return damaged
	} else if err != nil {
		return err
	}
	defer file.Close()
	hash := xxh3.New()
	size, err := io.CopyBuffer(hash, io.NewSectionReader(file, 0, e.Size), make([]byte, min(e.Size, 256<<10)))
	if err != nil {
		return err
	}
	if size != e.Size || hash.Sum64() != e.Sum {
		return damaged
	}
	return use(io.NewSectionReader(file, 0, e.Size))
}
