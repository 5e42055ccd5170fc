package parquet

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Write encodes row groups in parallel. Its bytes do not depend on the number of threads.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	m, err := WriteMeasured(ctx, out, rows)
	return m.Rows, err
}

// WriteMeasured is [Format.Write], and describes what it wrote.
func WriteMeasured(ctx context.Context, out formats.Output, rows array.RecordReader) (_ Measures, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	elements, err := schemaElements(rows.Schema())
	if err != nil {
		return Measures{}, err
	}
	s, err := parseSchema(elements, connector.Limits{}.WithDefaults(), nil)
	if err != nil {
		return Measures{}, err
	}
	footer := newFooter(elements, s)
	if footer.KeyValueMetadata, err = s.storeDurations(rows.Schema()); err != nil {
		return Measures{}, err
	}
	e := newRowGroupEncoder(s)
	if err := e.setCompression(out.Options.Compression); err != nil {
		return Measures{}, err
	}
	w, c := newFileWriter(ctx, out.Writer, footer), rowGroupSplitter{rows: rows, schema: rows.Schema()}
	if err := w.writeAll(out.Threads, e.jobs(&c, nil)); err != nil {
		return Measures{}, err
	}
	return measureFile(s, &w.footer), nil
}

func newFooter(elements []meta.SchemaElement, s *schema) meta.FileMetaData {
	return meta.FileMetaData{
		Version: 2, Schema: elements, CreatedBy: "berth version 0.1.0",
		ColumnOrders: slices.Repeat([]meta.ColumnOrder{{TypeOrder: meta.Present}}, len(s.leaves)),
	}
}

// An rowGroupEncoder makes row groups under a schema.
type rowGroupEncoder struct {
	schema     *schema
	properties []columnProperties // by leaf
}

func newRowGroupEncoder(s *schema) rowGroupEncoder {
	return rowGroupEncoder{s, slices.Repeat([]columnProperties{{codec: meta.Snappy, writeBounds: true, writePageIndex: true}}, len(s.leaves))}
}

// A rowGroupJob makes the next row group of a file, or none. It is run exactly once.
type rowGroupJob = func() (*outputRowGroup, error)

func failedJob(err error) rowGroupJob { return func() (*outputRowGroup, error) { return nil, err } }

// jobs yields a job for each row group that c cuts, whose rows are sorted as given.
func (e rowGroupEncoder) jobs(c *rowGroupSplitter, sorting []meta.SortingColumn) iter.Seq[rowGroupJob] {
	return func(yield func(rowGroupJob) bool) {
		for {
			batches, err := c.next()
			if err != nil {
				if !c.ended {
					yield(failedJob(err))
				}
				return
			}
			d := e.newBuilder(batches, sorting)
			if !yield(d.finish) {
				return
			}
			// No other group will keep the cores busy while the last is encoded. Those of
			// a wide table are large and share out evenly, so one is held at a time.
			const wide = 64
			for i := 1; (c.ended || len(e.schema.fields) >= wide) && i < min(len(e.schema.fields), runtime.GOMAXPROCS(0)); i++ {
				if !yield(d.assist) {
					return
				}
			}
		}
	}
}

// writeAll runs jobs in parallel, and writes their row groups and the footer.
func (w *fileWriter) writeAll(threads int, jobs iter.Seq[rowGroupJob]) error {
	next, stop := parallel.Pull(jobs)
	defer stop()
	groups := parallel.Start(w.ctx, threads, func() (rowGroupJob, error) {
		if job, ok := next(); ok {
			return job, nil
		}
		return nil, errNoMoreRowGroups
	}, func(*outputRowGroup) {})
	defer groups.Close()
	for {
		g, err := groups.Next()
		if errors.Is(err, errNoMoreRowGroups) {
			return w.finish()
		}
		if g != nil {
			err = w.writeRowGroup(g)
		}
		if err != nil {
			return err
		}
	}
}

// errNoMoreRowGroups stands for io.EOF, with which a caller's reader could fail.
var errNoMoreRowGroups = errors.New("no more row groups")
