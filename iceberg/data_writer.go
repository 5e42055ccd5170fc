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
	"github.com/berthdata/berth/internal/arrowutil/fanout"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A dataWriter stages rows as Parquet files, one file at a time. The rows of that file's partition
// stream through, while the others wait in a [fanout.Fanout]. The file ends when it reaches the
// target size or when its partition's turn ends.
type dataWriter struct {
	ctx            context.Context
	stager         *fileStager
	columns        []field
	spec           *partitionSpec
	targetFileSize int64
}

func (w *dataWriter) write(rows batchSeq, partitioner *partitioner) (entries []*manifestEntry, _ error) {
	byPartition := fanout.New(partitioner.split(rows))
	defer byPartition.Close()
	for {
		partition, err := byPartition.Turn()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return entries, context.Cause(w.ctx)
		}
		if err != nil {
			return nil, err
		}
		e, err := w.writeFile(partition.values, byPartition.Next)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
}

// writeFile stages one data file with rows of one partition, which next returns.
func (w *dataWriter) writeFile(partition []ice.Literal, next func() (arrow.RecordBatch, error)) (*manifestEntry, error) {
	if err := w.checkPartition(partition); err != nil {
		return nil, err
	}
	file, location, err := w.stager.create("data", ".parquet")
	if err != nil {
		return nil, err
	}
	out := &countingWriter{w: file}
	hasRows := false
	nextBatch := func() (arrow.RecordBatch, error) {
		if hasRows && out.written.Load() >= w.targetFileSize {
			return nil, io.EOF
		}
		hasRows = true
		return next()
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
	return &manifestEntry{DataFile: described, spec: w.spec, partition: partition, status: ice.EntryStatusADDED}, err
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
