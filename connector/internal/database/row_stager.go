package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rowStager converts the rows of an effect to the types of their columns, and stages each batch as it is read.
type rowStager struct {
	ctx           context.Context
	rows          array.RecordReader
	columns       []Column
	sourceIndexes []int // for each column, its index in rows
	schema        *arrow.Schema
	seen          *keys.Set // the keys so far, to refuse duplicates; nil if there is no key
	stage         stagingWriter

	lenient bool                // skip a row that does not fit, since it is a key that can match nothing
	waiting []arrow.RecordBatch // batches that are converted and not yet staged
	read    int64
	staged  int64
	samples []string
}

func newRowStager(ctx context.Context, rows array.RecordReader, columns []Column, key []string, stage io.Writer) (in *rowStager, err error) {
	in = &rowStager{ctx: ctx, rows: rows, columns: columns}
	for _, c := range columns {
		place, err := column.Find(rows.Schema(), c.Name)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows do not fit: %v", err)
		} else if c.Wire == nil {
			return nil, connector.Errorf(connector.ErrUnsupported, "column %q, which is %s, cannot be written", c.Name, c.Native)
		} else if err := column.Convertible(rows.Schema().Field(place).Type, c.Wire); err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		in.sourceIndexes = append(in.sourceIndexes, place)
	}
	if in.schema = wireSchema(columns); len(key) > 0 {
		if in.seen, err = keys.New(in.schema, key); err != nil {
			return nil, err
		}
	}
	in.stage = newStagingWriter(stage, in.schema)
	return in, plans.CheckKeyTypes(rows.Schema(), schemaOf(columns), key)
}

func (in *rowStager) release() {
	for _, batch := range in.waiting {
		batch.Release()
	}
}

// Next stages the next batch, and returns it.
func (in *rowStager) Next() (arrow.RecordBatch, error) {
	for len(in.waiting) == 0 {
		if in.ctx.Err() != nil {
			return nil, context.Cause(in.ctx)
		}
		given, err := nextOf(in.rows)
		if err == nil {
			err = in.enqueue(given)
		}
		if err != nil {
			return nil, err
		}
		in.read += given.NumRows()
	}
	batch := in.waiting[0]
	if in.seen != nil {
		if err := in.seen.Add(batch); err != nil {
			return nil, err
		}
	}
	if err := in.stage.write(batch); err != nil {
		return nil, err
	}
	for row := 0; row < int(batch.NumRows()) && len(in.samples) < rememberedRows; row++ {
		in.samples = append(in.samples, plans.FormatRow(batch, row))
	}
	in.waiting, in.staged = in.waiting[1:], in.staged+batch.NumRows()
	return batch, nil
}

func (*rowStager) Close() {}

// enqueue converts a batch and queues it. If the intake is lenient, it finds the rows to skip by bisection.
func (in *rowStager) enqueue(given arrow.RecordBatch) error {
	fitted, err := in.convert(given)
	if err == nil {
		in.waiting = append(in.waiting, fitted)
		return nil
	}
	misfit, ok := errors.AsType[*column.ValueError](err)
	if !ok {
		return err
	}
	place := given.Schema().FieldIndices(misfit.Column)[0]
	if n := given.NumRows(); !in.lenient || given.Column(place).IsNull(int(misfit.Row)) {
		misfit.Row += in.read
		return in.explain(misfit, given.Column(place).DataType())
	} else if n > 1 {
		for _, half := range []arrow.RecordBatch{given.NewSlice(0, n/2), given.NewSlice(n/2, n)} {
			defer half.Release()
			if ok {
				err = in.enqueue(half)
				ok = err == nil
			}
		}
		return err
	}
	return nil
}

func (in *rowStager) convert(given arrow.RecordBatch) (arrow.RecordBatch, error) {
	fields := mapSlice(in.sourceIndexes, given.Schema().Field)
	picked := array.NewRecordBatch(arrow.NewSchema(fields, nil), mapSlice(in.sourceIndexes, given.Column), given.NumRows())
	defer picked.Release()
	fitted, err := column.ConvertBatch(pool.Allocator, picked, in.schema)
	for i := 0; i < len(in.columns) && err == nil; i++ {
		if misfit, ok := errors.AsType[*column.ValueError](in.columns[i].check(fitted.Column(i))); ok {
			misfit.Column, err = in.columns[i].Name, misfit
		}
	}
	if err != nil && fitted != nil {
		fitted.Release()
	}
	return fitted, err
}

// explain returns a clearer error for a value with nanoseconds in a column that cannot keep them.
func (in *rowStager) explain(misfit *column.ValueError, from arrow.DataType) error {
	given, _ := connector.TypeOf(from)
	c := in.columns[slices.Index(namesOf(in.columns), misfit.Column)]
	if _, timed := from.(arrow.TemporalWithUnit); timed && given.Scale() == 9 && c.Type.Kind() == given.Kind() && c.Type.Scale() < 9 && misfit.Value != "NULL" {
		return connector.Errorf(connector.ErrUnsupported, "%v: the column keeps no nanoseconds of a %s", misfit, given)
	}
	return misfit
}
