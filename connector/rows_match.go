package connector

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/text/suggest"
)

// A rowDecoder pairs the fields of a Go type with columns.
type rowDecoder struct {
	rowType     reflect.Type
	fields      []structField
	columns     []int // of each field
	decoders    []decoder
	rows, cells cells
	done        int64
}

func newRowDecoder(t reflect.Type, schema *arrow.Schema) (*rowDecoder, error) {
	fields, err := fieldsOf(t, false)
	if err != nil {
		return nil, err
	}
	if rowStruct(t) == nil {
		if schema.NumFields() != 1 {
			return nil, Errorf(ErrInvalid, "%s holds one column, and the rows have %d: use a struct", t, schema.NumFields())
		}
		fields[0].column = schema.Field(0).Name
	}
	d := &rowDecoder{rowType: t}
	hasRequiredField := slices.ContainsFunc(fields, func(f structField) bool { return !f.readOnly })
	for _, f := range fields {
		c, err := f.find(schema)
		if f.readOnly && hasRequiredField && errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		column := schema.Field(c)
		decode := decoderFor(f.goType, column.Type)
		if decode == nil {
			return nil, Errorf(ErrInvalid, "column %q is %s, which field %s (%s) cannot hold", column.Name, arrowName(column.Type), f.goName, f.goType)
		}
		f.column = column.Name
		d.fields, d.columns, d.decoders = append(d.fields, f), append(d.columns, c), append(d.decoders, decode)
	}
	return d, nil
}

func arrowName(dt arrow.DataType) string {
	if t, err := TypeOf(dt); err == nil {
		return t.String()
	}
	return dt.String()
}

var nameFolder = strings.NewReplacer("_", "", " ", "")

func (f structField) find(schema *arrow.Schema) (int, error) {
	found := schema.FieldIndices(f.column)
	var names []string
	if len(found) == 0 {
		for i, column := range schema.Fields() {
			names = append(names, column.Name)
			if !f.tagged && strings.EqualFold(nameFolder.Replace(column.Name), nameFolder.Replace(f.column)) {
				found = append(found, i)
			}
		}
	}
	switch len(found) {
	case 0:
		return 0, Errorf(ErrNotFound, "field %s has no column %q%s", f.goName, f.column, suggest.Hint(f.column, names))
	case 1:
		return found[0], nil
	}
	return 0, Errorf(ErrInvalid, "field %s matches both column %q and column %q: give it a tag",
		f.goName, schema.Field(found[0]).Name, schema.Field(found[1]).Name)
}
