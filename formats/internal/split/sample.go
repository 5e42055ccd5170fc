package split

import (
	"context"
	"errors"
	"io"

	"github.com/berthdata/berth/formats/internal/raw"
)

// The default sample is the rows that start in the first SampleBytes, and at least minSampleRows.
const (
	SampleBytes   = 1 << 20
	minSampleRows = 100
)

// ErrStop is returned by the visit function of [Body.Sample] or [Body.ReadAll] to end the pass
// early without an error.
var ErrStop = errors.New("no more rows are needed")

// Sample calls visit with each block of the sample that Options.Sample selects, in order.
// The last block is truncated to the rows of the sample. A block is valid only during the call.
// Sample reports whether it read the whole file.
//
// It fails on a fatal fault only if no row precedes the fault. Otherwise it stops there and
// leaves the error to the read, which may not get that far.
func (body *Body) Sample(ctx context.Context, visit func(*raw.Block) error) (wholeFile bool, err error) {
	r, err := body.NewReader(true, nil)
	if err != nil {
		return false, err
	}
	for rowsSeen := 0; ; {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		job, err := r.Next()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		b := job()
		if b == nil {
			continue
		}

		bytesSeen := b.Offset + int64(b.End)
		body.RowBytes = int(bytesSeen / int64(max(rowsSeen+len(b.Rows), 1)))
		if left := SampleBytes - bytesSeen; body.Options.Sample == 0 && left >= 0 {
			r.LimitNextChunk(int(left) + smallBlock) // Read little more than the sample.
		}

		continues := body.truncateToSample(b, rowsSeen)
		rows := len(b.Rows)
		if rowsSeen == 0 {
			err = body.leadingFatalError(b)
		}
		if err == nil {
			err = visit(b)
		}
		continues = continues && !b.HasFatalFault()
		b.Release()

		if errors.Is(err, ErrStop) {
			return false, nil
		}
		if err != nil || !continues {
			return false, err
		}
		rowsSeen += rows
	}
}

// ReadAll is like [Body.Sample] for every row of the file. It does not modify body.
func (body *Body) ReadAll(ctx context.Context, visit func(*raw.Block) error) error {
	all := *body
	all.Options.Sample = -1
	_, err := all.Sample(ctx, visit)
	return err
}

// truncateToSample removes the rows of b that are beyond the sample, and reports whether
// sampling continues after b.
func (body *Body) truncateToSample(b *raw.Block, rowsBefore int) (continues bool) {
	for i, row := range b.Rows {
		if !body.isInSample(rowsBefore+i, b.Offset+int64(row.Start)) {
			b.Truncate(row.Start)
			return false
		}
	}
	// After the final block, continuing finds the end of the file.
	return b.Final || body.isInSample(rowsBefore+len(b.Rows), b.Offset+int64(b.End))
}

func (body *Body) isInSample(row int, offset int64) bool {
	if limit := body.Options.Sample; limit != 0 {
		return limit < 0 || row < limit
	}
	return offset < SampleBytes || row < minSampleRows
}

// leadingFatalError returns the error of a fatal fault that precedes every row of b, or nil.
func (body *Body) leadingFatalError(b *raw.Block) error {
	for _, f := range b.Faults {
		if f.IsFatal() && b.RowsBefore(f.Start) == 0 {
			return b.FaultError(body.Name, f.NamingCodeFence())
		}
	}
	return nil
}
