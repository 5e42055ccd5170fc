package connector

import "context"

// A Counter is a [Run] that can count rows with less work than reading them takes.
type Counter interface {
	// Count must return exactly what [CountByReading] would. It should not apply [Limits.Rows], since it
	// returns no rows.
	Count(ctx context.Context, scan Scan) (int64, error)
}

// Count returns the exact number of rows that a scan selects, which is at most its Limit.
//
// Where it can, it uses metadata: the footers of Parquet files, the manifests of an Iceberg table,
// or a database's COUNT. Otherwise it reads only the columns that the filter needs. So a count that
// succeeds does not prove that every value can be read.
func Count(ctx context.Context, run Run, scan Scan) (int64, error) {
	if counter, ok := run.(Counter); ok {
		return counter.Count(ctx, scan)
	}
	return CountByReading(scan, func(scan Scan) (*Reader, error) { return run.Read(ctx, scan) })
}

// CountByReading counts the rows of a scan by passing it to read without its columns. A scan that has
// OnBadRow keeps them, because they can decide which rows are bad. It is for a [Counter] that has
// no faster way for this scan.
func CountByReading(scan Scan, read func(Scan) (*Reader, error)) (int64, error) {
	if scan.OnBadRow == nil {
		scan.Columns = []string{}
	}
	reader, err := read(scan)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	var rows int64
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	if err := reader.Err(); err != nil {
		return 0, err
	}
	return rows, nil
}
