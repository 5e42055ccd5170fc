package iceberg

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A conversion reads a retyped column from the old field that the data files have.
type conversion struct {
	from, to field
	table    string
	lenient  bool // a value that does not fit is NULL, and no error

	// foundByName is set once a file was read that has the old field only by the name mapping.
	foundByName atomic.Bool
}

// storedFields returns fields as the data files have them.
func (t *Table) storedFields(fields []field) []field {
	if len(t.conversions) == 0 {
		return fields
	}
	fields = slices.Clone(fields)
	for i, f := range fields {
		if c := t.conversions[f.ID]; c != nil {
			fields[i] = c.from
		}
	}
	return fields
}

// convertSources takes the sources of storedFields(fields) in a file, and makes them those of fields.
func (t *Table) convertSources(sources []source, fields []field, file *arrow.Schema) {
	for i, stored := range sources {
		c := t.conversions[fields[i].ID]
		if c == nil {
			continue
		}
		if stored.from >= 0 {
			if _, hasID := storedID(file.Field(stored.from)); !hasID {
				c.foundByName.Store(true)
			}
		}
		sources[i].make = func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error) {
			old, err := stored.make(mem, arr, n)
			if err != nil {
				return nil, err
			}
			defer old.Release()
			return c.convert(mem, old)
		}
	}
}

// A conversionError refuses a new type. Unlike other errors from a file's values, it does not mean that the file is damaged.
type conversionError struct{ error }

func (e conversionError) Unwrap() error { return e.error }

func (c *conversion) convert(mem memory.Allocator, old arrow.Array) (arrow.Array, error) {
	converted, err := convertExactly(mem, old, c.to.Type.arrow)
	misfit, isMisfit := errors.AsType[*column.ValueError](err)
	switch {
	case err == nil:
		return converted, nil
	case c.lenient && isMisfit:
		return convertOrNull(mem, old, c.to.Type.arrow)
	case c.lenient:
		return column.Nulls(mem, c.to.Type.arrow, old.Len()), nil
	case isMisfit:
		err = connector.Errorf(connector.ErrInvalid, "its value %.80q would change", misfit.Value)
	}
	return nil, conversionError{connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot become %s: %v", c.to.Name, c.table, c.to.Type.name, err)}
}

// convertExactly is [column.Convert] that also refuses text which would read back differently, as "007" does from a number.
func convertExactly(mem memory.Allocator, old arrow.Array, to arrow.DataType) (arrow.Array, error) {
	converted, err := column.Convert(mem, old, to)
	text, isText := old.(*array.String)
	if err != nil || !isText {
		return converted, err
	}
	back, err := column.Convert(mem, converted, old.DataType())
	if err != nil {
		converted.Release()
		return nil, err
	}
	defer back.Release()
	for row := range text.Len() {
		if text.IsValid(row) && (back.IsNull(row) || back.(*array.String).Value(row) != text.Value(row)) {
			converted.Release()
			return nil, &column.ValueError{Row: int64(row), Value: string([]byte(text.Value(row))), Reason: "it would change"}
		}
	}
	return converted, nil
}

// convertOrNull converts one value at a time, and gives NULL for each that does not fit.
func convertOrNull(mem memory.Allocator, old arrow.Array, to arrow.DataType) (arrow.Array, error) {
	cells := make([]arrow.Array, old.Len())
	defer column.Release(cells)
	for row := range cells {
		cell := array.NewSlice(old, int64(row), int64(row+1))
		converted, err := convertExactly(mem, cell, to)
		if cell.Release(); err != nil {
			converted = column.Nulls(mem, to, 1)
		}
		cells[row] = converted
	}
	return array.Concatenate(cells, pool.Zeroed(mem))
}

// mapConvertedColumns gives the name of each converted column to its new field in the name mapping, so that files
// which are imported later find it. The name stays with the old field if older snapshots need it for their files.
func (d *draft) mapConvertedColumns() {
	if d.mapping == nil || len(d.conversions) == 0 {
		return
	}
	mapping := slices.Clone(d.mapping)
	for id, c := range d.conversions {
		if i := indexOfID(mapping, id); i >= 0 && !c.foundByName.Load() {
			assignName(mapping, i, c.to.Name)
		}
	}
	d.next.setMapping(mapping)
}
