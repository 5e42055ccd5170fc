package formats

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A Producer yields the batches of one scan, or an error that ends it, and gives
// up each batch that it yields. A batch has every field of the table's schema;
// those that req does not ask for may hold anything.
type Producer func(ctx context.Context, req Request) iter.Seq2[arrow.RecordBatch, error]

// FromBatches returns a Table of rows that are made in memory, so that [Read]
// can project, filter and limit them like those of a file.
func FromBatches(schema *arrow.Schema, produce Producer) Table { return producedTable{schema, produce} }

type producedTable struct {
	schema  *arrow.Schema
	produce Producer
}

func (t producedTable) Layout() Layout { return Layout{Schema: t.schema, Rows: -1} }

func (t producedTable) Scan(ctx context.Context, req Request) (Cursor, error) {
	next, stop := parallel.Pull2(t.produce(ctx, req))
	return producedCursor{req.Fields, next, stop}, nil
}

type producedCursor struct {
	fields []int
	next   func() (arrow.RecordBatch, error, bool)
	stop   func()
}

func (c producedCursor) Next() (Job, error) {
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
		return pick(batch, c.fields), err
	}, nil
}

func (producedCursor) Stats() connector.Stats { return connector.Stats{} }
func (producedCursor) Notes() []string        { return nil }
func (c producedCursor) Close()               { c.stop() }
