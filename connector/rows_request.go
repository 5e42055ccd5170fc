package connector

import (
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// requestText asks the parser behind reader for the cells of each column that a field
// takes as text, and adapts the decoders to what it gets.
func (d *rowDecoder) requestText(reader array.RecordReader) error {
	before := reader.Schema()
	if before.Metadata().Len() == 0 { // No column is inferred.
		return nil
	}
	var requests []TypeRequest
	for i, f := range d.fields {
		column, _ := TypeOf(before.Field(d.columns[i]).Type) // The field has a decoder, so the type is known.
		if request, ok := textRequest(f.goType, column); ok {
			request.Column = f.column
			requests = append(requests, request)
		}
	}
	if err := RequestTypes(reader, requests...); err != nil {
		return err
	}
	for i, f := range d.fields {
		was, now := before.Field(d.columns[i]).Type, reader.Schema().Field(d.columns[i]).Type
		if arrow.TypeEqual(was, now) || isNumberText(valueType(f.goType)) { // The decoder of a Number takes digits too.
			continue
		}
		if d.decoders[i] = decoderFor(f.goType, now); d.decoders[i] == nil {
			return Errorf(ErrInvalid, "column %q goes into field %s (%s) and into another field that takes its text; read it into one of them",
				f.column, f.goName, f.goType)
		}
	}
	return nil
}

// textRequest returns what a field of type t needs in order to see the cells of a column as
// they are written. It returns false if the field takes the column's values instead.
func textRequest(t reflect.Type, column Type) (TypeRequest, bool) {
	t = valueType(t)
	hasFraction := column == Float64 || column.Kind() == KindDecimal
	switch {
	case t == timeType || t == rawJSONType:
		return TypeRequest{}, false
	case isScanner(t) && !scansText(t):
		return TypeRequest{}, false
	case isScanner(t) || isNumberText(t) || implements(t, unmarshalerType):
		// These parse the text themselves, and would take the 1.234 of a file with decimal commas for a fraction.
		return TypeRequest{Type: String, Digits: hasFraction, Exact: hasFraction && keepsText(t)}, isScalar(column) && column != Int64
	case t.Kind() == reflect.String:
		return TypeRequest{Type: String}, true
	case t.Kind() == reflect.Slice && column.Kind() == KindArray:
		element, ok := textRequest(t.Elem(), column.Elem())
		return TypeRequest{Type: Array(element.Type)}, ok && !element.Digits
	}
	return TypeRequest{}, false
}

// scansText reports whether a Scanner may want text. One whose Value method returns a number,
// a boolean or a time expects the same back.
func scansText(t reflect.Type) bool {
	switch zeroDriverValue(t).(type) {
	case int64, float64, bool, time.Time:
		return false
	}
	return true
}

// keepsText reports whether a type that parses text may keep it as it is, so that 1.10 and 1.1
// differ for it. A decimal type has no field that could, and its zero Value is not empty.
func keepsText(t reflect.Type) bool {
	text, isText := driverText(zeroDriverValue(t))
	return !isNumberText(t) && (isText && len(text) == 0 || holdsText(t, 0))
}

func holdsText(t reflect.Type, depth int) bool {
	const deepest = 4
	if t = pointee(t); t.Kind() == reflect.Struct && depth < deepest {
		for field := range t.Fields() {
			if holdsText(field.Type, depth+1) {
				return true
			}
		}
	}
	return t.Kind() == reflect.String || t.Kind() == reflect.Interface || isBytes(t)
}

func isNumberText(t reflect.Type) bool { return t == numberType || t == jsonNumberType }

// valueType returns the type that a pointer or an sql.Null holds, or else t.
func valueType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	} else if isSQLNull(t) {
		return t.Field(0).Type
	}
	return t
}
