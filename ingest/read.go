package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A fileReader parses files, and converts their rows to those of the table.
type fileReader struct {
	cfg      *runConfig
	source   *source
	opener   *fileOpener
	view     *tableView
	rotation *rotationTracker
	spool    *rejectSpool
	meter    *progressMeter
	notes    *notes
}

// A readerFactory makes the openers and readers for the files of one table. Each of those works with
// one schema, and a run may try several schemas.
type readerFactory struct {
	cfg      *runConfig
	source   *source
	table    *targetTable
	rotation *rotationTracker
	spool    *rejectSpool
	meter    *progressMeter
	notes    *notes
}

// newReader returns a reader for a schema. It fails if the load cannot be carried out with that schema.
func (rf *readerFactory) newReader(learned learnedSchema) (*fileReader, error) {
	view, err := newTableView(rf.cfg, rf.table, learned)
	if err != nil {
		return nil, err
	}
	return rf.readerFor(view), nil
}

func (rf *readerFactory) readerFor(view *tableView) *fileReader {
	return &fileReader{
		cfg: rf.cfg, source: rf.source, opener: rf.newOpener(view.learned), view: view,
		rotation: rf.rotation, spool: rf.spool, meter: rf.meter, notes: rf.notes,
	}
}

// A fileError is a fault of one file, and no reason to give up on the others.
type fileError struct {
	file *file
	error
}

func (e *fileError) Unwrap() error { return e.error }

// An opened is a file that is ready to be read, or the reason why it is not.
type openedFile struct {
	content connector.Object
	table   formats.Table // nil if the file is empty, or a copy
	sources []string      // its names for the columns of the shape; "" for one that it lacks
	err     error
}

// read gives emit the rows of files, in order. It asks onFault whether a file's
// fault ends it.
func (r *fileReader) read(ctx context.Context, files []*file, emit sink, onFault func(*fileError) error) error {
	return parallel.InOrder(ctx, files, func(f *file) (o openedFile, _ error) {
		o.err = r.openFile(ctx, f, &o)
		return o, nil
	}, func(f *file, o openedFile) (err error) {
		if f.Rows = 0; o.err == nil && o.table != nil {
			o.err = r.decode(ctx, f, o, func(batch arrow.RecordBatch) error {
				err = emit(batch)
				return err
			})
		}
		if o.err == nil && o.table == nil {
			o.err = r.source.finishFingerprint(ctx, f, o.content)
		}
		if o.err == nil && f.copyOf == nil {
			o.err = r.rotation.checkEmptied(ctx, f)
		}
		if err != nil || o.err == nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return onFault(&fileError{f, o.err})
	}, func(o openedFile) {
		if o.content != nil {
			o.content.Close()
		}
	})
}

func stopAtFileError(e *fileError) error { return e }

func (r *fileReader) openFile(ctx context.Context, f *file, o *openedFile) (err error) {
	if f.copyOf != nil {
		return nil
	}
	if o.content, err = r.source.openObject(ctx, f.Path, f.version); err != nil {
		return err
	}
	if o.content, err = r.source.startFingerprint(ctx, f, o.content); err != nil {
		return err
	}
	if empty, err := isEmpty(o.content); empty || err != nil {
		return err
	}
	if o.table, err = r.opener.open(ctx, f, o.content); err != nil {
		if bad, ok := errors.AsType[*connector.ParseError](err); ok && bad.Problem == connector.EmptyFile {
			o.table, err = nil, nil // It showed only when it was unpacked or decoded.
		}
		return err
	}
	if err := r.opener.checkRelated(f, o.table.Layout()); err != nil {
		return err
	}
	if f.fingerprint.isOpenHeader(o.table.Layout()) {
		o.table = nil
		return nil
	}
	o.sources, err = r.opener.matchColumns(f, o.table.Layout())
	return err
}

func (r *fileReader) decode(ctx context.Context, f *file, o openedFile, emit sink) error {
	scan, layout := connector.Scan{Nested: r.view.learned.hasNested()}, o.table.Layout()
	names := slices.DeleteFunc(slices.Clone(o.sources), func(name string) bool { return name == "" })
	if len(names) < layout.Schema.NumFields() {
		scan.Columns = names
	}
	counter, opts := newRowCounter(f, func(connector.BadRow) error { return nil }), connector.RunOptions{Limits: r.cfg.opts.Limits}
	if !f.compareOnly {
		counter.reject, opts.Progress = r.onBadRow(f), func(done, _ int64) { r.meter.advance(f, done) }
	}
	counter.configure(&scan, layout, names)
	emit = r.withArrivalTimes(f, counter, emit)
	armFingerprint(o.content)
	rows, err := formats.Read(ctx, o.table, scan, opts, connector.Origin{Resource: f.Path})
	if err != nil {
		return err
	}
	defer rows.Release()
	constants := make([]arrow.Array, r.view.schema.NumFields())
	for rows.Next() {
		skipped, err := counter.skip(rows.RecordBatch())
		if err == nil {
			err = r.emitRows(ctx, f, o.sources, rows.RecordBatch(), skipped, constants, emit)
		}
		if err != nil {
			return err
		}
	}
	r.notes.add(f.Path, rows.Notes()...)
	if bad, ok := errors.AsType[*connector.ParseError](rows.Err()); ok {
		r.opener.advise(bad)
	}
	if rows.Err() != nil {
		return rows.Err()
	}
	if err := r.source.finishFingerprint(ctx, f, o.content); err != nil {
		return err
	}
	return counter.finish(layout.Options)
}

// emitRows gives emit the rows of a file's batch, except for the first few.
func (r *fileReader) emitRows(ctx context.Context, f *file, sources []string, parsed arrow.RecordBatch, skipped int64, constants []arrow.Array, emit sink) error {
	if skipped == parsed.NumRows() {
		return nil
	} else if skipped > 0 {
		parsed = parsed.NewSlice(skipped, parsed.NumRows())
		defer parsed.Release()
	}
	batch, err := r.toTableBatch(ctx, f, sources, parsed, constants)
	if err != nil {
		return err
	}
	defer batch.Release()
	err = emit(batch)
	f.Rows += batch.NumRows()
	return err
}

// incoming streams the rows of files. A bad file ends the stream with a [fileError].
func (r *fileReader) rowsOf(files []*file) stream {
	return func(ctx context.Context, emit sink) error { return r.read(ctx, files, emit, stopAtFileError) }
}

// onBadRow returns what keeps the bad rows of a file, up to the stated number.
func (r *fileReader) onBadRow(f *file) func(connector.BadRow) error {
	f.Rejected = 0
	if r.cfg.MaxRejects == 0 {
		return nil
	}
	r.spool.restart(f)
	limit := r.view.learned.accepted[f].rejectLimit(int64(r.cfg.MaxRejects))
	var lastColumn, lastReason, advised string // Most bad rows of a file have the same reason.
	return func(bad connector.BadRow) error {
		if r.view.learned.sampledOnly && r.cfg.evolves() && canWiden(r.opener.columnFor(bad.Column)) {
			return &bad.ParseError // Only a thorough survey tells whether a wider type would hold the cell.
		}
		if bad.Column != lastColumn || bad.Reason != lastReason {
			lastColumn, lastReason = bad.Column, bad.Reason
			r.opener.advise(&bad.ParseError)
			advised = sanitize(bad.Reason)
		}
		if f.Rejected == limit {
			cause := bad.ParseError
			cause.Reason = advised
			return fmt.Errorf("more than %d rows are bad (max_rejects); this one: %w", limit, &cause)
		}
		f.Rejected++
		if r.cfg.opts.DryRun {
			return nil
		}
		return r.spool.add(f, spooledReject{
			Line: bad.Line, Column: sanitize(bad.Column), Cell: sanitize(bad.Cell), Record: sanitize(bad.Text), Reason: advised,
		})
	}
}
