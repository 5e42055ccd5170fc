package formats

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A Producer yields the batches of one scan in order, or an error that ends the scan. It is
// called once for each scan, and scans may be concurrent.
//
// Each batch must have every field of the table's schema, though the fields that are not in
// req.Fields may hold any values. The producer must not release a batch that it has yielded.
type Producer func(ctx context.Context, req Request) iter.Seq2[arrow.RecordBatch, error]

// FromBatches returns a [Table] whose rows come from an iterator. It is the simplest way to
// implement a format, or to have [Read] project, filter and limit rows that are not in a file.
func FromBatches(schema *arrow.Schema, produce Producer) Table {
	return iteratorTable{schema: schema, produce: produce}
}

type iteratorTable struct {
	schema  *arrow.Schema
	produce Producer
}

func (t iteratorTable) Layout() Layout { return Layout{Schema: t.schema, Rows: -1} }

func (t iteratorTable) Scan(ctx context.Context, req Request) (Cursor, error) {
	next, stop := parallel.Pull2(t.produce(ctx, req))
	return iteratorCursor{fields: req.Fields, next: next, stop: stop}, nil
}

type iteratorCursor struct {
	fields []int
	next   func() (arrow.RecordBatch, error, bool)
	stop   func()
}

func (c iteratorCursor) Next() (Job, error) {
	batch, err, ok := c.next()
	if !ok {
		return nil, io.EOF
	}
	if batch == nil && err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		if batch == nil {
			return nil, nil
		}
		defer batch.Release()
		return selectColumns(batch, c.fields), err
	}, nil
}

func (iteratorCursor) Stats() connector.Stats { return connector.Stats{} }
func (iteratorCursor) Notes() []string        { return nil }
func (c iteratorCursor) Close()               { c.stop() }
