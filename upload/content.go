package upload

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// maxInMemory is the size up to which an upload needs no temporary file.
const maxInMemory = 1 << 20

// A storedContent is a copy of an upload. Every format needs one, since they all read at several offsets at once.
type storedContent struct {
	formats.File
	remove func()
}

// copyContent reads an upload of at most limit bytes to its end.
func copyContent(ctx context.Context, file File, limit int64) (storedContent, error) {
	source := &limitedSource{ctx: ctx, file: file, limit: limit}
	head, err := io.ReadAll(io.LimitReader(source, maxInMemory+1))
	switch {
	case err != nil:
		return storedContent{}, err
	case len(head) == 0: // Some formats would give no rows, and a store would then empty the table.
		return storedContent{}, &connector.ParseError{File: file.Name, Reason: "the upload is empty, or was already read", Problem: connector.EmptyFile}
	case len(head) <= maxInMemory:
		return storedContent{File: bytes.NewReader(head), remove: func() {}}, nil
	}
	temp, err := os.CreateTemp("", "berth-upload-")
	if err != nil {
		return storedContent{}, err
	}
	// Where the system can remove an open file, not even a crash leaves it behind.
	isRemoved := os.Remove(temp.Name()) == nil
	remove := func() {
		temp.Close()
		if !isRemoved {
			os.Remove(temp.Name())
		}
	}
	size, err := io.Copy(temp, io.MultiReader(bytes.NewReader(head), source))
	if err != nil {
		remove()
		return storedContent{}, err
	}
	return storedContent{File: io.NewSectionReader(temp, 0, size), remove: remove}, nil
}

// A limitedSource reads an upload, and fails once it is too large or ctx has ended.
type limitedSource struct {
	ctx         context.Context
	file        File
	limit, size int64
}

func (s *limitedSource) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	n, err := s.file.Content.Read(p)
	if s.size += int64(n); s.size > s.limit {
		return 0, connector.Errorf(connector.ErrLimit, "%s has more than the limit of %d bytes", s.file.Name, s.limit)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		err = fmt.Errorf("reading %s: %w", s.file.Name, err)
	}
	return n, err
}
