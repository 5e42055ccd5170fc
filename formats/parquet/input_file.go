package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// An inputFile is the file that is being read, together with its name and the limits on reading it.
type inputFile struct {
	formats.Input
	footerOffset int64 // where the footer starts; set by readFooter
}

// isRemote reports whether each read is a request to a server, so that few large reads are best.
func (f *inputFile) isRemote() bool { return formats.IsRemote(f.File) }

// readAt fills all of b, or fails.
func (f *inputFile) readAt(b []byte, offset int64) error {
	n, err := f.File.ReadAt(b, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n < len(b) {
		return corruptf("the file is shorter than its stated size")
	}
	return nil
}

// readSection returns the bytes of a page index or a bloom filter header. These only save work,
// so a range that does not lie between the magic bytes and the footer is not an error: the
// result is then nil. An error means that the file could not be read.
func (f *inputFile) readSection(offset int64, size int32) ([]byte, error) {
	maxSize := min(f.footerOffset-offset, int64(f.Limits.PageBytes))
	if offset < int64(len(magic)) || size <= 0 || int64(size) > maxSize {
		return nil, nil
	}
	section := make([]byte, size)
	return section, f.wrapError(f.readAt(section, offset), "")
}

// decodeSection decodes the Thrift struct at the start of a section into v, and returns the
// number of bytes that it took. It returns 0 if the section is missing or corrupt.
func decodeSection[T any](f *inputFile, offset int64, size int32, v *T) (int, error) {
	section, err := f.readSection(offset, size)
	if err != nil {
		return 0, err
	}
	n, err := thrift.Decode(section, v)
	if err != nil {
		return 0, nil
	}
	return n, nil
}

// wrapError adds the name of the file to err, and that of the column unless it is empty. An error
// about corrupt data becomes a [connector.ParseError]. A nil error stays nil.
func (f *inputFile) wrapError(err error, column string) error {
	switch {
	case err == nil:
		return nil
	case encoding.IsCorrupt(err):
		return &connector.ParseError{File: f.Name, Column: column, Reason: err.Error()}
	case column != "":
		return fmt.Errorf("%s: column %q: %w", f.Name, column, err)
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

func (f *inputFile) errReadTooLarge() error {
	return connector.Errorf(connector.ErrLimit, "the read decompresses to more than the limit of %d bytes", f.Limits.Bytes)
}

// corruptf returns an error which says how the file breaks the format.
func corruptf(format string, args ...any) error {
	return encoding.CorruptError(fmt.Sprintf(format, args...))
}
