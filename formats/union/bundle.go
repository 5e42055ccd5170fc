package union

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A bundle collects the rows of several small members (files of the table), which one job
// returns as one batch.
type bundle struct {
	scan    *tableScan
	batches []arrow.RecordBatch
	badRows []connector.BadRow
}

// bundleJob returns a job that reads each of members with add. If one of them fails, the job
// returns the rows before the failure together with the error.
func bundleJob[M int | *OpenMember](scan *tableScan, members []M, add func(*bundle, M) error) formats.Job {
	return func() (_ arrow.RecordBatch, err error) {
		b := bundle{scan: scan}
		defer b.truncate(0)
		for _, member := range members {
			if err = context.Cause(scan.ctx); err != nil {
				break
			}
			if err = add(&b, member); err != nil {
				break
			}
		}
		batch, concatErr := b.concatenate()
		if concatErr != nil {
			return nil, concatErr
		}
		if len(b.badRows) > 0 {
			err = &formats.BadRows{Rows: b.badRows, Fatal: err}
		}
		return batch, err
	}
}

// addText reads a uncompressed text member, with a [template] if one fits.
func (b *bundle) addText(index int) error {
	if b.tryTemplates(index) {
		return nil
	}
	member, err := b.scan.table.OpenMember(b.scan.ctx, index)
	if err != nil {
		return err
	}
	return b.addOpened(member)
}

func (b *bundle) addOpened(member *OpenMember) error {
	cursor, err := b.scan.start(member)
	if err != nil {
		return err
	}
	defer b.scan.progress.release(cursor)
	return b.drain(cursor)
}

// tryTemplates reads a member with the first template that accepts its header, and reports
// whether that worked. If not, the bundle is unchanged. An error here may only mean that the member
// differs from the template, so the caller must then open it in the usual way.
func (b *bundle) tryTemplates(index int) bool {
	table := b.scan.table
	if len(table.templates) == 0 || !table.opener.hasCommonOptions(b.scan.ctx, index) {
		return false
	}
	member := table.in.Members[index]
	var content []byte
	if inMemory, ok := member.File.(interface{ Bytes() []byte }); ok {
		content = inMemory.Bytes()
	}
	if content == nil {
		content = pool.Get(int(member.File.Size()))
		defer pool.Put(content)
		if n, _ := member.File.ReadAt(content, 0); n < len(content) {
			return false
		}
	}
	for i, template := range table.templates {
		if template.kind != member.Kind {
			continue
		}
		if file := template.model.OpenLike(member.Path, content); file != nil {
			return b.tryWholeFile(index, file, b.scan.templateProjections[i])
		}
	}
	return false
}

// tryWholeFile adds all the rows of a file. After any error or bad row it adds none, and returns false.
func (b *bundle) tryWholeFile(index int, file formats.Table, projection *projection) bool {
	req := projection.fileRequest
	req.Limit = 0
	cursor, err := file.Scan(b.scan.ctx, req)
	if err != nil {
		return false
	}
	defer cursor.Close()

	numBatches, numBadRows := len(b.batches), len(b.badRows)
	err = b.drain(projectedCursor{Cursor: cursor, projection: projection, member: index})
	if err != nil || len(b.badRows) > numBadRows {
		b.truncate(numBatches)
		b.badRows = b.badRows[:numBadRows]
		return false
	}
	stats := connector.Stats{FilesRead: 1, BytesRead: b.scan.table.in.Members[index].File.Size()}
	b.scan.progress.addFinished(index, stats, cursor.Notes())
	return true
}

// drain runs the jobs of a cursor one after another, and keeps their batches and bad rows.
func (b *bundle) drain(cursor formats.Cursor) error {
	for {
		job, err := cursor.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		} else if err != nil {
			return err
		}
		batch, err := job()
		if batch != nil {
			b.batches = append(b.batches, batch)
		}
		if bad, ok := errors.AsType[*formats.BadRows](err); ok {
			b.badRows = append(b.badRows, bad.Rows...)
			err = bad.Fatal
		}
		if err != nil {
			return err
		}
	}
}

// truncate releases all but the first n batches.
func (b *bundle) truncate(n int) {
	for _, batch := range b.batches[n:] {
		batch.Release()
	}
	b.batches = b.batches[:n]
}

// concatenate returns all the rows as one batch, which the caller owns, or nil if there are none.
func (b *bundle) concatenate() (_ arrow.RecordBatch, err error) {
	switch len(b.batches) {
	case 0:
		return nil, nil
	case 1:
		b.batches[0].Retain()
		return b.batches[0], nil
	}
	schema := b.scan.output
	columns := make([]arrow.Array, schema.NumFields())
	defer column.Release(columns)
	chunks := make([]arrow.Array, len(b.batches))
	for i := range columns {
		for j, batch := range b.batches {
			chunks[j] = batch.Column(i)
		}
		if columns[i], err = array.Concatenate(chunks, pool.Zeroed(b.scan.req.Allocator)); err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "%s: column %q: %v", b.scan.table.in.Name, schema.Field(i).Name, err)
		}
	}
	var rows int64
	for _, batch := range b.batches {
		rows += batch.NumRows()
	}
	return array.NewRecordBatch(schema, columns, rows), nil
}
