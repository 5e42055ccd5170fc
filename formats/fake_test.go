package formats_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeTable has a job for each batch. The last job also returns err.
type fakeTable struct {
	layout  formats.Layout
	batches []arrow.RecordBatch
	err     error
	before  func(ctx context.Context, job int) // if set, it runs first in each job

	request formats.Request
	started atomic.Int64
	closed  atomic.Int64
}

// tableOf returns a table of one column, x, with a batch for each JSON array.
func tableOf(t *testing.T, dt arrow.DataType, batches ...string) *fakeTable {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: dt, Nullable: true}}, nil)
	table := &fakeTable{layout: formats.Layout{Schema: schema, Rows: -1}}
	for _, values := range batches {
		arr := arrowtest.FromJSON(t, dt, values)
		batch := array.NewRecordBatch(schema, []arrow.Array{arr}, int64(arr.Len()))
		t.Cleanup(batch.Release)
		table.batches = append(table.batches, batch)
	}
	return table
}

func (f *fakeTable) Layout() formats.Layout { return f.layout }

func (f *fakeTable) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	f.request = req
	return &fakeCursor{fakeTable: f, ctx: ctx}, nil
}

type fakeCursor struct {
	*fakeTable
	ctx  context.Context
	next int
}

func (c *fakeCursor) Next() (formats.Job, error) {
	job := c.next
	if c.next++; job == len(c.batches) {
		return nil, io.EOF
	}
	return func() (_ arrow.RecordBatch, err error) {
		if c.started.Add(1); c.before != nil {
			c.before(c.ctx, job)
		}
		var fields []arrow.Field
		var columns []arrow.Array
		for _, i := range c.request.Fields {
			fields, columns = append(fields, c.layout.Schema.Field(i)), append(columns, c.batches[job].Column(i))
		}
		if job == len(c.batches)-1 {
			err = c.err
		}
		return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, c.batches[job].NumRows()), err
	}, nil
}

func (c *fakeCursor) Stats() connector.Stats { return connector.Stats{FilesRead: 1} }
func (c *fakeCursor) Notes() []string        { return []string{"from the cursor"} }
func (c *fakeCursor) Close()                 { c.closed.Add(1) }

var origin = connector.Origin{Resource: "t.fake"}

// read returns the rows and the error of a whole scan.
func read(t *testing.T, table formats.Table, scan connector.Scan, opts connector.RunOptions) ([]string, error) {
	opts.Allocator = arrowtest.Allocator(t)
	reader, err := formats.Read(t.Context(), table, scan, opts, origin)
	if err != nil {
		return nil, err
	}
	return arrowtest.Rows(noEmptyBatches{reader, t})
}

type noEmptyBatches struct {
	array.RecordReader
	t *testing.T
}

func (r noEmptyBatches) Next() bool {
	ok := r.RecordReader.Next()
	if ok && (r.RecordBatch().NumRows() == 0 || !r.RecordBatch().Schema().Equal(r.Schema())) {
		r.t.Errorf("a batch is empty or has another schema: %v", r.RecordBatch())
	}
	return ok
}
