package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/parallel"
	"github.com/berthdata/berth/internal/vfs"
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
	table   formats.Table // nil if the file is empty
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
	if o.content, err = r.openObject(ctx, f.Path, f.version); err != nil {
		return err
	}
	if f.Checksum == "" {
		if f.Checksum, err = vfs.Checksum(ctx, o.content, f.Size); err != nil {
			f.Checksum = ""
			return err
		}
	}
	if empty, err := isEmpty(o.content); empty || err != nil {
		return err
	}
	if o.table, err = r.open(ctx, f, o.content); err != nil {
		if bad, ok := errors.AsType[*connector.ParseError](err); ok && bad.Reason == formats.EmptyFile {
			o.table, err = nil, nil // It showed only when it was unpacked or decoded.
		}
		return err
	}
	o.sources, err = r.align(f, o.table.Layout())
	return err
}

func (r *reader) decode(ctx context.Context, f *file, o opened, emit sink) error {
	scan := connector.Scan{OnBadRow: r.onBadRow(f), Nested: r.shape.hasNested()}
	if names := slices.DeleteFunc(slices.Clone(o.sources), func(name string) bool { return name == "" }); len(names) < o.table.Layout().Schema.NumFields() {
		scan.Columns = names
	}
	opts := connector.RunOptions{Limits: r.opts.Limits, Progress: func(done, _ int64) { r.meter.reach(f, done) }}
	rows, err := formats.Read(ctx, o.table, scan, opts, connector.Origin{Resource: f.Path})
	if err != nil {
		return err
	}
	defer rows.Release()
	constants := make([]arrow.Array, r.schema.NumFields())
	for rows.Next() {
		batch, err := r.complete(ctx, f, o.sources, rows.RecordBatch(), constants)
		if err != nil {
			return err
		}
		err = emit(batch)
		f.Rows += batch.NumRows()
		if batch.Release(); err != nil {
			return err
		}
	}
	r.notes.add(f.Path, rows.Notes())
	if bad, ok := errors.AsType[*connector.ParseError](rows.Err()); ok {
		advise(bad)
	}
	return rows.Err()
}
