package union

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
)

// isNarrow reports whether the file has so few of the requested columns that filling in the others
// with NULLs would make its batches far larger than its format intended.
func (p *projection) isNarrow() bool {
	// A batch may grow by this factor, and by this many columns more.
	const maxGrowth, spareColumns = 4, 64
	return len(p.sources) > maxGrowth*len(p.fileRequest.Fields)+spareColumns
}

// A narrowCursor is a projectedCursor for a narrow file. It bounds the size of the converted
// batches by cutting each batch of the file into slices, and converting one slice in each job.
//
// Next does the decoding itself, because the number of jobs depends on the number of rows.
// Decoding a few columns is cheap compared with the conversion.
type narrowCursor struct {
	formats.Cursor
	projection *projection
	member     int

	pending    arrow.RecordBatch // decoded rows that are not yet in a job, or nil
	pendingErr error             // the error that was returned with those rows
}

func (c *narrowCursor) Next() (formats.Job, error) {
	if c.pending == nil {
		decode, err := c.Cursor.Next()
		if err != nil {
			return nil, err
		}
		c.pending, c.pendingErr = decode()
	}
	slice, err := c.nextSlice()
	return func() (arrow.RecordBatch, error) { return c.projection.convertResult(c.member, slice, err) }, nil
}

// nextSlice takes rows from c.pending. Skipped bad rows are reported with the first slice, and an
// error that ends the scan is reported with the last.
func (c *narrowCursor) nextSlice() (_ arrow.RecordBatch, err error) {
	batch := c.pending
	maxRows := int64(formats.MaxBatchRows(len(c.projection.sources)))
	if batch == nil || batch.NumRows() <= maxRows {
		c.pending = nil
		return batch, c.pendingErr
	}
	defer batch.Release()
	if bad, ok := errors.AsType[*formats.BadRows](c.pendingErr); ok {
		err = &formats.BadRows{Rows: bad.Rows}
		c.pendingErr = bad.Fatal
	}
	c.pending = batch.NewSlice(maxRows, batch.NumRows())
	return batch.NewSlice(0, maxRows), err
}

func (c *narrowCursor) Close() {
	if c.pending != nil {
		c.pending.Release()
		c.pending = nil
	}
	c.Cursor.Close()
}
