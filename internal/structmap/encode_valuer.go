package structmap

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// writesByValue reports whether t is written to a column through its Value method.
func writesByValue(t reflect.Type, column Kind) bool {
	switch column {
	case kindArray: // No driver value is a list, so a slice is written element by element.
		return false
	case kindJSON: // An inherited Value method may leave fields out, so the fields are marshaled.
		return isValuer(t) && !mayInheritMethods(t)
	}
	return isValuer(t)
}

// valuerEncodeFunc calls Value on each cell, and passes the results to the function for their type.
// All the values in a batch must have the same type.
func valuerEncodeFunc(t reflect.Type, column *ColumnType) encodeFunc {
	return func(src cells) (arrow.ArrayData, *cellError) {
		// The first value that is not NULL decides both of these.
		var results reflect.Value // a slice with an element for each row
		var encode encodeFunc
		for row, cell := range src {
			value, err := valueToStore(t, cell, column.Kind)
			if err != nil {
				return nil, &cellError{row, err.Error()}
			}
			if value == nil {
				src[row] = nil
				continue
			}
			valueType := reflect.TypeOf(value)
			if encode == nil && !isValuer(pointee(valueType)) { // A Valuer that returns one could recurse forever.
				results = reflect.MakeSlice(reflect.SliceOf(valueType), len(src), len(src))
				encode = newEncodeFunc(valueType, column, 0)
			}
			if encode == nil || valueType != results.Type().Elem() {
				return nil, &cellError{row, fmt.Sprintf("Value returned a %T, and the column is %s; "+
					"return one type in every row, and name a column type that holds it in the field's tag", value, column)}
			}
			results.Index(row).Set(reflect.ValueOf(value))
			src[row] = results.Index(row).Addr().UnsafePointer()
		}
		if encode == nil {
			return allNulls(column.Arrow, len(src)), nil
		}
		return encode(src)
	}
}

// valueToStore returns the driver value of a cell, with bytes copied to a string. A type whose
// driver value is not text goes into a string column by its MarshalText method, if it has one.
func valueToStore(t reflect.Type, cell unsafe.Pointer, column Kind) (driver.Value, error) {
	if cell == nil {
		return nil, nil
	}
	pointer := reflect.NewAt(t, cell)
	value, err := callValue(pointer)
	if value == nil {
		return nil, err
	}
	if text, ok := driverText(value); ok {
		return text, nil
	}
	if marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](pointer); ok && column == kindString {
		text, err := marshaler.MarshalText()
		return string(text), err
	}
	return value, nil
}

func allNulls(dt arrow.DataType, rows int) arrow.ArrayData {
	nulls := array.MakeArrayOfNull(memory.DefaultAllocator, dt, rows)
	defer nulls.Release()
	nulls.Data().Retain()
	return nulls.Data()
}
