package iceberg

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A batchSeq yields rows to write, in the table's schema. A batch is valid only until the next one
// is asked for, unless the consumer retains it.
type batchSeq = iter.Seq2[arrow.RecordBatch, error]

func batchesOf(rows array.RecordReader) batchSeq {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for rows.Next() {
			if !yield(rows.RecordBatch(), nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// lazyBatches calls open when the first batch is needed. If open is nil, there are no batches.
func lazyBatches(open func() (array.RecordReader, error)) batchSeq {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if open == nil {
			return
		}
		rows, err := open()
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Release()
		batchesOf(rows)(yield)
	}
}

func concatBatches(parts ...batchSeq) batchSeq {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, part := range parts {
			for batch, err := range part {
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

// releaseBatch releases a batch unless it is nil.
func releaseBatch(batch arrow.RecordBatch) {
	if batch != nil {
		batch.Release()
	}
}
