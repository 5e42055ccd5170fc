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

	// A row is skipped if a value does not fit in one of these columns, since it can then match no stored row. In a
	// key, that does not go for NULL, which is refused.
	lenientKey, lenientMatch []string

	waiting []arrow.RecordBatch // batches that are converted and not yet staged
	read    int64
	staged  int64
	samples []string
}

func newRowStager(ctx context.Context, rows array.RecordReader, columns []Column, key []string, stage io.Writer) (rs *rowStager, err error) {
	rs = &rowStager{ctx: ctx, rows: rows, columns: columns}
	for _, c := range columns {
		place, err := column.Find(rows.Schema(), c.Name)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows do not fit: %v", err)
		} else if c.Wire == nil {
			return nil, connector.Errorf(connector.ErrUnsupported, "column %q, which is %s, cannot be written", c.Name, c.Native)
		} else if err := column.Convertible(rows.Schema().Field(place).Type, c.Wire); err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		rs.sourceIndexes = append(rs.sourceIndexes, place)
	}
	if rs.schema = wireSchema(columns); len(key) > 0 {
		if rs.seen, err = keys.New(rs.schema, key); err != nil {
			return nil, err
		}
	}
	rs.stage = newStagingWriter(stage, rs.schema)
	return rs, plans.CheckKeyTypes(rows.Schema(), schemaOf(columns), key)
}

func (rs *rowStager) release() {
	for _, batch := range rs.waiting {
		batch.Release()
	}
}

// Next stages the next batch, and returns it.
func (rs *rowStager) Next() (arrow.RecordBatch, error) {
	for len(rs.waiting) == 0 {
		if rs.ctx.Err() != nil {
			return nil, context.Cause(rs.ctx)
		}
		given, err := nextOf(rs.rows)
		if err == nil {
			err = rs.enqueue(given)
		}
		if err != nil {
			return nil, err
		}
		rs.read += given.NumRows()
	}
	batch := rs.waiting[0]
	if rs.seen != nil {
		if err := rs.seen.Add(batch); err != nil {
			return nil, err
		}
	}
	if err := rs.stage.write(batch); err != nil {
		return nil, err
	}
	for row := 0; row < int(batch.NumRows()) && len(rs.samples) < rememberedRows; row++ {
		rs.samples = append(rs.samples, plans.FormatRow(batch, row))
	}
	rs.waiting, rs.staged = rs.waiting[1:], rs.staged+batch.NumRows()
	return batch, nil
}

func (*rowStager) Close() {}

// enqueue converts a batch and queues it. It finds the rows to skip by bisection.
func (rs *rowStager) enqueue(given arrow.RecordBatch) error {
	fitted, err := rs.convert(given)
	if err == nil {
		rs.waiting = append(rs.waiting, fitted)
		return nil
	}
	badValue, ok := errors.AsType[*column.ValueError](err)
	if !ok {
		return err
	}
	place := given.Schema().FieldIndices(badValue.Column)[0]
	isNull := given.Column(place).IsNull(int(badValue.Row))
	skips := slices.Contains(rs.lenientMatch, badValue.Column) || slices.Contains(rs.lenientKey, badValue.Column) && !isNull
	if !skips {
		badValue.Row += rs.read
		return rs.explain(badValue, given.Column(place).DataType())
	}
	n := given.NumRows()
	if n <= 1 {
		return nil // This is the row to skip.
	}
	first, second := given.NewSlice(0, n/2), given.NewSlice(n/2, n)
	defer first.Release()
	defer second.Release()
	if err := rs.enqueue(first); err != nil {
		return err
	}
	return rs.enqueue(second)
}

func (rs *rowStager) convert(given arrow.RecordBatch) (arrow.RecordBatch, error) {
	fields := mapSlice(rs.sourceIndexes, given.Schema().Field)
	picked := array.NewRecordBatch(arrow.NewSchema(fields, nil), mapSlice(rs.sourceIndexes, given.Column), given.NumRows())
	defer picked.Release()
	fitted, err := column.ConvertBatch(pool.Allocator, picked, rs.schema)
	for i := 0; i < len(rs.columns) && err == nil; i++ {
		if badValue, ok := errors.AsType[*column.ValueError](rs.columns[i].check(fitted.Column(i))); ok {
			badValue.Column, err = rs.columns[i].Name, badValue
		}
	}
	if err != nil && fitted != nil {
		fitted.Release()
	}
	return fitted, err
}

// explain returns a clearer error for a value with nanoseconds in a column that cannot keep them.
func (rs *rowStager) explain(badValue *column.ValueError, from arrow.DataType) error {
	given, _ := connector.TypeOf(from)
	c := rs.columns[slices.Index(namesOf(rs.columns), badValue.Column)]
	if _, timed := from.(arrow.TemporalWithUnit); timed && given.Scale() == 9 && c.Type.Kind() == given.Kind() && c.Type.Scale() < 9 && badValue.Value != "NULL" {
		return connector.Errorf(connector.ErrUnsupported, "%v: the column keeps no nanoseconds of a %s", badValue, given)
	}
	return badValue
}
