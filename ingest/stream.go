package ingest

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// A sink consumes batches. It only borrows each one, and must retain a batch that it keeps.
type sink func(arrow.RecordBatch) error

// A stream gives its batches to a sink, one after another. It may be run more than once.
type stream func(context.Context, sink) error

// A transform borrows a batch, and returns another that its caller must release.
type transform func(arrow.RecordBatch) (arrow.RecordBatch, error)

// discardRows is the sink that keeps nothing.
func discardRows(arrow.RecordBatch) error { return nil }

// streamOf returns a stream of one batch.
func streamOf(batch arrow.RecordBatch) stream {
	return func(_ context.Context, emit sink) error { return emit(batch) }
}

// then returns the batches of s, and then those of next.
func (s stream) then(next stream) stream {
	return func(ctx context.Context, emit sink) error {
		if err := s(ctx, emit); err != nil {
			return err
		}
		return next(ctx, emit)
	}
}

// through returns the batches of s, each as t transforms it.
func (s stream) through(t transform) stream {
	return func(ctx context.Context, emit sink) error {
		return s(ctx, func(batch arrow.RecordBatch) error {
			transformed, err := t(batch)
			if err != nil {
				return err
			}
			defer transformed.Release()
			return emit(transformed)
		})
	}
}

// project returns the named fields of a schema, which has them all.
func project(schema *arrow.Schema, names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = schema.Field(schema.FieldIndices(name)[0])
	}
	return arrow.NewSchema(fields, nil)
}

// selectColumns returns the transform that keeps only the columns of a projected schema.
func selectColumns(schema *arrow.Schema) transform {
	return func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		columns := make([]arrow.Array, schema.NumFields())
		for i, field := range schema.Fields() {
			columns[i] = batch.Column(batch.Schema().FieldIndices(field.Name)[0])
		}
		return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
	}
}

var errStoppedReading = errors.New("the destination has stopped reading")

// reader returns a Reader that runs s when it is first read. If s fails, the error is
// also stored in failure, since whoever reads may wrap it in a way that hides its type.
func (s stream) reader(ctx context.Context, schema *arrow.Schema, failure *error) (*connector.Reader, error) {
	table := formats.FromBatches(schema, func(ctx context.Context, _ formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			err := s(ctx, func(batch arrow.RecordBatch) error {
				batch.Retain()
				if !yield(batch, nil) {
					return errStoppedReading
				}
				return nil
			})
			if err != nil && !errors.Is(err, errStoppedReading) {
				*failure = err
				yield(nil, err)
			}
		}
	})
	return formats.Read(ctx, table, connector.Scan{Nested: true}, connector.RunOptions{Threads: 1}, connector.Origin{})
}

// firstRow formats the first row of a stream, or returns "" if it has none.
func (s stream) firstRow(ctx context.Context) (row string, _ error) {
	err := s(ctx, func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 {
			return nil
		}
		row = plans.FormatRow(batch, 0)
		return errStoppedReading
	})
	if errors.Is(err, errStoppedReading) {
		return row, nil
	}
	return "", err
}

// hasMoreRowsThan reports whether s has more than limit rows. It stops reading as soon as it knows.
func (s stream) hasMoreRowsThan(ctx context.Context, limit int) (bool, error) {
	count := 0
	err := s(ctx, func(batch arrow.RecordBatch) error {
		count += int(batch.NumRows())
		if count > limit {
			return errStoppedReading
		}
		return nil
	})
	if count > limit {
		return true, nil
	}
	return false, err
}
