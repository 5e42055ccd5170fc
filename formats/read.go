package formats

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Describe returns the schema that [Read] would give for scan, and an estimate of the number of
// rows in the table. It leaves the Format and the Options of the result for the caller to set.
func Describe(table Table, scan connector.Scan, origin connector.Origin) (connector.Description, error) {
	layout := table.Layout()
	plan, err := planRead(layout, scan, origin.Resource, pool.Allocator)
	if err != nil {
		return connector.Description{}, err
	}
	plan.markInferredColumns(layout)
	description := connector.Description{Schema: plan.output.schema, Rows: estimateRows(layout), Origin: origin, Notes: layout.Notes}
	if multiFile, ok := table.(MultiFileTable); ok {
		description.MemberOrigins = multiFile.MemberOrigins
	}
	return description, nil
}

func estimateRows(layout Layout) int64 {
	if layout.Rows >= 0 {
		return layout.Rows
	}
	const typicalCellBytes = 10
	return layout.Size / int64(typicalCellBytes*max(1, layout.Schema.NumFields()))
}

// Read streams the rows of table that scan asks for. It ignores scan.Source and scan.Path.
// Errors name the table by origin.Resource.
//
// The rows arrive in file order, and no batch is empty. If a row cannot be decoded, the rows before
// it are delivered first. That does not hold if ctx is canceled, Limits.Rows is exceeded or scan.OnBadRow
// returns an error. A failure after the last row of scan.Limit is not reported, unless it is such an error
// from OnBadRow. Canceling ctx ends the read, and frees every batch but the current one.
func Read(ctx context.Context, table Table, scan connector.Scan, opts connector.RunOptions, origin connector.Origin) (*connector.Reader, error) {
	return ReadAndNotify(ctx, table, scan, opts, origin, func() {})
}

// ReadAndNotify is [Read] for a caller that must know when the table is no longer in use.
// If it succeeds, it calls onClose exactly once, however the read ends. If it fails, it never does.
func ReadAndNotify(
	ctx context.Context, table Table, scan connector.Scan, opts connector.RunOptions, origin connector.Origin, onClose func(),
) (_ *connector.Reader, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if opts.Allocator == nil {
		opts.Allocator = pool.Allocator
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	layout := table.Layout()
	plan, err := planRead(layout, scan, origin.Resource, opts.Allocator)
	if err != nil {
		return nil, err
	}
	plan.markInferredColumns(layout)
	args := readArgs{ctx: ctx, table: table, scan: scan, opts: opts, origin: origin, onClose: onClose}
	stream, err := startStream(args, table, plan)
	if err != nil {
		return nil, err
	}
	return connector.NewReader(plan.output.schema, origin, stream), nil
}
