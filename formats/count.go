package formats

import "context"

// A RowCounter is a [SnapshotTable] whose metadata counts its rows, at a cost that is too high for [Layout.Rows].
type RowCounter interface {
	// CountRows must return exactly the number of rows that a scan with no filter would give.
	CountRows(ctx context.Context) (int64, error)
}
