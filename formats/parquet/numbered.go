package parquet

import (
	"context"

	"github.com/berthdata/berth/formats"
)

// A NumberedCursor tells where in the file the rows of each job lie, for a table
// format that deletes rows by their position.
type NumberedCursor struct{ *cursor }

// ScanNumbered is Scan on a table that [Format.Open] returned. Its jobs leave out
// none of their rows, so that each batch is a run of consecutive rows from First on.
func ScanNumbered(ctx context.Context, opened formats.Table, req formats.Request) (*NumberedCursor, error) {
	req.Select = nil
	c, err := opened.Scan(ctx, req)
	if err != nil {
		return nil, err
	}
	return &NumberedCursor{c.(*cursor)}, nil
}

// First returns the position in the file, from 0, of the first row of the latest job.
func (c *NumberedCursor) First() int64 { return c.latestFirstRow }
