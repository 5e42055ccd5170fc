package connector

import "context"

// Collect reads the rows of a scan into a slice, with the rules of [Rows]. It holds all of them in
// memory, so give the scan a Limit, or the Run [Limits], unless the table is known to be small.
//
// If the read fails, Collect returns no rows. If it succeeds, the slice is never nil, so that
// encoding/json writes an empty one as [].
func Collect[T any](ctx context.Context, run Run, scan Scan) ([]T, error) {
	reader, err := run.Read(ctx, scan)
	if err != nil {
		return nil, err
	}
	rows := []T{}
	for row, err := range Rows[T](reader) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
