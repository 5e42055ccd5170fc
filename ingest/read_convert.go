package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// convert gives the values of a file's column the table's type.
func (r *fileReader) convert(ctx context.Context, f *file, to learnedColumn, source string, values arrow.Array) (converted arrow.Array, err error) {
	switch substitutes := r.cfg.fieldFor(source).Substitute; {
	case substitutes != nil:
		converted = substitute(values.(*array.String), substitutes)
		if to.Type != connector.String {
			converted, err = r.parseCells(ctx, converted.(*array.String), source, to.Type)
		}
	case to.Untyped && values.NullN() < values.Len():
		return nil, &untypedError{connector.ParseError{File: f.Path, Column: to.Name, Reason: "has values, and no type"}}
	default:
		converted, err = cast(values, to.Type.Arrow())
		if bad, ok := errors.AsType[*column.ValueError](err); ok && canWiden(&to) {
			reason := fmt.Sprintf("%s, which the table has (%s)", bad.Reason, r.opener.typeAdvice(&to))
			cause := connector.ParseError{File: f.Path, Column: source, Cell: bad.Value, Reason: reason}
			if r.cfg.evolves() {
				return nil, &outgrownError{cause, to.Name}
			}
			return nil, &cause
		}
	}
	if err == nil && to.UserDefined {
		converted = r.view.table.normalize(to.Name, converted)
	}
	return converted, conversionError(f, source, err)
}

// An outgrownError says that a file with its own types, such as Parquet, has a value that does not fit
// its column. The next attempt may widen the column for it.
type outgrownError struct {
	connector.ParseError
	column string // in the table
}

func (e *outgrownError) Unwrap() error { return &e.ParseError }

// cast is [column.Convert], except that an array of only NULLs converts to any type.
func cast(values arrow.Array, to arrow.DataType) (arrow.Array, error) {
	if values.NullN() == values.Len() && !arrow.TypeEqual(values.DataType(), to) {
		return column.Nulls(pool.Allocator, to, values.Len()), nil
	}
	return column.Convert(pool.Allocator, values, to)
}

// toTableBatch turns a batch of a file into a batch with the table's schema. The columns that do not come
// from the file have one value in all its rows. They are slices of the arrays in constants, which
// the caller keeps from batch to batch, and which toTableBatch creates and lengthens as needed.
func (r *fileReader) toTableBatch(ctx context.Context, f *file, sources []string, batch arrow.RecordBatch, constants []arrow.Array) (arrow.RecordBatch, error) {
	n := int(batch.NumRows())
	columns := make([]arrow.Array, r.view.schema.NumFields())
	defer column.Release(columns)
	for i := range columns {
		field := r.view.schema.Field(i)
		var err error
		if i < len(sources) && sources[i] != "" {
			values := batch.Column(batch.Schema().FieldIndices(sources[i])[0])
			columns[i], err = r.convert(ctx, f, r.view.learned.Columns[i], sources[i], values)
		} else {
			if constants[i] == nil || constants[i].Len() < n {
				constants[i] = f.trackingArray(field, n)
			}
			columns[i] = array.NewSlice(constants[i], 0, int64(n))
		}
		if err != nil {
			return nil, err
		}
		if r.cfg.needsValue(field.Name) && columns[i].NullN() > 0 {
			row := 0
			for columns[i].IsValid(row) {
				row++
			}
			reason := fmt.Sprintf("row %d has no value, which the key or latest_by needs", f.Rows+int64(row)+1)
			return nil, &connector.ParseError{File: f.Path, Column: field.Name, Reason: reason}
		}
	}
	return array.NewRecordBatch(r.view.schema, columns, int64(n)), nil
}

// withArrivalTimes returns a sink for the rows of a file that passes them on with the load times of
// their arrivals. It splits a batch where the time changes, so that each batch has one [stamp].
func (r *fileReader) withArrivalTimes(f *file, counter *rowCounter, emit sink) sink {
	if len(f.arrivals) < 2 {
		return emit
	}
	remaining, emitted := f.arrivals, int64(0)
	return func(batch arrow.RecordBatch) error {
		for start := int64(0); start < batch.NumRows(); {
			count, loadedAt := batch.NumRows()-start, remaining[0].LoadedAt
			if len(remaining) > 1 {
				count = min(count, counter.goodRowsBefore(remaining[1].FirstRow)-emitted)
			}
			if count <= 0 {
				remaining = remaining[1:]
				continue
			}
			if err := r.emitLoadedAt(batch, start, start+count, loadedAt, emit); err != nil {
				return err
			}
			start += count
			emitted += count
		}
		return nil
	}
}

// emitLoadedAt passes the rows of a batch from start to end to emit, with another load time.
func (r *fileReader) emitLoadedAt(batch arrow.RecordBatch, start, end, loadedAt int64, emit sink) error {
	slice := batch.NewSlice(start, end)
	defer slice.Release()
	columns, i := slices.Clone(slice.Columns()), r.view.indexOf(LoadedAtColumn)
	columns[i] = repeat(r.view.schema.Field(i).Type, loadedAt, int(end-start))
	rows := array.NewRecordBatch(r.view.schema, columns, end-start)
	defer rows.Release()
	return emit(rows)
}

// An untypedError says that a file has a value in a column that inference took for empty.
type untypedError struct{ connector.ParseError }

func (e *untypedError) Unwrap() error { return &e.ParseError }

// conversionError adds the file and the column to the error for a value that cannot be converted. It returns any other error as it is.
func conversionError(f *file, name string, err error) error {
	if bad, ok := errors.AsType[*column.ValueError](err); ok {
		return &connector.ParseError{File: f.Path, Column: name, Cell: bad.Value, Reason: bad.Reason}
	} else if bad, ok := errors.AsType[*connector.ParseError](err); ok {
		return &connector.ParseError{File: f.Path, Column: name, Cell: bad.Cell, Reason: bad.Reason}
	}
	return err
}
