package parquet

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A cursor cuts the row groups that may match into batches.
type cursor struct {
	ctx          context.Context
	table        *table
	req          formats.Request
	fields       []*schemaNode
	schema       *arrow.Schema
	materializer lateMaterializer

	pendingGroups  []int // still to be started
	current        *rowGroupReader
	rowsIssued     int64 // rows
	latestFirstRow int64 // in the file, of the latest job

	groupsRead, groupsSkipped atomic.Int64
}

func (t *table) Scan(ctx context.Context, req formats.Request) (_ formats.Cursor, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	c := t.newCursor(ctx, req)
	may, err := t.mayMatch(req)
	if err != nil {
		return nil, err
	}
	for i, may := range may {
		if !may {
			c.groupsSkipped.Add(1)
		} else if t.footer.RowGroups[i].NumRows > 0 {
			c.pendingGroups = append(c.pendingGroups, i)
		}
	}
	return c, nil
}

func (t *table) newCursor(ctx context.Context, req formats.Request) *cursor {
	req.Unpacked = cmp.Or(req.Unpacked, new(atomic.Int64))
	c := &cursor{ctx: ctx, table: t, req: req}
	for _, i := range req.Fields {
		c.fields = append(c.fields, t.schema.fields[i])
	}
	c.schema = arrow.NewSchema(arrowFields(c.fields), nil)
	c.materializer.init(req, t.usualBytes)
	return c
}

// usualBytes returns what a field takes in the first row group.
func (t *table) usualBytes(field int) (size int64) {
	if len(t.footer.RowGroups) > 0 {
		for _, l := range t.schema.fields[field].leaves {
			size += t.footer.RowGroups[0].Columns[l.index].MetaData.TotalUncompressedSize
		}
	}
	return size
}

// mayMatch tells which row groups could hold a row that req wants.
func (t *table) mayMatch(req formats.Request) ([]bool, error) {
	if req.MayMatch == nil {
		return slices.Repeat([]bool{true}, len(t.footer.RowGroups)), nil
	}
	var asked []int
	may := req.MayMatch(len(t.footer.RowGroups), func(field int) formats.Bounds {
		asked = append(asked, field)
		return t.bounds(field)
	})
	for _, field := range asked {
		if err := t.sieve(may, field, req); err != nil {
			return nil, err
		}
	}
	return may, nil
}

func (c *cursor) Next() (_ formats.Job, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	for c.current == nil || len(c.current.pending) == 0 {
		if len(c.pendingGroups) == 0 {
			// A lookup comes down to about one job. Other scans have better uses for a core.
			if last := c.current; last != nil && c.groupsRead.Load() == 1 && c.groupsSkipped.Load() > 0 {
				c.current = nil
				return last.latestJob.assist, nil
			}
			return nil, io.EOF
		}
		if c.current, err = c.openRowGroup(c.pendingGroups[0]); err != nil {
			return nil, err
		}
		c.pendingGroups = c.pendingGroups[1:]
	}
	rows := min(int64(c.current.pending[0].len()), c.current.batchRows)
	if c.req.Limit > 0 {
		// Batches start at the limit, and grow in case a filter drops rows.
		rows = min(rows, max(c.req.Limit, c.rowsIssued, 1024))
	}
	j := c.current.nextJob(c.current.limiter.limitRows(c.ctx, c.current.pending[0].from, int(rows)))
	c.rowsIssued, c.latestFirstRow = c.rowsIssued+int64(j.numRows), j.group.firstRow+int64(j.firstRow)
	return j.run, nil
}

func (c *cursor) Stats() connector.Stats {
	return connector.Stats{FilesRead: 1, RowGroupsRead: c.groupsRead.Load(), RowGroupsSkipped: c.groupsSkipped.Load()}
}

func (c *cursor) Notes() []string { return nil }

// Close has nothing to do: what a scan holds between batches is ordinary memory.
func (c *cursor) Close() {}
