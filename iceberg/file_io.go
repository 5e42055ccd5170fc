package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

type urlOpener func(ctx context.Context, url string) (connector.Object, error)

// A fileIO opens the files of a table for one operation, and counts the bytes that are read from
// them. It is safe for concurrent use.
type fileIO struct {
	ctx       context.Context
	folder    formats.Directory
	bytesRead atomic.Int64

	// Only openLocation needs these, so they are unset until the metadata has been read.
	paths   pathResolver
	openURL urlOpener // nil if URLs may not be followed
}

func newFileIO(ctx context.Context, folder formats.Directory) *fileIO {
	folder.Limits = folder.Limits.WithDefaults()
	return &fileIO{ctx: ctx, folder: folder}
}

// An inputFile is an open file that adds what is read from it to the count of its fileIO.
type inputFile struct {
	connector.Object
	name      string // its path in the store, or its URL
	bytesRead *atomic.Int64
}

func (f *inputFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.Object.ReadAt(p, off)
	f.bytesRead.Add(int64(n))
	return n, err
}

// IsRemote tells the Parquet reader whether each read is a network request.
func (f *inputFile) IsRemote() bool { return formats.IsRemote(f.Object) }

// openPath opens a file by its path in the store.
func (f *fileIO) openPath(name string) (*inputFile, error) {
	if f.ctx.Err() != nil {
		return nil, context.Cause(f.ctx)
	}
	object, err := f.folder.Store.Open(f.ctx, name, "")
	return &inputFile{Object: object, name: name, bytesRead: &f.bytesRead}, err
}

// openLocation opens a file by the location that the table's metadata records for it. If the file
// is missing, the error is [connector.ErrChanged], because the table itself does exist.
func (f *fileIO) openLocation(location string) (*inputFile, error) {
	var file *inputFile
	name, err := f.paths.resolve(location)
	if err == nil {
		file, err = f.openPath(name)
	} else if name = normalizeScheme(location); connector.IsURL(name) && f.openURL != nil {
		file = &inputFile{name: name, bytesRead: &f.bytesRead}
		file.Object, err = f.openURL(f.ctx, name)
	}
	if errors.Is(err, connector.ErrNotFound) {
		return nil, connector.Errorf(connector.ErrChanged, "%s is missing: its snapshot has expired, or the table was copied in part", name)
	}
	return file, err
}

// readPath returns the content of the file at a path in the store.
func (f *fileIO) readPath(name string) ([]byte, error) {
	file, err := f.openPath(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return f.readRange(file, 0, file.Size())
}

func (f *fileIO) readRange(file *inputFile, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > file.Size()-offset {
		return nil, errDamaged(file.name, "it is shorter than its manifest says")
	}
	if size > f.sizeLimit() {
		return nil, f.errTooLarge(file.name)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, offset, size), data)
	return data, err
}

// parquetInput returns an open file in the form that the Parquet reader takes.
func (f *fileIO) parquetInput(file *inputFile) formats.Input {
	return formats.Input{Name: file.name, File: file, Limits: f.folder.Limits}
}

// sizeLimit is the largest size, before or after decompression, of a file that is read into memory.
func (f *fileIO) sizeLimit() int64 {
	return min(int64(f.folder.Limits.FooterBytes), f.folder.Limits.Bytes)
}

func (f *fileIO) errTooLarge(name string) error {
	return connector.Errorf(connector.ErrLimit, "%s has more than %d bytes, the lesser of the limits bytes and footer_bytes", name, f.sizeLimit())
}

func errDamaged(file, format string, args ...any) error {
	return &connector.ParseError{File: file, Reason: fmt.Sprintf(format, args...)}
}

func errEncrypted(folder formats.Directory) error {
	return connector.Errorf(connector.ErrUnsupported, "%s: the table is encrypted", folder.Path)
}
