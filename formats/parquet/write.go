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
	elements, err := elementsOf(rows.Schema())
	if err != nil {
		return Measures{}, err
	}
	s, err := parseSchema(elements, connector.Limits{}.WithDefaults(), nil)
	if err != nil {
		return Measures{}, err
	}
	footer := newFooter(elements, s)
	if footer.Metadata, err = s.storeDurations(rows.Schema()); err != nil {
		return Measures{}, err
	}
	e := newEncoder(s)
	if err := e.setCompression(out.Options.Compression); err != nil {
		return Measures{}, err
	}
	w, c := newFileWriter(ctx, out.Writer, footer), cutter{rows: rows, schema: rows.Schema()}
	if err := w.writeAll(out.Threads, e.jobs(&c, nil)); err != nil {
		return Measures{}, err
	}
	return measureFile(s, &w.footer), nil
}

func newFooter(elements []meta.Element, s *schema) meta.File {
	return meta.File{
		Version: 2, Schema: elements, CreatedBy: "berth version 0.1.0",
		Orders: slices.Repeat([]meta.Order{{ByType: meta.Set}}, len(s.leaves)),
	}
}

// An encoder makes row groups under a schema.
type encoder struct {
	*schema
	styles []style // by leaf
}

func newEncoder(s *schema) encoder {
	return encoder{s, slices.Repeat([]style{{codec: meta.Snappy, bounded: true, indexed: true}}, len(s.leaves))}
}

// A groupJob makes the next row group of a file, or none. It is run exactly once.
type groupJob = func() (*rowGroup, error)

func failed(err error) groupJob { return func() (*rowGroup, error) { return nil, err } }

// jobs yields a job for each row group that c cuts, whose rows are sorted as given.
func (e encoder) jobs(c *cutter, sorting []meta.Sorting) iter.Seq[groupJob] {
	return func(yield func(groupJob) bool) {
		for {
			batches, err := c.next()
			if err != nil {
				if !c.ended {
					yield(failed(err))
				}
				return
			}
			d := e.newDraft(batches, sorting)
			if !yield(d.finish) {
				return
			}
			// No other group will keep the cores busy while the last is encoded. Those of
			// a wide table are large and share out evenly, so one is held at a time.
			const wide = 64
			for i := 1; (c.ended || len(e.fields) >= wide) && i < min(len(e.fields), runtime.GOMAXPROCS(0)); i++ {
				if !yield(d.assist) {
					return
				}
			}
		}
	}
}

// writeAll runs jobs in parallel, and writes their row groups and the footer.
func (w *fileWriter) writeAll(threads int, jobs iter.Seq[groupJob]) error {
	next, stop := parallel.Pull(jobs)
	defer stop()
	groups := parallel.Start(w.ctx, threads, func() (groupJob, error) {
		if job, ok := next(); ok {
			return job, nil
		}
		return nil, errLastGroup
	}, func(*rowGroup) {})
	defer groups.Close()
	for {
		g, err := groups.Next()
		if errors.Is(err, errLastGroup) {
			return w.finish()
		}
		if g != nil {
			err = w.add(g)
		}
		if err != nil {
			return err
		}
	}
}

// errLastGroup stands for io.EOF, with which a caller's reader could fail.
var errLastGroup = errors.New("no more row groups")
