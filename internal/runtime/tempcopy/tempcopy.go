// Package tempcopy makes a stream readable at any offset, which every file format needs, in bounded memory.
package tempcopy

import (
	"bytes"
	"context"
	"io"
	"os"
)

// maxInMemory is the size up to which a copy needs no temporary file.
const maxInMemory = 1 << 20

// A Copy is all that a stream held. Its ReadAt is safe for concurrent use.
type Copy struct {
	*io.SectionReader
	file      *os.File // nil if the copy is in memory
	isRemoved bool
}

// New reads source to its end, or until ctx ends. The caller must close the result.
func New(ctx context.Context, source io.Reader) (*Copy, error) {
	source = WithContext(ctx, source)
	head, err := io.ReadAll(io.LimitReader(source, maxInMemory+1))
	if err != nil {
		return nil, err
	}
	if len(head) <= maxInMemory {
		return &Copy{SectionReader: io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head)))}, nil
	}
	file, err := os.CreateTemp("", "berth-copy-")
	if err != nil {
		return nil, err
	}
	// Where the system can remove an open file, not even a crash leaves it behind.
	c := &Copy{file: file, isRemoved: os.Remove(file.Name()) == nil}
	size, err := io.Copy(file, io.MultiReader(bytes.NewReader(head), source))
	if err != nil {
		c.Close()
		return nil, err
	}
	c.SectionReader = io.NewSectionReader(file, 0, size)
	return c, nil
}

// Close removes the temporary file, if there is one.
func (c *Copy) Close() {
	if c.file == nil {
		return
	}
	c.file.Close()
	if !c.isRemoved {
		os.Remove(c.file.Name())
	}
}

// WithContext returns a reader that fails once ctx has ended. It cannot interrupt a Read that is blocked.
func WithContext(ctx context.Context, source io.Reader) io.Reader { return contextReader{ctx, source} }

type contextReader struct {
	ctx    context.Context
	source io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.source.Read(p)
}
