package connector

import (
	"database/sql/driver"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

const nullReason = "the value is NULL; make the field a pointer or an sql.Null"

// readsByScan reports whether t is read from a column through its Scan method. These cases
// mirror those in which [FromSlice] does not call Value.
func readsByScan(t reflect.Type, column Type) bool {
	switch {
	case !isScanner(t), column.Kind() == KindArray && t.Kind() == reflect.Slice, column == JSON && mayInheritMethods(t):
		return false
	case column == String && implements(t, unmarshalerType):
		usual := zeroDriverValue(t)
		_, isText := driverText(usual)
		return usual == nil || isText
	}
	return true
}

// scannerDecoder calls Scan with what a database driver would: an int64, a float64, a bool,
// a time.Time, bytes or a string. A decimal and a time of day come as text.
func scannerDecoder(t reflect.Type, column Type, dt arrow.DataType) decoder {
	// Many Scan methods take text only in the form that their Value method returns.
	usualType := reflect.TypeOf(zeroDriverValue(t))
	switch column.Kind() {
	case KindInt64:
		return scanAs[int64](t, dt)
	case KindFloat64:
		return scanAs[float64](t, dt)
	case KindBool:
		return scanAs[bool](t, dt)
	case KindDate, KindTimestamp, KindDatetime:
		return scanAs[time.Time](t, dt)
	case KindBytes:
		return scanAs[[]byte](t, dt)
	case KindJSON, KindArray, KindContentRef:
		if usualType != stringType {
			return scanWith(t, bytesDecoder(documentsOf), func(document []byte) driver.Value { return document })
		}
	}
	if usualType == bytesType {
		return scanWith(t, decodeStrings, func(text string) driver.Value { return []byte(text) })
	}
	return scanAs[string](t, dt)
}

func scanAs[V any](t reflect.Type, dt arrow.DataType) decoder {
	return scanWith(t, valueDecoder(reflect.TypeFor[V](), dt), func(value V) driver.Value { return value })
}

// scanWith decodes the cells as values of V, and passes each to Scan.
func scanWith[V any](t reflect.Type, decode decoder, toDriver func(V) driver.Value) decoder {
	if decode == nil {
		return nil
	}
	return func(arr arrow.Array, dst cells) *cellError {
		values, valueCells := make([]V, len(dst)), make(cells, len(dst))
		for row, cell := range dst {
			if cell != nil {
				valueCells[row] = unsafe.Pointer(&values[row])
			}
		}
		if fault := decode(arr, valueCells); fault != nil {
			return fault
		}
		for row, cell := range dst {
			if cell == nil {
				continue
			}
			if err := callScan(reflect.NewAt(t, cell), toDriver(values[row])); err != nil {
				return &cellError{row, err.Error()}
			}
		}
		return nil
	}
}

// scanningNulls passes the NULLs of a column to Scan, and leaves the other cells to decode.
func scanningNulls(t reflect.Type, decode decoder) decoder {
	return func(arr arrow.Array, dst cells) *cellError {
		all := append(cells(nil), dst...)
		skipNulls(arr, dst)
		for row, cell := range all {
			if cell != nil && dst[row] == nil && !scanNull(t, cell) {
				return &cellError{row, nullReason}
			}
		}
		return decode(arr, dst)
	}
}

// scanNull reports whether a cell can hold NULL. Some types, such as uuid.UUID, accept nil in
// Scan and are then an ordinary zero value, which their Value method shows.
func scanNull(t reflect.Type, cell unsafe.Pointer) bool {
	pointer := reflect.NewAt(t, cell)
	if callScan(pointer, nil) != nil {
		return false
	}
	if !isValuer(t) {
		return true
	}
	value, err := callValue(pointer)
	return value == nil && err == nil
}
