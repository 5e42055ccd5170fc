package iofs

import (
	"context"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/tempcopy"
)

type randomAccessFile interface {
	fs.File
	io.ReaderAt
}

// A directObject is a [connector.Object] that reads an open file in place.
type directObject struct {
	file randomAccessFile
	name string

	// These are copies, since the FileInfo of an fstest.MapFS follows its file.
	size     int64
	modified time.Time
}

func (o *directObject) Size() int64  { return o.size }
func (o *directObject) Close() error { return o.file.Close() }

// ReadAt fails if the file's size or modification time shows that it was changed in place.
func (o *directObject) ReadAt(p []byte, off int64) (int, error) {
	if off >= o.size { // Some file systems call an offset past the end invalid.
		return 0, io.EOF
	}
	n, readErr := o.file.ReadAt(p, off)
	info, err := o.file.Stat()
	switch {
	case err != nil:
		return 0, classify(o.name, err)
	case info.Size() != o.size || !info.ModTime().Equal(o.modified):
		return 0, errChanged(o.name)
	case readErr != nil && (readErr != io.EOF || off+int64(n) < o.size): //nolint:errorlint // A wrapped EOF is a failure, not the end.
		return n, classify(o.name, readErr)
	}
	return n, readErr
}

// A copiedObject is a [connector.Object] for a file that can only be read in order, as one in a ZIP archive can.
// It copies the file at the first read, so that a file which exceeds a Run's limits is never unpacked.
type copiedObject struct {
	size    int64
	stop    context.CancelCauseFunc
	content func() (*tempcopy.Copy, error)
	once    sync.Once
}

func newCopiedObject(s store, name string, size int64, version string) *copiedObject {
	ctx, stop := context.WithCancelCause(context.Background())
	content := sync.OnceValues(func() (*tempcopy.Copy, error) { return copyVersion(ctx, s, name, version) })
	return &copiedObject{size: size, stop: stop, content: content}
}

// copyVersion copies a file, which must still have the given version.
func copyVersion(ctx context.Context, s store, name, version string) (*tempcopy.Copy, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	file, info, err := s.openVersion(name, version)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := tempcopy.New(ctx, file)
	if err != nil {
		return nil, classify(name, err)
	}
	if _, err := checkVersion(ctx, name, info, content, version); err != nil {
		content.Close()
		return nil, err
	}
	return content, nil
}

func (o *copiedObject) Size() int64 { return o.size }

func (o *copiedObject) ReadAt(p []byte, off int64) (int, error) {
	content, err := o.content()
	if err != nil {
		return 0, err
	}
	return content.ReadAt(p, off)
}

func (o *copiedObject) Close() error {
	o.once.Do(func() {
		o.stop(connector.Errorf(connector.ErrInvalid, "the file is closed"))
		if content, err := o.content(); err == nil {
			content.Close()
		}
	})
	return nil
}
