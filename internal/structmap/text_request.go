package structmap

import (
	"fmt"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// A TextRequest says that a field wants the cells of a column as they are written in a text file.
// Without it, a string field would get "1.1" for the cell 1.10 of a column inferred as float64.
type TextRequest struct {
	Column string

	// ArrayDepth is the number of arrays around the strings: 0 for string, 1 for array<string>.
	ArrayDepth int

	// Digits and Exact have the same meaning as in connector.TypeRequest.
	Digits, Exact bool
}

// TextRequests returns a request for each column whose field takes text. If the source of the rows
// changes its schema to meet them, the caller must pass the new schema to [Decoder.Rebind].
func (d *Decoder[T]) TextRequests() (requests []TextRequest) {
	for _, b := range d.bindings {
		if request, wantsText := textRequest(b.field.goType, b.columnType); wantsText {
			request.Column = b.field.column
			requests = append(requests, request)
		}
	}
	return requests
}

// Rebind adapts the decoder to a schema that has the same columns as before, some with new types.
func (d *Decoder[T]) Rebind(schema *arrow.Schema) error {
	for i := range d.bindings {
		b := &d.bindings[i]
		newType := schema.Field(b.index).Type
		// The function for a Number takes the digits as text already.
		if arrow.TypeEqual(b.columnType.Arrow, newType) || isNumberText(withoutNull(b.field.goType)) {
			continue
		}
		b.columnType = d.types.Describe(newType)
		if b.decode = newDecodeFunc(b.field.goType, b.columnType); b.decode == nil {
			return fmt.Errorf("column %q goes into field %s (%s) and into another field that takes its text; read it into one of them",
				b.field.column, b.field.goName, b.field.goType)
		}
	}
	return nil
}

// textRequest returns the request for a field of type t, or false if it takes the column's values.
func textRequest(t reflect.Type, column *ColumnType) (_ TextRequest, wantsText bool) {
	t = withoutNull(t)
	switch {
	case t == timeType || t == rawJSONType:
		return TextRequest{}, false
	case isScanner(t) && !scansText(t):
		return TextRequest{}, false
	case isScanner(t) || isNumberText(t) || implements(t, textUnmarshalerType):
		return parserRequest(t, column.Kind)
	case t.Kind() == reflect.String:
		return TextRequest{}, true
	case t.Kind() == reflect.Slice && column.Kind == kindArray:
		element, wantsText := textRequest(t.Elem(), column.Elem)
		return TextRequest{ArrayDepth: element.ArrayDepth + 1}, wantsText && !element.Digits
	}
	return TextRequest{}, false
}

// parserRequest is textRequest for a type that parses the text itself.
func parserRequest(t reflect.Type, column Kind) (_ TextRequest, wantsText bool) {
	switch column {
	case kindFloat64, kindDecimal:
		// Ask for plain digits. The type would misread the 1.234 of a file with decimal commas.
		return TextRequest{Digits: true, Exact: keepsText(t)}, true
	case kindString, kindBool, kindDate, kindTime, kindTimestamp, kindDatetime:
		return TextRequest{}, true
	}
	return TextRequest{}, false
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
// differ for it. It guesses so if the type's zero Value is empty text, or if a field of it could
// hold text. Neither is true of a decimal type.
func keepsText(t reflect.Type) bool {
	if isNumberText(t) {
		return false
	}
	text, isText := driverText(zeroDriverValue(t))
	return (isText && text == "") || canHoldText(t, 0)
}

func canHoldText(t reflect.Type, depth int) bool {
	const maxDepth = 4
	t = pointee(t)
	if t.Kind() == reflect.Struct && depth < maxDepth {
		for field := range t.Fields() {
			if canHoldText(field.Type, depth+1) {
				return true
			}
		}
	}
	return t.Kind() == reflect.String || t.Kind() == reflect.Interface || isBytes(t)
}
