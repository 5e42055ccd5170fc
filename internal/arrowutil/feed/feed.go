// Package feed turns a function that returns batches into a [connector.Reader].
package feed

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// Reader returns a reader of the batches that next returns, until next fails or returns io.EOF. The reader
// takes ownership of each batch. It has no origin, statistics or notes. If stop is not nil, it is called as the
// Close of [connector.Batches], and so may be called more than once.
func Reader(schema *arrow.Schema, next func() (arrow.RecordBatch, error), stop func()) *connector.Reader {
	return connector.NewReader(schema, connector.Origin{}, batches{next, stop})
}

type batches struct {
	next func() (arrow.RecordBatch, error)
	stop func()
}

func (b batches) Next() (arrow.RecordBatch, error) { return b.next() }
func (batches) Stats() connector.Stats             { return connector.Stats{} }
func (batches) Notes() []string                    { return nil }

func (b batches) Close() {
	if b.stop != nil {
		b.stop()
	}
}
