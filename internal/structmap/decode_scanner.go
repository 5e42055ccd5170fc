package structmap

import (
	"database/sql/driver"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// readsByScan reports whether t is read from a column through its Scan method. The exceptions
// mirror the cases in which an [Encoder] does not store the result of Value.
func readsByScan(t reflect.Type, column Kind) bool {
	switch {
	case !isScanner(t):
		return false
	case column == kindArray && t.Kind() == reflect.Slice: // It is read element by element.
		return false
	case column == kindJSON && mayInheritMethods(t): // Its fields are unmarshaled.
		return false
	case column == kindString && implements(t, textUnmarshalerType):
		// A type whose Value is not text was written with MarshalText.
		usual := zeroDriverValue(t)
		_, isText := driverText(usual)
		return usual == nil || isText
	}
	return true
}

// scannerDecodeFunc calls Scan with what a database driver would pass: an int64, a float64, a bool,
// a time.Time, bytes or a string. A decimal and a time of day are passed as text.
func scannerDecodeFunc(t reflect.Type, column *ColumnType) decodeFunc {
	// Many Scan methods take text only in the form that their Value method returns.
	usualType := reflect.TypeOf(zeroDriverValue(t))
	switch column.Kind {
	case kindInt64:
		return scanAs[int64](t, column)
	case kindFloat64:
		return scanAs[float64](t, column)
	case kindBool:
		return scanAs[bool](t, column)
	case kindDate, kindTimestamp, kindDatetime:
		return scanAs[time.Time](t, column)
	case kindBytes:
		return scanAs[[]byte](t, column)
	case kindJSON, kindArray, kindContentRef:
		if usualType != stringType {
			return scanWith(t, bytesDecodeFunc(jsonFormatter(column.Kind)), func(document []byte) driver.Value { return document })
		}
	}
	if usualType == bytesType {
		return scanWith(t, decodeStrings, func(text string) driver.Value { return []byte(text) })
	}
	return scanAs[string](t, column)
}

// scanAs decodes the cells as values of type V, and passes each to Scan.
func scanAs[V any](t reflect.Type, column *ColumnType) decodeFunc {
	return scanWith(t, valueDecodeFunc(reflect.TypeFor[V](), column), func(value V) driver.Value { return value })
}

// scanWith is scanAs with a given way to decode each V, and to turn it into Scan's argument.
func scanWith[V any](t reflect.Type, decode decodeFunc, toDriver func(V) driver.Value) decodeFunc {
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
		if bad := decode(arr, valueCells); bad != nil {
			return bad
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

// withScannedNulls passes the NULLs of a column to Scan, and leaves the other cells to decode.
func withScannedNulls(t reflect.Type, decode decodeFunc) decodeFunc {
	return func(arr arrow.Array, dst cells) *cellError {
		original := slices.Clone(dst)
		skipNulls(arr, dst)
		for row, cell := range original {
			isNull := cell != nil && dst[row] == nil
			if isNull && !scanNull(t, cell) {
				return &cellError{row, nullReason}
			}
		}
		return decode(arr, dst)
	}
}

// scanNull calls Scan(nil), and reports whether the cell then holds NULL. Some types, such as
// uuid.UUID, accept nil and become an ordinary zero value. Their Value method reveals that.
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
