package iceberg

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A conversion reads a column that has become a new field from the old field, which the data files still have.
type conversion struct {
	from, to field
	table    string // for errors
	lenient  bool   // a value that does not fit becomes NULL, and is not an error

	// usedNameMapping is set once a file has been read that has the old field only through the name mapping.
	usedNameMapping atomic.Bool
}

// fieldsBeforeConversion returns fields as the data files have them.
func fieldsBeforeConversion(fields []field, conversions map[int]*conversion) []field {
	if len(conversions) == 0 {
		return fields
	}
	fields = slices.Clone(fields)
	for i, f := range fields {
		if c := conversions[f.ID]; c != nil {
			fields[i] = c.from
		}
	}
	return fields
}

// after returns the projection of the new field, given that of the old field in a file.
func (c *conversion) after(old projection, file *arrow.Schema) projection {
	if old.input != notInFile {
		if _, hasID := storedFieldID(file.Field(old.input)); !hasID {
			c.usedNameMapping.Store(true)
		}
	}
	to := arrowType(c.to.Type)
	return projection{input: old.input, build: func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error) {
		values, err := old.build(mem, arr, n)
		if err != nil {
			return nil, err
		}
		defer values.Release()
		return c.convert(mem, values, to)
	}}
}

// A conversionError says that a value does not fit the new type. Unlike other errors about the
// values of a file, it does not mean that the file is damaged.
type conversionError struct{ error }

func (e conversionError) Unwrap() error { return e.error }

func (c *conversion) convert(mem memory.Allocator, values arrow.Array, to arrow.DataType) (arrow.Array, error) {
	converted, err := convertExactly(mem, values, to)
	valueErr, isValueErr := errors.AsType[*column.ValueError](err)
	switch {
	case err == nil:
		return converted, nil
	case c.lenient && isValueErr:
		return convertOrNull(mem, values, to)
	case c.lenient:
		return column.Nulls(mem, to, values.Len()), nil
	case isValueErr:
		err = connector.Errorf(connector.ErrInvalid, "its value %.80q would change", valueErr.Value)
	}
	return nil, conversionError{connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot become %s: %v", c.to.Name, c.table, c.to.Type.Type(), err)}
}

// convertExactly is like [column.Convert], but also refuses text that would read back differently,
// as "007" does from a number.
func convertExactly(mem memory.Allocator, values arrow.Array, to arrow.DataType) (arrow.Array, error) {
	converted, err := column.Convert(mem, values, to)
	text, isText := values.(*array.String)
	if err != nil || !isText {
		return converted, err
	}
	back, err := column.Convert(mem, converted, values.DataType())
	if err != nil {
		converted.Release()
		return nil, err
	}
	defer back.Release()
	for row := range text.Len() {
		if text.IsValid(row) && (back.IsNull(row) || back.(*array.String).Value(row) != text.Value(row)) {
			converted.Release()
			return nil, &column.ValueError{Row: int64(row), Value: strings.Clone(text.Value(row)), Reason: "it would change"}
		}
	}
	return converted, nil
}

// convertOrNull converts one value at a time, and gives NULL for each that does not fit.
func convertOrNull(mem memory.Allocator, values arrow.Array, to arrow.DataType) (arrow.Array, error) {
	results := make([]arrow.Array, values.Len())
	defer column.Release(results)
	for row := range results {
		value := array.NewSlice(values, int64(row), int64(row+1))
		converted, err := convertExactly(mem, value, to)
		value.Release()
		if err != nil {
			converted = column.Nulls(mem, to, 1)
		}
		results[row] = converted
	}
	return array.Concatenate(results, pool.Zeroed(mem))
}

// mapConvertedColumns moves the name of each converted column to its new field, so that files which
// are imported later find that field. The name stays with the old field if older snapshots need it
// to read their files. That is known only after all the files have been converted.
func mapConvertedColumns(mapping ice.NameMapping, conversions map[int]*conversion) ice.NameMapping {
	mapping = slices.Clone(mapping)
	for id, c := range conversions {
		if i := indexOfMappedID(mapping, id); i >= 0 && !c.usedNameMapping.Load() {
			moveName(mapping, i, c.to.Name)
		}
	}
	return mapping
}
