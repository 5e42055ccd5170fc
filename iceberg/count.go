package iceberg

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ formats.RowCounter = (*table)(nil)

// CountRows implements [formats.RowCounter]. It takes the count of each data file from the manifests,
// and opens only the files to which a delete file applies. The totals in a snapshot's summary would not
// do: they are optional, and include the rows that delete files have removed.
func (t *table) CountRows(ctx context.Context) (total int64, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	reader := t.newReader(ctx)
	plan, err := reader.planner.planAll()
	if err != nil {
		return 0, err
	}
	var toOpen []*scanTask
	for _, task := range plan.tasks {
		if task.hasDeletes() || task.Count() < 0 { // Opening the file reports a damaged count.
			toOpen = append(toOpen, task)
		} else {
			total += task.Count()
		}
	}
	countBatch := func(batch fileBatch) (int64, error) { return batch.rows.NumRows(), nil }
	for rows, err := range mapBatches(reader.data, toOpen, selectAll(nil), countBatch, func(int64) {}) {
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}
