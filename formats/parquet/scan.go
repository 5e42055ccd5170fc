package parquet

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A cursor is one scan of a file. It opens the row groups that may match one after another, and
// returns a job for each batch. Next is called by one goroutine at a time, while the jobs that it
// has returned run concurrently.
type cursor struct {
	ctx          context.Context
	table        *table
	req          formats.Request
	fields       []*schemaNode // the requested fields
	schema       *arrow.Schema // of each batch
	materializer lateMaterializer

	pendingGroups  []int           // the row groups that have not been opened yet
	current        *rowGroupReader // nil if no row group is open
	rowsIssued     int64           // in all jobs so far
	latestFirstRow int64           // the position in the file of the latest job's first row

	groupsRead, groupsSkipped atomic.Int64
}

// Scan implements [formats.Table].
func (t *table) Scan(ctx context.Context, req formats.Request) (_ formats.Cursor, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	c := t.newCursor(ctx, req)
	mayMatch, err := t.newPruner(req).matchRowGroups()
	if err != nil {
		return nil, err
	}
	for i, groupMayMatch := range mayMatch {
		if !groupMayMatch {
			c.groupsSkipped.Add(1)
		} else if t.footer.RowGroups[i].NumRows > 0 {
			c.pendingGroups = append(c.pendingGroups, i)
		}
	}
	return c, nil
}

// newCursor returns a cursor with no pending row groups.
func (t *table) newCursor(ctx context.Context, req formats.Request) *cursor {
	req.DecompressedBytes = cmp.Or(req.DecompressedBytes, new(atomic.Int64))
	c := &cursor{ctx: ctx, table: t, req: req}
	for _, i := range req.Fields {
		c.fields = append(c.fields, t.schema.fields[i])
	}
	c.schema = arrow.NewSchema(arrowFields(c.fields), nil)
	c.materializer.init(req, t.typicalFieldBytes)
	return c
}

// typicalFieldBytes returns the uncompressed size of a field in the first row group.
func (t *table) typicalFieldBytes(field int) (size int64) {
	if len(t.footer.RowGroups) > 0 {
		for _, column := range t.schema.fields[field].leaves {
			size += t.footer.RowGroups[0].Columns[column.index].MetaData.TotalUncompressedSize
		}
	}
	return size
}

// Next implements [formats.Cursor].
func (c *cursor) Next() (_ formats.Job, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	for c.current == nil || len(c.current.pending) == 0 {
		if len(c.pendingGroups) == 0 {
			return c.finish()
		}
		if c.current, err = c.openRowGroup(c.pendingGroups[0]); err != nil {
			return nil, err
		}
		c.pendingGroups = c.pendingGroups[1:]
	}
	group := c.current
	next := group.pending[0]
	rows := min(int64(next.len()), group.batchRows)
	if c.req.BatchRows > 0 {
		rows = min(rows, c.req.BatchRows)
	}
	if c.req.Limit > 0 {
		// The first batch is about as long as the limit. Later ones grow, in case a filter drops rows.
		const minRows = 1024
		rows = min(rows, max(c.req.Limit, c.rowsIssued, minRows))
	}
	// Shorten the batch further if these rows would take too much memory once they are decoded.
	rowsWithinMemory := group.limiter.limitRows(c.ctx, next.from, int(rows))
	job := group.nextJob(rowsWithinMemory)
	c.rowsIssued += int64(job.numRows)
	c.latestFirstRow = group.firstRow + int64(job.firstRow)
	return job.run, nil
}

// finish is what Next returns once every batch has a job: usually io.EOF.
//
// A scan that was pruned down to one row group is a point lookup, which has about one job and
// leaves the other cores idle. Before io.EOF, such a scan returns one extra job. That job has no
// batch of its own, and lets a second core help to decode the last batch.
func (c *cursor) finish() (formats.Job, error) {
	last := c.current
	isPointLookup := c.groupsRead.Load() == 1 && c.groupsSkipped.Load() > 0
	if last == nil || !isPointLookup {
		return nil, io.EOF
	}
	c.current = nil
	return last.latestJob.assist, nil
}

func (c *cursor) Stats() connector.Stats {
	return connector.Stats{FilesRead: 1, RowGroupsRead: c.groupsRead.Load(), RowGroupsSkipped: c.groupsSkipped.Load()}
}

func (c *cursor) Notes() []string { return nil }

// Close does nothing, because a scan holds only garbage-collected memory between batches.
func (c *cursor) Close() {}

// A PositionCursor reports the position in the file of each job's rows. A table format needs that
// to apply deletes by position.
type PositionCursor struct{ *cursor }

// ScanWithPositions starts a scan of a table that [Format.Open] returned. Its jobs do not filter their
// rows, so each batch holds consecutive rows of the file, starting at [PositionCursor.FirstRow].
func ScanWithPositions(ctx context.Context, opened formats.Table, req formats.Request) (*PositionCursor, error) {
	req.Select = nil
	c, err := opened.Scan(ctx, req)
	if err != nil {
		return nil, err
	}
	return &PositionCursor{c.(*cursor)}, nil
}

// FirstRow returns the zero-based position in the file of the first row of the latest job.
func (c *PositionCursor) FirstRow() int64 { return c.latestFirstRow }
