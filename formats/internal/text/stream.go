package text

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/decompress"
)

// A stream is the text of a file: unpacked, in UTF-8, and without its
// byte-order mark.
type stream struct {
	io.Reader
	mark     string // the byte-order mark that the file began with
	encoding string // what it is decoded from; empty for UTF-8
}

var byteOrderMarks = map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// openStream adds what it decompresses to unpacked, which may be nil.
func openStream(in formats.Input, unpacked *atomic.Int64) (*stream, error) {
	r, err := unpack(in, cmp.Or(unpacked, new(atomic.Int64)))
	if err != nil {
		return nil, err
	}
	head, err := fill(r, make([]byte, 0, 3))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s := &stream{encoding: in.Options.Encoding}
	for mark, name := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(mark)) {
			s.mark, s.encoding = mark, name
		}
	}
	s.Reader = io.MultiReader(bytes.NewReader(head[len(s.mark):]), r)
	charset, err := lookUpEncoding(s.encoding)
	if charset == nil {
		s.encoding = ""
		return s, err
	}
	s.Reader = charset.NewDecoder().Reader(s.Reader)
	return s, nil
}

// lookUpEncoding returns nil for UTF-8, which needs no decoding.
func lookUpEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	charset, err := htmlindex.Get(name)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid,
			"unknown encoding %q: use a name such as windows-1252, macintosh, shift_jis or utf-16le", name)
	}
	if canonical, _ := htmlindex.Name(charset); canonical == "utf-8" {
		return nil, nil
	}
	return charset, nil
}

// fill reads until buf is at its capacity, or r fails or ends.
func fill(r io.Reader, buf []byte) ([]byte, error) {
	for len(buf) < cap(buf) {
		n, err := r.Read(buf[len(buf):cap(buf)])
		if buf = buf[:len(buf)+n]; err != nil {
			return buf, err
		}
	}
	return buf, nil
}

func unpack(in formats.Input, size *atomic.Int64) (io.Reader, error) {
	file := io.NewSectionReader(in.File, 0, in.File.Size())
	if in.Options.Compression == "" {
		return file, nil
	}
	u := &unpacker{in: in, file: watchedReader{Reader: file}, size: size}
	packed := bufio.NewReaderSize(&u.file, 64<<10)
	var err error
	if u.text, err = decompress.NewReader(in.Options.Compression, packed); errors.Is(err, decompress.ErrUnknown) {
		return nil, unknownCompression(in.Options.Compression)
	} else if err != nil {
		return nil, u.explain(err)
	}
	if observer, ok := in.File.(formats.DecompressionObserver); ok {
		if text, done := observer.ObserveDecompression(); text != nil {
			u.text, u.done = io.TeeReader(u.text, text), done
		}
	}
	return u, nil
}

func unknownCompression(name string) error {
	return connector.Errorf(connector.ErrInvalid, "unknown compression %q: use gzip or zstd", name)
}

// An unpacker holds decompressed text to the byte limit, and tells damage from
// a failure to read the file.
type unpacker struct {
	in   formats.Input
	file watchedReader
	text io.Reader
	size *atomic.Int64
	done func() // if it is set, it is called at the end of the text
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.text.Read(p)
	if u.size.Add(int64(n)) > u.in.Limits.Bytes {
		return 0, errUnpacked(u.in)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = u.explain(err)
	} else if err != nil && u.done != nil {
		u.done()
	}
	return n, err
}

func errUnpacked(in formats.Input) error {
	return connector.Errorf(connector.ErrLimit, "%s: the read unpacks to more than the limit of %d bytes", in.Name, in.Limits.Bytes)
}

func (u *unpacker) explain(err error) error {
	if u.file.err != nil {
		return u.file.err
	}
	reason := "is not " + u.in.Options.Compression + " data, or is damaged: " + err.Error()
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		reason = "the " + u.in.Options.Compression + " data is cut off; fetch the whole file again"
	}
	return &connector.ParseError{File: u.in.Name, Reason: reason}
}

// A watchedReader remembers its failure.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
