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

// A readerFactory makes the openers and readers for the files of one table. Each opener or reader works with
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

// A fileError is a problem with one file. It is no reason to give up on the other files.
type fileError struct {
	file *file
	error
}

func (e *fileError) Unwrap() error { return e.error }

// An openedFile is a file that is ready to be parsed, or the error that opening it gave.
type openedFile struct {
	content connector.Object
	table   formats.Table // nil if the file is empty, or a copy
	sources []string      // the file's name for each column of the learned schema, or "" if it lacks the column
	err     error

	fingerprintPostponed bool // see [source.startFingerprint]
}

func (o openedFile) close() {
	if o.content != nil {
		o.content.Close()
	}
}

// read passes the rows of files to emit, in order. It opens the next files on other goroutines while it
// parses one. It calls onFileError for each bad file, and stops if that returns an error.
func (r *fileReader) read(ctx context.Context, files []*file, emit sink, onFileError func(*fileError) error) error {
	open := func(f *file) (o openedFile, _ error) {
		o.err = r.openFile(ctx, f, &o)
		return o, nil
	}
	parse := func(f *file, o openedFile) error {
		var emitErr error // An error from emit is not the file's fault.
		err := r.readOpened(ctx, f, o, func(batch arrow.RecordBatch) error {
			emitErr = emit(batch)
			return emitErr
		})
		switch {
		case emitErr != nil || err == nil:
			return emitErr
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		return onFileError(&fileError{f, err})
	}
	return parallel.InOrder(ctx, files, open, parse, openedFile.close)
}

// readOpened passes the rows of one file to emit, and counts them in the file.
func (r *fileReader) readOpened(ctx context.Context, f *file, o openedFile, emit sink) (err error) {
	f.Rows = 0
	switch {
	case o.err != nil:
		return o.err
	case o.table != nil:
		err = r.decode(ctx, f, o, emit)
	default:
		err = r.source.finishFingerprint(ctx, f, o)
	}
	if err != nil || f.copyOf != nil {
		return err
	}
	return r.rotation.checkEmptied(ctx, f)
}

func stopAtFileError(e *fileError) error { return e }

// openFile opens a file into o, and checks its columns. The caller closes o, even after an error.
func (r *fileReader) openFile(ctx context.Context, f *file, o *openedFile) (err error) {
	if f.copyOf != nil {
		return nil
	}
	if o.content, err = r.source.openObject(ctx, f.Path, f.version); err != nil {
		return err
	}
	if o.fingerprintPostponed, err = r.source.startFingerprint(ctx, f, o.content); err != nil {
		return err
	}
	if empty, err := isEmpty(o.content); empty || err != nil {
		return err
	}
	if o.table, err = r.opener.open(ctx, f, o.content); err != nil {
		if bad, ok := errors.AsType[*connector.ParseError](err); ok && bad.Problem == connector.EmptyFile {
			o.table, err = nil, nil // Only decompressing or decoding it showed that it is empty.
		}
		return err
	}
	if err := r.opener.checkRelated(f, o.table.Layout()); err != nil {
		return err
	}
	if f.fingerprint.isUnterminatedHeader(o.table.Layout()) {
		o.table = nil
		return nil
	}
	o.sources, err = r.opener.matchColumns(f, o.table.Layout())
	return err
}

// decode parses an opened file, and passes the rows that are to be loaded to emit.
func (r *fileReader) decode(ctx context.Context, f *file, o openedFile, emit sink) error {
	scan, layout := connector.Scan{Nested: r.view.learned.hasNested()}, o.table.Layout()
	names := slices.DeleteFunc(slices.Clone(o.sources), func(name string) bool { return name == "" })
	if len(names) < layout.Schema.NumFields() {
		scan.Columns = names
	}
	opts := connector.RunOptions{Limits: r.cfg.opts.Limits}
	onBadRow := func(connector.BadRow) error { return nil }
	if !f.compareOnly {
		onBadRow = r.onBadRow(f)
		opts.Progress = func(done, _ int64) { r.meter.advance(f, done) }
	}
	counter := newRowCounter(f, onBadRow)
	counter.configure(&scan, layout, names)
	emit = r.withArrivalTimes(f, counter, emit)
	rows, err := formats.Read(ctx, o.table, scan, opts, connector.Origin{Resource: f.Path})
	if err != nil {
		return err
	}
	defer rows.Release()
	// constants caches the columns that have one value in all the file's rows. See [fileReader.toTableBatch].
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
	if err := rows.Err(); err != nil {
		_, hasAdvice := errors.AsType[*tooManyRejectsError](err)
		if bad, ok := errors.AsType[*connector.ParseError](err); ok && !hasAdvice {
			r.opener.advise(bad)
		}
		return rows.Err()
	}
	if err := r.source.finishFingerprint(ctx, f, o); err != nil {
		return err
	}
	return counter.finish(layout.Options)
}

// emitRows converts a parsed batch without its first skipped rows, and passes it to emit.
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

// rowsOf streams the rows of files. A bad file ends the stream with a [fileError].
func (r *fileReader) rowsOf(files []*file) stream {
	return func(ctx context.Context, emit sink) error { return r.read(ctx, files, emit, stopAtFileError) }
}

// onBadRow returns the function that spools the bad rows of a file, and fails once there are too many.
// It returns nil if the load tolerates no bad rows.
func (r *fileReader) onBadRow(f *file) func(connector.BadRow) error {
	f.Rejected = 0
	if r.cfg.MaxRejects == 0 {
		return nil
	}
	r.spool.restart(f)
	limit := r.view.learned.accepted[f].rejectLimit(int64(r.cfg.MaxRejects))
	var lastColumn, lastReason, advisedReason string // Most bad rows of a file have the same reason.
	return func(bad connector.BadRow) error {
		mayWiden := r.view.learned.sampledOnly && r.cfg.evolves()
		if mayWiden && canWiden(r.opener.columnFor(bad.Column)) {
			return &bad.ParseError // Only a full scan reports whether a wider type would hold the cell.
		}
		if bad.Column != lastColumn || bad.Reason != lastReason {
			lastColumn, lastReason = bad.Column, bad.Reason
			r.opener.advise(&bad.ParseError)
			advisedReason = sanitize(bad.Reason)
		}
		if f.Rejected == limit {
			cause := bad.ParseError
			cause.Reason = advisedReason
			return &tooManyRejectsError{limit, &cause}
		}
		f.Rejected++
		if r.cfg.opts.DryRun {
			return nil
		}
		return r.spool.add(f, spooledReject{
			Line: bad.Line, Column: sanitize(bad.Column), Cell: sanitize(bad.Cell), Record: sanitize(bad.Text), Reason: advisedReason,
		})
	}
}

// A tooManyRejectsError says that a file has more bad rows than the load tolerates.
type tooManyRejectsError struct {
	limit int64
	last  *connector.ParseError // of the row that went over the limit, with the load's advice
}

func (e *tooManyRejectsError) Error() string {
	return fmt.Sprintf("more than %d rows are bad (max_rejects); this one: %v", e.limit, e.last)
}

func (e *tooManyRejectsError) Unwrap() error { return e.last }
