package iceberg

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A piece is some live rows of a file, or none.
type piece struct {
	batch arrow.RecordBatch
	task  *task
	first int64   // the position from which they count, in a numbered selection
	kept  []int32 // how far each is from there; nil if they are consecutive
}

func (p piece) position(row int32) int64 {
	if p.kept != nil {
		row = p.kept[row]
	}
	return p.first + int64(row)
}

func (p piece) release() { release(p.batch) }

// next returns the job for the next piece, or errEnd.
func (d *dataFile) next() (func() (piece, error), error) {
	job, err := d.cursor.Next()
	if err == io.EOF { //nolint:errorlint // Only the bare EOF is the end.
		return nil, errEnd
	} else if err != nil {
		return nil, err
	}
	p := piece{task: d.task}
	if numbered, ok := d.cursor.(*parquet.NumberedCursor); ok {
		p.first = numbered.First()
	}
	d.users.Add(1)
	return func() (piece, error) {
		defer d.release()
		batch, err := job()
		if batch == nil {
			return p, err
		}
		defer batch.Release()
		if err != nil {
			return p, err
		}
		return d.shape(p, batch)
	}, nil
}

// shape gives a decoded batch the table's columns, and leaves out its deleted rows.
func (d *dataFile) shape(p piece, decoded arrow.RecordBatch) (piece, error) {
	n := int(decoded.NumRows())
	columns, err := makeAll(d.Allocator, d.sources, decoded.Columns(), n)
	defer column.Release(columns)
	if _, refused := errors.AsType[conversionError](err); refused {
		return p, err
	} else if err != nil {
		return p, damaged(d.object.name, "a value does not have the table's type: %v", err)
	}
	p.batch = array.NewRecordBatch(d.schema, columns[:len(d.fields)], int64(n))
	if d.dead == nil && d.deadKeys == nil {
		return p, nil
	}
	if p.kept = d.liveRows(p.first, n, columns[len(d.fields):]); len(p.kept) < n {
		defer p.batch.Release()
		p.batch = column.TakeBatch(d.Allocator, p.batch, p.kept)
	}
	return p, nil
}

func (d *dataFile) liveRows(first int64, n int, keyColumns []arrow.Array) []int32 {
	rows := upTo[int32](n)
	if d.dead != nil {
		dead := d.dead.Iterator()
		for dead.AdvanceIfNeeded(uint64(first)); dead.HasNext() && dead.PeekNext() < uint64(first)+uint64(n); {
			rows[dead.Next()-uint64(first)] = -1
		}
		rows = slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })
	}
	for i, set := range d.equalities {
		keyOf, keys := set.keys(keyColumns), d.deadKeys[i]
		rows = slices.DeleteFunc(rows, func(row int32) bool { return keys[string(keyOf(int(row)))] > d.sequence })
		keyColumns = keyColumns[len(set.routes):]
	}
	return rows
}

// readDeletes shows use each batch of a delete file.
func (f *fetcher) readDeletes(e *entry, fields []field, use func(arrow.RecordBatch)) error {
	d, err := f.openFile(&task{entry: e}, selectionOf(fields, formats.Request{Fields: upTo[int](len(fields)), Allocator: pool.Allocator}))
	if err != nil {
		return err
	}
	defer d.release()
	for i, s := range d.sources {
		isPartition := slices.ContainsFunc(e.spec.Fields, func(by partitionField) bool { return by.Source == fields[i].ID && by.kind == "identity" })
		if s.from < 0 && !isPartition {
			return damaged(d.object.name, "it lacks the column %q, by which it deletes", fields[i].Name)
		}
	}
	for {
		job, err := d.next()
		if errors.Is(err, errEnd) {
			return nil
		} else if err != nil {
			return err
		}
		p, err := job()
		if err != nil {
			return err
		}
		if p.batch != nil {
			use(p.batch)
			p.release()
		}
	}
}

// upTo returns the numbers below n, in order.
func upTo[T int | int32](n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}
