package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A sink is lent batches with the schema of the table, and retains those that it keeps.
type sink func(arrow.RecordBatch) error

// A reader reads files, and the table itself, as rows of the table.
type reader struct {
	*opener
	schema *arrow.Schema // the columns of the shape, and then all others
}

// A fileError is a fault of one file, and no reason to give up on the others.
type fileError struct {
	file *file
	error
}

func (e *fileError) Unwrap() error { return e.error }

// An opened is a file that is ready to be read, or the reason why it is not.
type opened struct {
	content connector.Object
	table   formats.Table // nil if the file is empty, or a copy
	sources []string      // its names for the columns of the shape; "" for one that it lacks
	err     error
}

// read gives emit the rows of files, in order. It asks onFault whether a file's
// fault ends it.
func (r *reader) read(ctx context.Context, files []*file, emit sink, onFault func(*fileError) error) error {
	return parallel.InOrder(ctx, files, func(f *file) (o opened, _ error) {
		o.err = r.prepare(ctx, f, &o)
		return o, nil
	}, func(f *file, o opened) (err error) {
		if f.Rows = 0; o.err == nil && o.table != nil {
			o.err = r.decode(ctx, f, o, func(batch arrow.RecordBatch) error {
				err = emit(batch)
				return err
			})
		}
		if o.err == nil && o.table == nil {
			o.err = r.finishFingerprint(ctx, f, o.content)
		}
		if o.err == nil && f.copyOf == nil {
			o.err = r.checkEmptied(ctx, f)
		}
		if err != nil || o.err == nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return onFault(&fileError{f, o.err})
	}, func(o opened) {
		if o.content != nil {
			o.content.Close()
		}
	})
}

func stop(e *fileError) error { return e }

func (r *reader) prepare(ctx context.Context, f *file, o *opened) (err error) {
	if f.copyOf != nil {
		return nil
	}
	if o.content, err = r.openObject(ctx, f.Path, f.version); err != nil {
		return err
	}
	if o.content, err = r.startFingerprint(ctx, f, o.content); err != nil {
		return err
	}
	if empty, err := isEmpty(o.content); empty || err != nil {
		return err
	}
	if o.table, err = r.open(ctx, f, o.content); err != nil {
		if bad, ok := errors.AsType[*connector.ParseError](err); ok && bad.Problem == connector.EmptyFile {
			o.table, err = nil, nil // It showed only when it was unpacked or decoded.
		}
		return err
	}
	if err := r.checkRelated(f, o.table.Layout()); err != nil {
		return err
	}
	if f.fingerprint.isOpenHeader(o.table.Layout()) {
		o.table = nil
		return nil
	}
	o.sources, err = r.align(f, o.table.Layout())
	return err
}

func (r *reader) decode(ctx context.Context, f *file, o opened, emit sink) error {
	scan, layout := connector.Scan{Nested: r.shape.hasNested()}, o.table.Layout()
	names := slices.DeleteFunc(slices.Clone(o.sources), func(name string) bool { return name == "" })
	if len(names) < layout.Schema.NumFields() {
		scan.Columns = names
	}
	counter, opts := newRowCounter(f, func(connector.BadRow) error { return nil }), connector.RunOptions{Limits: r.opts.Limits}
	if !f.trial {
		counter.reject, opts.Progress = r.onBadRow(f), func(done, _ int64) { r.meter.reach(f, done) }
	}
	counter.configure(&scan, layout, names)
	emit = r.withArrivalTimes(f, counter, emit)
	armFingerprint(o.content)
	rows, err := formats.Read(ctx, o.table, scan, opts, connector.Origin{Resource: f.Path})
	if err != nil {
		return err
	}
	defer rows.Release()
	constants := make([]arrow.Array, r.schema.NumFields())
	for rows.Next() {
		skipped, err := counter.skip(rows.RecordBatch())
		if err == nil {
			err = r.emitRows(ctx, f, o.sources, rows.RecordBatch(), skipped, constants, emit)
		}
		if err != nil {
			return err
		}
	}
	r.notes.add(f.Path, rows.Notes())
	if bad, ok := errors.AsType[*connector.ParseError](rows.Err()); ok {
		r.advise(bad)
	}
	if rows.Err() != nil {
		return rows.Err()
	}
	if err := r.finishFingerprint(ctx, f, o.content); err != nil {
		return err
	}
	return counter.finish(layout.Options)
}

// emitRows gives emit the rows of a file's batch, except for the first few.
func (r *reader) emitRows(ctx context.Context, f *file, sources []string, parsed arrow.RecordBatch, skipped int64, constants []arrow.Array, emit sink) error {
	if skipped == parsed.NumRows() {
		return nil
	} else if skipped > 0 {
		parsed = parsed.NewSlice(skipped, parsed.NumRows())
		defer parsed.Release()
	}
	batch, err := r.complete(ctx, f, sources, parsed, constants)
	if err != nil {
		return err
	}
	defer batch.Release()
	err = emit(batch)
	f.Rows += batch.NumRows()
	return err
}
