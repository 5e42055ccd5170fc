package iceberg

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A dataWriter stages rows as Parquet files, one file at a time. The rows of that file's partition
// stream through, while the others wait in a partitionBuffer. The file ends when it reaches the
// target size or when the buffer is full.
type dataWriter struct {
	ctx            context.Context
	stager         *fileStager
	columns        []field
	spec           *partitionSpec
	targetFileSize int64
}

func (w *dataWriter) write(rows batchSeq, partitioner *partitioner) (entries []*manifestEntry, _ error) {
	pull, stop := parallel.Pull2(rows)
	buffer := &partitionBuffer{ctx: w.ctx, pull: pull, partitioner: partitioner}
	defer buffer.release()
	defer stop()
	for {
		q, err := buffer.nextQueue()
		if err != nil {
			return nil, err
		}
		if q == nil {
			return entries, nil
		}
		e, err := w.writeFile(buffer, q)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
}

// writeFile stages one data file with rows from a queue.
func (w *dataWriter) writeFile(buffer *partitionBuffer, q *partitionQueue) (*manifestEntry, error) {
	if err := w.checkPartition(q.partition); err != nil {
		return nil, err
	}
	file, location, err := w.stager.create("data", ".parquet")
	if err != nil {
		return nil, err
	}
	out := &countingWriter{w: file}
	hasRows := false
	nextBatch := func() (arrow.RecordBatch, error) {
		ready, err := buffer.await(q)
		if err != nil {
			return nil, err
		}
		if !ready || hasRows && out.written.Load() >= w.targetFileSize {
			return nil, io.EOF
		}
		hasRows = true
		return buffer.take(q), nil
	}
	rows := feed.Reader(arrowSchema(w.columns), nextBatch, nil)
	defer rows.Release()
	measures, err := parquet.WriteWithMetrics(w.ctx, formats.Output{Writer: out}, rows)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	described, err := w.describe(location, out.written.Load(), measures)
	return &manifestEntry{DataFile: described, spec: w.spec, partition: q.partition, status: ice.EntryStatusADDED}, err
}

// checkPartition refuses a value that a manifest cannot store. Truncating a negative decimal can give it more digits.
func (w *dataWriter) checkPartition(partition []ice.Literal) error {
	for i, f := range w.spec.Fields {
		t, isDecimal := f.resultType.(ice.DecimalType)
		if value, ok := partition[i].(ice.DecimalLiteral); ok && isDecimal && len(appendDecimalCell(nil, value.Val)) > avroDecimalSize(t) {
			return connector.Errorf(connector.ErrInvalid, "%s takes a value beyond the range of %s", f.Transform, t)
		}
	}
	return nil
}

// describe returns what a manifest says about a new data file.
func (w *dataWriter) describe(location string, size int64, measures parquet.FileMetrics) (ice.DataFile, error) {
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lowerBounds, upperBounds := map[int][]byte{}, map[int][]byte{}
	for _, c := range measures.Columns {
		sizes[c.ID], values[c.ID], nulls[c.ID] = c.Bytes, measures.Rows, c.Nulls
		if c.NaNs != nil {
			nans[c.ID] = *c.NaNs
		}
		if c.Min == nil {
			continue
		}
		lower, upper := c.Min, c.Max
		switch t := findField(w.columns, c.ID).leaf().Type.(type) {
		case ice.DecimalType:
			lower, upper = trimSignBytes(lower), trimSignBytes(upper)
		case ice.UUIDType:
			if isUUIDRange(decodeLiteral(t, lower), decodeLiteral(t, upper)) {
				continue
			}
		}
		lowerBounds[c.ID], upperBounds[c.ID] = lower, upper
	}
	file, err := newParquetFile(location, measures.Rows, size)
	if err != nil {
		return nil, err
	}
	file.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans)
	file.LowerBoundValues(lowerBounds).UpperBoundValues(upperBounds).SplitOffsets(measures.RowGroupOffsets)
	return file.Build(), nil
}

// A countingWriter counts the bytes of a file. Another goroutine may read the count.
type countingWriter struct {
	w       io.Writer
	written atomic.Int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.w.Write(p)
}
