package text

import (
	"bytes"
	"errors"
	"io"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A cutter reads a stream in chunks that most likely end with a record.
type cutter struct {
	src     *Source
	stream  *stream
	size    int    // of the next chunk
	maxSize int    // to which chunks grow
	rest    []byte // read, and not yet handed out
	done    bool
	footer  []byte // once it is done
}

// next returns a buffer from package pool, or io.EOF after the final one.
func (c *cutter) next() (chunk []byte, final bool, err error) {
	if c.done {
		return nil, false, io.EOF
	}
	size := max(c.size, 2*len(c.rest))
	c.size = min(2*c.size, c.maxSize)
	chunk = append(pool.Get(size)[:0], c.rest...)
	for ; ; size *= 2 {
		chunk = pool.Grow(chunk, size-len(chunk))
		read, err := fill(c.stream, chunk[:len(chunk):size])
		chunk = chunk[:len(read)]
		body := chunk[:WithoutFooter(chunk, c.src.Options.SkipFooter)]
		if errors.Is(err, io.EOF) {
			c.done, c.footer = true, bytes.Clone(chunk[len(body):])
			return body, true, nil
		}
		if err != nil {
			pool.Put(chunk)
			return nil, false, err
		}
		cut := c.src.Syntax.Cut(body)
		if cut == 0 && len(chunk) > c.src.Limits.RecordBytes {
			cut = len(chunk) - 1 // Splitting finds the record that is too long.
		}
		if cut > 0 {
			c.rest = append(c.rest[:0], chunk[cut:]...)
			return chunk[:cut], false, nil
		}
	}
}

// WithoutFooter returns the length of text without its last lines, of which
// blank ones are not counted.
func WithoutFooter(text []byte, lines int) int {
	for ; lines > 0 && len(text) > 0; lines-- {
		text = bytes.TrimRight(text, " \t\r\n")
		text = text[:LastLineEnd(text)]
	}
	return len(text)
}
