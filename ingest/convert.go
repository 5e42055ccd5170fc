package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// convert gives the values of a file's column the table's type.
func (r *reader) convert(ctx context.Context, f *file, to shapeColumn, source string, values arrow.Array) (converted arrow.Array, err error) {
	switch substitutes := r.fieldFor(source).Substitute; {
	case substitutes != nil:
		if converted = substitute(values.(*array.String), substitutes); to.Type != connector.String {
			converted, err = r.parse(ctx, converted.(*array.String), source, to.Type)
		}
	case to.Open && values.NullN() < values.Len():
		return nil, &untypedError{connector.ParseError{File: f.Path, Column: to.Name, Reason: "has values, and no type"}}
	default:
		converted, err = cast(values, to.Type.Arrow())
		if bad, ok := errors.AsType[*column.ValueError](err); ok && canWiden(&to) {
			reason := fmt.Sprintf("%s, which the table has (%s)", bad.Reason, r.typeAdvice(&to))
			cause := connector.ParseError{File: f.Path, Column: source, Cell: bad.Value, Reason: reason}
			if r.evolves() {
				return nil, &outgrownError{cause, to.Name}
			}
			return nil, &cause
		}
	}
	if err == nil && to.UserDefined {
		converted = r.normalize(to.Name, converted)
	}
	return converted, misfit(f, source, err)
}

// An outgrownError is a value that its column may yet be widened for, in a file that carries its own types.
type outgrownError struct {
	connector.ParseError
	column string // in the table
}

func (e *outgrownError) Unwrap() error { return &e.ParseError }

func cast(values arrow.Array, to arrow.DataType) (arrow.Array, error) {
	if values.NullN() == values.Len() && !arrow.TypeEqual(values.DataType(), to) {
		return column.Nulls(pool.Allocator, to, values.Len()), nil
	}
	return column.Convert(pool.Allocator, values, to)
}

// complete turns a batch of a file into one of the table. The columns that the file
// lacks are cut from constants, which it lengthens as needed.
func (r *reader) complete(ctx context.Context, f *file, sources []string, batch arrow.RecordBatch, constants []arrow.Array) (arrow.RecordBatch, error) {
	n := int(batch.NumRows())
	columns := make([]arrow.Array, r.schema.NumFields())
	defer column.Release(columns)
	for i := range columns {
		field := r.schema.Field(i)
		var err error
		if i < len(sources) && sources[i] != "" {
			columns[i], err = r.convert(ctx, f, r.shape.Columns[i], sources[i], batch.Column(batch.Schema().FieldIndices(sources[i])[0]))
		} else {
			if constants[i] == nil || constants[i].Len() < n {
				constants[i] = f.trackingArray(field, n)
			}
			columns[i] = array.NewSlice(constants[i], 0, int64(n))
		}
		if err != nil {
			return nil, err
		}
		if r.needsValue(field.Name) && columns[i].NullN() > 0 {
			row := 0
			for columns[i].IsValid(row) {
				row++
			}
			return nil, &connector.ParseError{File: f.Path, Column: field.Name, Reason: fmt.Sprintf("row %d has no value, which the key or latest_by needs", f.Rows+int64(row)+1)}
		}
	}
	return array.NewRecordBatch(r.schema, columns, int64(n)), nil
}
