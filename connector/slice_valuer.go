package connector

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// driverValues yields the values, other than NULL, of the Valuers that a field holds in all rows.
func (s *sliceBatches) driverValues(f structField) iter.Seq[driver.Value] {
	return func(yield func(driver.Value) bool) {
		for from := 0; from < s.count; from += rowsPerBatch {
			for _, cell := range s.cells.aim(s.locate(from), f.offset) {
				if !yieldDriverValues(reflect.NewAt(f.goType, cell).Elem(), yield) {
					return
				}
			}
		}
	}
}

// yieldDriverValues looks through pointers, slices and sql.Null. It reports whether to go on.
func yieldDriverValues(v reflect.Value, yield func(driver.Value) bool) bool {
	switch t := v.Type(); {
	case (t.Kind() == reflect.Pointer || nilable(t)) && v.IsNil():
	case t.Kind() == reflect.Pointer:
		return yieldDriverValues(v.Elem(), yield)
	case isSQLNull(t):
		return !v.Field(1).Bool() || yieldDriverValues(v.Field(0), yield)
	case isValuer(t):
		value, _ := callValue(v.Addr()) // The encoder reports an error, with its row.
		return value == nil || yield(value)
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			if !yieldDriverValues(v.Index(i), yield) {
				return false
			}
		}
	}
	return true
}

// valuerColumnType returns the column type for the Valuer t, going by the first of its values.
// A struct, map or slice whose values are all JSON objects or arrays gets a json column.
func valuerColumnType(t reflect.Type, values iter.Seq[driver.Value], depth int) Type {
	mayBeJSON := rowStruct(t) != nil || nilable(t) && !isBytes(t)
	var sample driver.Value
	for sample = range values {
		if !mayBeJSON || !isJSONContainer(sample) {
			break
		}
	}
	if sample == nil {
		sample = zeroDriverValue(t)
	}
	switch {
	case mayBeJSON && (sample == nil || isJSONContainer(sample)):
		return JSON
	case sample == nil:
		return String // Its NULLs convert to any type.
	}
	return columnTypeOf(reflect.TypeOf(sample), func(func(driver.Value) bool) {}, depth+1)
}

func isJSONContainer(value driver.Value) bool {
	text, _ := driverText(value)
	text = strings.TrimSpace(text)
	return (text == "null" || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

// writesByValue reports whether t is written to a column through its Value method. No driver
// value is a list, so a slice that is tagged as an array is written element by element.
func writesByValue(t reflect.Type, column Type) bool {
	return isValuer(t) && column.Kind() != KindArray && (column != JSON || !mayInheritMethods(t))
}

// valuerEncoder calls Value on each cell, and hands the results to the encoder of their type.
func valuerEncoder(t reflect.Type, column Type) encoder {
	return func(src cells) (arrow.ArrayData, *cellError) {
		var results reflect.Value // a slice of the type of the first value
		var encode encoder
		for row, cell := range src {
			value, err := valueToStore(t, cell, column)
			if err != nil {
				return nil, &cellError{row, err.Error()}
			}
			if src[row] = nil; value == nil {
				continue
			}
			valueType := reflect.TypeOf(value)
			if encode == nil && !isValuer(pointee(valueType)) {
				results, encode = reflect.MakeSlice(reflect.SliceOf(valueType), len(src), len(src)), encoderFor(valueType, column, 0)
			}
			if encode == nil || valueType != results.Type().Elem() {
				return nil, &cellError{row, fmt.Sprintf("Value returned a %T, and the column is %s; return one type in every row, and name a column type that holds it in the field's tag", value, column)}
			}
			results.Index(row).Set(reflect.ValueOf(value))
			src[row] = results.Index(row).Addr().UnsafePointer()
		}
		if encode == nil {
			return allNulls(column, len(src)), nil
		}
		return encode(src)
	}
}

// valueToStore returns the driver value of a cell, with bytes copied to a string. A type whose
// driver value is not text goes into a string column by its MarshalText method, if it has one.
func valueToStore(t reflect.Type, cell unsafe.Pointer, column Type) (driver.Value, error) {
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
	if marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](pointer); ok && column == String {
		text, err := marshaler.MarshalText()
		return string(text), err
	}
	return value, nil
}

func allNulls(column Type, rows int) arrow.ArrayData {
	nulls := array.MakeArrayOfNull(memory.DefaultAllocator, column.Arrow(), rows)
	defer nulls.Release()
	nulls.Data().Retain()
	return nulls.Data()
}
