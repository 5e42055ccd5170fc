package iceberg

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// writeFile stages one data file of a queue's partition.
func (o *fanout) writeFile(q *queue) (*entry, error) {
	for i, f := range o.spec.Fields {
		if v := q.values[i]; f.result.class() == decimals && len(v) > f.result.avroSize() {
			return nil, connector.Errorf(connector.ErrInvalid, "%s takes a value beyond the range of %s", f.Transform, f.result.name)
		}
	}
	w, location, err := o.newFile("data", ".parquet")
	if err != nil {
		return nil, err
	}
	file := &fileFeed{fanout: o, queue: q, out: w, limit: o.targetSize()}
	rows := feed.Reader(arrowSchema(o.schema.Fields), file.next, nil)
	defer rows.Release()
	measures, err := parquet.WriteMeasured(o.ctx, formats.Output{Writer: file}, rows)
	if err == nil {
		err = w.Close()
	}
	e := &entry{status: added, location: location, format: "PARQUET", spec: o.spec, values: q.values, size: file.written.Load()}
	e.measure(measures, o.schema)
	return e, err
}

func (e *entry) measure(m parquet.Measures, s *schema) {
	e.rows, e.splits = m.Rows, m.Groups
	for _, c := range m.Columns {
		e.sizes, e.counts = append(e.sizes, metric[int64]{c.ID, c.Bytes}), append(e.counts, metric[int64]{c.ID, m.Rows})
		if e.nulls = append(e.nulls, metric[int64]{c.ID, c.Nulls}); c.NaNs != nil {
			e.nans = append(e.nans, metric[int64]{c.ID, *c.NaNs})
		}
		route := routeTo(s.Fields, c.ID)
		t := route[len(route)-1].Type
		if t.class() == decimals {
			c.Min, c.Max = value(c.Min).shortest(), value(c.Max).shortest()
		}
		if c.Min != nil && !t.isDisputed(c.Min, c.Max) {
			e.lows, e.highs = append(e.lows, metric[[]byte]{c.ID, c.Min}), append(e.highs, metric[[]byte]{c.ID, c.Max})
		}
	}
}

// A fileFeed gives one data file its rows, and counts its bytes.
type fileFeed struct {
	*fanout
	queue   *queue
	out     io.Writer
	written atomic.Int64
	limit   int64
	started bool
}

func (f *fileFeed) Write(p []byte) (int, error) {
	f.written.Add(int64(len(p)))
	return f.out.Write(p)
}

func (f *fileFeed) next() (arrow.RecordBatch, error) {
	q := f.queue
	for len(q.batches) == 0 && !f.ended && f.held < heldBytes {
		if err := f.fill(); err != nil {
			return nil, err
		}
	}
	if len(q.batches) == 0 || f.started && f.written.Load() >= f.limit {
		return nil, io.EOF
	}
	batch := q.batches[0]
	size := sizeOf(batch)
	q.batches[0] = nil
	q.batches, q.bytes, f.held, f.started = q.batches[1:], q.bytes-size, f.held-size, true
	return batch, nil
}

// targetSize is where a data file ends. A delete copies the files that it
// touches, so the default is a quarter of Iceberg's.
func (d *draft) targetSize() int64 {
	size := int64(128 << 20)
	if d.Piecemeal {
		size = 8 << 20
	}
	return d.meta.number("write.target-file-size-bytes", size)
}
