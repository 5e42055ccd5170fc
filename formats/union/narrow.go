package union

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
)

// isNarrow tells whether the member has so few of the wanted columns that its batches,
// once they are filled up with NULLs, would be far larger than it made them.
func (v *view) isNarrow() bool { return len(v.from) > 4*len(v.Fields)+64 }

// A narrowCursor aligns the batches of a narrow member in slices, one to a job. Decoding
// is little work beside that, and is done in Next, since it tells how many jobs there are.
type narrowCursor struct {
	formats.Cursor
	view  *view
	index int

	rest arrow.RecordBatch // the member's rows that are not yet in a job, or nil
	err  error             // the fault that follows them
}

func (c *narrowCursor) Next() (formats.Job, error) {
	if c.rest == nil {
		decode, err := c.Cursor.Next()
		if err != nil {
			return nil, err
		}
		c.rest, c.err = decode()
	}
	own, err := c.nextSlice()
	return func() (arrow.RecordBatch, error) {
		return c.view.run(c.index, func() (arrow.RecordBatch, error) { return own, err })
	}, nil
}

// nextSlice takes rows from c.rest. Bad rows are reported with the first slice, and a
// fault that ends the scan with the last.
func (c *narrowCursor) nextSlice() (_ arrow.RecordBatch, err error) {
	all, rows := c.rest, int64(formats.BatchRows(len(c.view.from)))
	if all == nil || all.NumRows() <= rows {
		c.rest = nil
		return all, c.err
	}
	defer all.Release()
	if bad, ok := errors.AsType[*formats.BadRows](c.err); ok {
		err, c.err = &formats.BadRows{Rows: bad.Rows}, bad.Fatal
	}
	c.rest = all.NewSlice(rows, all.NumRows())
	return all.NewSlice(0, rows), err
}

func (c *narrowCursor) Close() {
	if c.rest != nil {
		c.rest.Release()
		c.rest = nil
	}
	c.Cursor.Close()
}
