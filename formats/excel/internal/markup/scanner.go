// Package markup reads and escapes the XML of a workbook.
//
// It supports the subset of XML that workbooks use: UTF-8 without a DTD, in which elements are
// identified by their local names. Unlike encoding/xml, it does not allocate for each token. It also
// lets the caller match common sequences of elements directly against the buffered bytes.
package markup

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// These errors are about the document itself. Any other error comes from its reader.
var (
	ErrMalformed = errors.New("its XML is malformed, cut off or not in UTF-8")
	ErrTooLong   = errors.New("a tag or text is too long")
)

// A Scanner walks through a document. After Child has entered an element, the caller leaves it with
// Skip, with Text, or by calling Child until that returns false. After an error, every element
// appears to end, so loops need no error checks of their own.
type Scanner struct {
	r     io.Reader
	buf   []byte
	pos   int
	limit int
	err   error

	name, attrs []byte // of the latest tag, in buf
	selfClosed  bool   // the latest tag was an empty-element tag, such as <c/>
}

// NewScanner reads a document in which no tag or text is longer than limit. Its
// buffer starts with size bytes.
func NewScanner(r io.Reader, size, limit int) *Scanner {
	return &Scanner{r: r, buf: make([]byte, 0, size), limit: limit}
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Fail records an error, unless there already is one.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Name returns the local name of the element just entered.
func (s *Scanner) Name() []byte { return s.name }

// Is reports whether the element just entered has this local name.
func (s *Scanner) Is(name string) bool { return string(s.name) == name }

// Child enters the next child of the current element. If there is none, it leaves the current
// element and returns false.
func (s *Scanner) Child() bool { return s.nextTag(nil) }

// Skip leaves the current element.
func (s *Scanner) Skip() {
	for depth := 1; depth > 0 && s.err == nil; {
		if s.Child() {
			depth++
		} else {
			depth--
		}
	}
}

// Text appends the text of the current element, which must have no children, and leaves the element.
func (s *Scanner) Text(dst []byte) []byte {
	if s.nextTag(&dst) {
		s.Fail(ErrMalformed)
	}
	return dst
}

// Buffered returns the unread bytes that happen to be in the buffer, which may be none. They start
// within the current element.
func (s *Scanner) Buffered() []byte {
	if s.selfClosed || s.err != nil {
		return nil
	}
	return s.buf[s.pos:]
}

// Advance skips the first n bytes of [Scanner.Buffered], which must be complete elements.
func (s *Scanner) Advance(n int) { s.pos += n }

// Finish reads the input to its end, so that a zip reader verifies its checksum. It returns the first error.
func (s *Scanner) Finish() error {
	if s.err == nil {
		_, s.err = io.Copy(io.Discard, s.r)
	}
	return s.err
}

// nextTag moves past the next start or end tag, and reports whether it was a start tag. If text is
// not nil, it appends the character data before the tag to *text.
func (s *Scanner) nextTag(text *[]byte) bool {
	if s.selfClosed {
		s.selfClosed = false
		return false
	}
	for s.err == nil {
		if before := s.readUntil("<"); text != nil {
			s.addText(text, before, decodeEntities)
		}
		for len(s.buf)-s.pos < 2 && s.err == nil {
			s.readMore()
		}
		switch rest := s.buf[s.pos:]; {
		case s.err != nil:
		case rest[0] == '/': // an end tag
			s.readUntil(">")
			return false
		case rest[0] == '?': // a processing instruction
			s.readUntil("?>")
		case rest[0] != '!':
			return s.startTag()
		case rest[1] == '-': // a comment
			s.readUntil("-->")
		case rest[1] == '[': // a CDATA section
			if data := s.readUntil("]]>"); text != nil {
				s.addText(text, bytes.TrimPrefix(data, []byte("![CDATA[")), keepEntities)
			}
		default:
			s.Fail(ErrMalformed)
		}
	}
	return false
}

func (s *Scanner) addText(text *[]byte, raw []byte, entities bool) {
	var ok bool
	if *text, ok = appendDecoded(*text, raw, entities); !ok {
		s.Fail(ErrMalformed)
	} else if len(*text) > s.limit {
		s.Fail(ErrTooLong)
	}
}

func (s *Scanner) startTag() bool {
	end := tagEnd(s.buf[s.pos:])
	for ; end < 0; end = tagEnd(s.buf[s.pos:]) {
		if !s.readMore() {
			return false
		}
	}
	tag := s.buf[s.pos : s.pos+end]
	s.pos += end + 1
	tag, s.selfClosed = bytes.CutSuffix(tag, []byte("/"))
	n := 0
	for n < len(tag) && tag[n] > ' ' {
		n++
	}
	s.name, s.attrs = localName(tag[:n]), tag[n:]
	return true
}

// tagEnd finds the first > that is not within quotes, or returns -1.
func tagEnd(b []byte) int {
	var quote byte
	for i, c := range b {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '>':
			return i
		case c == '"' || c == '\'':
			quote = c
		}
	}
	return -1
}

func localName(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

// RawAttr returns the value of the attribute with this local name, without unescaping it, or nil.
// The result is valid until the scanner moves.
func (s *Scanner) RawAttr(name string) []byte {
	for rest := s.attrs; ; {
		key, after, found := bytes.Cut(rest, []byte("="))
		if after = bytes.TrimSpace(after); !found || len(after) == 0 {
			return nil
		}
		var value []byte
		value, rest, _ = bytes.Cut(after[1:], after[:1])
		if key = bytes.TrimSpace(key); string(localName(key)) == name && !bytes.HasPrefix(key, []byte("xmlns")) {
			return value
		}
	}
}

// Attr returns the unescaped value of the attribute with this local name, or "".
func (s *Scanner) Attr(name string) string {
	value, ok := appendDecoded(nil, s.RawAttr(name), decodeEntities)
	if !ok {
		s.Fail(ErrMalformed)
	}
	return string(value)
}

// readUntil moves past the next occurrence of delimiter, and returns the bytes before it.
func (s *Scanner) readUntil(delimiter string) []byte {
	for {
		rest := s.buf[s.pos:]
		if i := bytes.Index(rest, []byte(delimiter)); i >= 0 {
			s.pos += i + len(delimiter)
			return rest[:i]
		}
		if !s.readMore() {
			return nil
		}
	}
}

// readMore at least doubles the unread bytes in the buffer, if the document has that many, and
// reports whether it succeeded. Reaching the end of the document is an error.
func (s *Scanner) readMore() bool {
	kept := len(s.buf) - s.pos
	if kept > s.limit {
		s.Fail(ErrTooLong)
	}
	if s.err != nil {
		return false
	}
	s.buf, s.pos = slices.Grow(append(s.buf[:0], s.buf[s.pos:]...), kept+1), 0
	for len(s.buf) < cap(s.buf) {
		n, err := s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			s.Fail(err)
			return false
		}
	}
	if len(s.buf) == kept {
		s.Fail(ErrMalformed)
	}
	return s.err == nil
}
