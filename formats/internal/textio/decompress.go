package textio

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/decompress"
)

// openDecompressed returns the content of a file, decompressed if its options say so.
func openDecompressed(in formats.Input, unpacked *atomic.Int64) (io.Reader, error) {
	file := io.NewSectionReader(in.File, 0, in.File.Size())
	if in.Options.Compression == "" {
		return file, nil
	}

	d := &decompressor{in: in, file: errorRecorder{Reader: file}, unpacked: unpacked}
	var err error
	d.content, err = decompress.NewReader(in.Options.Compression, bufio.NewReaderSize(&d.file, 64<<10))
	if errors.Is(err, decompress.ErrUnknown) {
		return nil, unknownCompressionError(in.Options.Compression)
	}
	if err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

func unknownCompressionError(name string) error {
	return connector.Errorf(connector.ErrInvalid, "unknown compression %q: use gzip or zstd", name)
}

// UnpackLimitError returns the error for a read that decompresses to more than the limit on bytes.
func UnpackLimitError(in formats.Input) error {
	return connector.Errorf(connector.ErrLimit, "%s: the read unpacks to more than the limit of %d bytes", in.Name, in.Limits.Bytes)
}

// A decompressor reads decompressed content. It enforces the limit on bytes, and distinguishes
// damaged data from a failure to read the file.
type decompressor struct {
	in       formats.Input
	file     errorRecorder
	content  io.Reader
	unpacked *atomic.Int64
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.content.Read(p)
	if d.unpacked.Add(int64(n)) > d.in.Limits.Bytes {
		return 0, UnpackLimitError(d.in)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.explain(err)
	}
	return n, err
}

// explain converts an error of the decompression library to the error for the user.
func (d *decompressor) explain(err error) error {
	if d.file.err != nil {
		return d.file.err
	}
	compression := d.in.Options.Compression
	reason := "is not " + compression + " data, or is damaged: " + err.Error()
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		reason = "the " + compression + " data is cut off; fetch the whole file again"
	}
	return &connector.ParseError{File: d.in.Name, Reason: reason}
}

// An errorRecorder remembers the last error of its reader, other than io.EOF.
type errorRecorder struct {
	io.Reader
	err error
}

func (r *errorRecorder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
