package column

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/render"
)

// Convert returns the values of arr in another type, sharing memory where the
// layout is the same. Nothing is rounded or nulled: the first value that would
// not stay the same fails with a [*ValueError].
func Convert(mem memory.Allocator, arr arrow.Array, to arrow.DataType) (_ arrow.Array, err error) {
	if arrow.TypeEqual(arr.DataType(), to) {
		arr.Retain()
		return arr, nil
	}
	defer fault.Recover(connector.ErrInvalid, &err)
	k := kernelFor(arr.DataType(), to)
	if k == nil {
		return nil, Convertible(arr.DataType(), to)
	}
	data, err := k(mem, arr.Data())
	if err != nil {
		return nil, earliestError(mem, arr, to, err)
	}
	return arrayOf(data), nil
}

// earliestError returns the error of the first bad row. A nested array is converted child by child, so a later child
// may fail in an earlier row than the one in err.
func earliestError(mem memory.Allocator, arr arrow.Array, to arrow.DataType, err error) error {
	bad, ok := errors.AsType[*ValueError](err)
	if !ok || bad.Row == 0 {
		return err
	}
	before := array.NewSlice(arr, 0, bad.Row)
	defer before.Release()
	out, earlier := Convert(mem, before, to)
	if earlier != nil {
		return earlier
	}
	out.Release()
	return err
}

// Convertible fails with connector.ErrInvalid if [Convert] refuses these types
// whatever the values.
func Convertible(from, to arrow.DataType) error {
	if kernelFor(from, to) == nil {
		return connector.Errorf(connector.ErrInvalid, "%s cannot be converted to %s", typeName(from), typeName(to))
	}
	return nil
}

// ConvertBatch converts each column of batch to the field at the same index in schema, and refuses a NULL in a
// field that is not nullable. With a [*ValueError], it also returns the rows before the bad one.
func ConvertBatch(mem memory.Allocator, batch arrow.RecordBatch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, batch.NumCols())
	defer Release(columns)
	for i, arr := range batch.Columns() {
		field := schema.Field(i)
		var err error
		columns[i], err = Convert(mem, arr, field.Type)
		if err == nil && !field.Nullable {
			err = checkNotNull(columns[i].Data(), nil)
		}
		if err == nil {
			continue
		}
		bad, ok := errors.AsType[*ValueError](err)
		if !ok {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		bad.Column = field.Name
		// Convert the rows before the bad one. A later column may fail in one of those.
		before := batch.NewSlice(0, bad.Row)
		defer before.Release()
		out, earlier := ConvertBatch(mem, before, schema)
		if earlier != nil {
			return out, earlier
		}
		return out, bad
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
}

// A ValueError names a value that does not fit. It matches connector.ErrInvalid.
type ValueError struct {
	Row    int64 // counted from 0
	Column string
	Value  string
	Reason string
	Remedy string // what whoever writes the value can do about it, or ""
}

// Advice returns the reason, followed by the remedy if there is one.
func (e *ValueError) Advice() string {
	if e.Remedy == "" {
		return e.Reason
	}
	return e.Reason + "; " + e.Remedy
}

func (e *ValueError) Error() string {
	text := fmt.Sprintf("row %d", e.Row+1)
	if e.Column != "" {
		text += fmt.Sprintf(": column %q", e.Column)
	}
	return fmt.Sprintf("%s: %.80q: %s", text, e.Value, e.Advice())
}

// Unwrap returns connector.ErrInvalid.
func (e *ValueError) Unwrap() error { return connector.ErrInvalid }

// errDoesNotFit returns the [*ValueError] for one row of in.
func errDoesNotFit(in arrow.ArrayData, row int, to arrow.DataType) error {
	cell := arrayOf(array.NewSliceData(in, int64(row), int64(row)+1))
	defer cell.Release()
	e := &ValueError{Row: int64(row), Reason: "it does not fit " + typeName(to)}
	if text, err := render.Text(cell); err == nil {
		e.Value = string(text(nil, 0))
		e.Remedy = RoundingRemedy(e.Value, to)
	} else {
		e.Value, e.Reason = string([]byte(cell.ValueStr(0))), err.Error() // A copy: the array's memory is recycled.
	}
	return e
}

// checkNotNull fails if in has a NULL in a row where parent has none.
func checkNotNull(in, parent arrow.ArrayData) error {
	if validity(in) == nil {
		return nil
	}
	for row := range in.Len() {
		if isNull(in, row) && (parent == nil || !isNull(parent, row)) {
			return &ValueError{Row: int64(row), Value: "NULL", Reason: "a value is required"}
		}
	}
	return nil
}

// typeName prefers the name of a column type to Arrow's.
func typeName(dt arrow.DataType) string {
	if t, err := connector.TypeOf(dt); err == nil && arrow.TypeEqual(t.Arrow(), dt) {
		return t.String()
	}
	return dt.String()
}
