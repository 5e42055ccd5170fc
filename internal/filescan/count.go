package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ connector.Counter = (*Run)(nil)

// Count implements [connector.Counter]. Parquet needs no special case, because a scan of no columns reads only
// the footer of each file.
func (r *Run) Count(ctx context.Context, scan connector.Scan) (_ int64, err error) {
	ctx, finish, err := r.StartTask(ctx)
	if err != nil {
		return 0, err
	}
	defer finish()
	defer fault.Recover(connector.ErrInvalid, &err)
	source, err := r.openSource(ctx, scan)
	if err != nil {
		return 0, err
	}
	if source.snapshot != nil && scan.Where == nil && scan.Limit >= 0 {
		if counter, ok := source.snapshot.WithView(source.view).(formats.RowCounter); ok {
			rows, err := counter.CountRows(ctx)
			if scan.Limit > 0 {
				rows = min(rows, scan.Limit)
			}
			return rows, err
		}
	}
	options := r.Options
	options.Limits.Rows = 0
	return connector.CountByReading(scan, func(scan connector.Scan) (*connector.Reader, error) {
		return formats.Read(ctx, source.tableForFilter(scan.Where), scan, options, source.Origin)
	})
}
