package textio

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Reader reads the text of a file: decompressed, in UTF-8, and without a byte-order mark.
// It does not validate the text. Its decoder replaces invalid bytes with U+FFFD, and invalid
// bytes in a UTF-8 file are passed through.
type Reader struct {
	io.Reader
	ByteOrderMark string // the bytes of the mark that the file started with, or ""
	Encoding      string // the character set that is being decoded, or "" for UTF-8
}

var byteOrderMarks = map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// NewReader starts to read a file from its beginning. A byte-order mark overrides the option
// encoding.
//
// The number of bytes that the reader decompresses is added to unpacked, which may be nil or
// shared with other files. Reading fails once that sum exceeds the limit on bytes.
func NewReader(in formats.Input, unpacked *atomic.Int64) (*Reader, error) {
	content, err := openDecompressed(in, cmp.Or(unpacked, new(atomic.Int64)))
	if err != nil {
		return nil, err
	}
	const longestMark = 3
	head, err := Fill(content, make([]byte, 0, longestMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}

	r := &Reader{Encoding: in.Options.Encoding}
	for mark, name := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(mark)) {
			r.ByteOrderMark, r.Encoding = mark, name
		}
	}
	r.Reader = io.MultiReader(bytes.NewReader(head[len(r.ByteOrderMark):]), content)

	charset, err := lookUpEncoding(r.Encoding)
	switch {
	case err != nil:
		return nil, err
	case charset == nil:
		r.Encoding = ""
	default:
		r.Reader = charset.NewDecoder().Reader(r.Reader)
	}
	return r, nil
}

// lookUpEncoding returns the named character set, or nil for UTF-8, which needs no conversion.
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

// Fill appends to buf from r until buf is at its capacity, or r returns an error.
// That error is returned as it is, even if it is io.EOF.
func Fill(r io.Reader, buf []byte) ([]byte, error) {
	for len(buf) < cap(buf) {
		n, err := r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		if err != nil {
			return buf, err
		}
	}
	return buf, nil
}

// NotUTF8 is the reason that an error gives for invalid bytes in a file with no encoding option.
const NotUTF8 = "the text is not UTF-8; set encoding to the file's character set, such as windows-1252"

// FindInvalid checks text that r has returned for bytes that were invalid in the file. It returns
// the offset of the first and the reason to report, or -1 if there is none.
// It is safe for concurrent use.
func (r *Reader) FindInvalid(text []byte) (offset int, reason string) {
	if r.Encoding != "" {
		if offset = bytes.Index(text, []byte("\uFFFD")); offset < 0 {
			return -1, ""
		}
		return offset, "the text has a byte that is not valid in " + r.Encoding + "; set encoding to the file's character set"
	}
	if fastutf8.Valid(text) {
		return -1, ""
	}
	for offset < len(text) {
		c, size := utf8.DecodeRune(text[offset:])
		if c == utf8.RuneError && size == 1 {
			return offset, NotUTF8
		}
		offset += size
	}
	return -1, ""
}
