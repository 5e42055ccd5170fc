package upload

import (
	"context"
	"fmt"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/tempcopy"
)

// copyContent reads an upload of at most limit bytes to its end. The caller closes the result.
func copyContent(ctx context.Context, file File, limit int64) (*tempcopy.Copy, error) {
	content, err := tempcopy.New(ctx, &limitedSource{file: file, limit: limit})
	if err == nil && content.Size() == 0 { // Some formats would give no rows, and a store would then empty the table.
		content.Close()
		return nil, &connector.ParseError{File: file.Name, Reason: "the upload is empty, or was already read", Problem: connector.EmptyFile}
	}
	return content, err
}

// A limitedSource reads an upload, and fails once it is too large.
type limitedSource struct {
	file        File
	limit, size int64
}

func (s *limitedSource) Read(p []byte) (int, error) {
	n, err := s.file.Content.Read(p)
	if s.size += int64(n); s.size > s.limit {
		return 0, connector.Errorf(connector.ErrLimit, "%s has more than the limit of %d bytes", s.file.Name, s.limit)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		err = fmt.Errorf("reading %s: %w", s.file.Name, err)
	}
	return n, err
}
