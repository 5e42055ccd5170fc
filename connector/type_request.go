package connector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// A TypeRequest names the type in which the consumer of some rows wants a column.
// See [RequestTypes].
type TypeRequest struct {
	Column string
	Type   Type

	// Digits applies when Type is [String] and the column holds numbers. It asks for each number
	// with the digits that its cell has, but with a decimal point and no grouping, so that 1.234,50
	// becomes 1234.50. A cell that is not a number is still an error.
	Digits bool

	// Exact applies together with Digits, for a consumer that keeps the text. If the column cannot
	// be parsed again, the request then fails. Without Exact, the consumer would get the same
	// number, perhaps with other digits.
	Exact bool

	// Strict applies when Type is a number type that the user did not declare, such as that of a
	// destination's column. A code such as 007 or an amount such as $5 is then an error.
	Strict bool
}

// A Reparser is a [Batches] that parses its columns from text, and can parse them as other types.
type Reparser interface {
	// Reparse restarts the read with the requested types. It is called only before the first Next.
	//
	// The result replaces the receiver, which must release whatever it does not hand over.
	// Reparse may leave a column as it is if converting it later gives the same values.
	// The scan's filter must keep selecting the same rows.
	Reparse(requests []TypeRequest) (*arrow.Schema, Batches, error)
}

// RequestTypes tells the parser behind rows in which types the caller wants some columns. It must be
// called before the first Next, and may change what rows.Schema returns. [Rows] and every effect
// call it, so only other consumers need to.
//
// It affects only the columns whose type was inferred from a text file or a sheet. Converting such
// a column after parsing would lose information: the cell 1.10 would become the string "1.1".
// Other columns are left for the caller to convert.
//
// The parser cannot be reached if rows wraps the [Reader], or is partly read. RequestTypes then
// fails with [ErrInvalid] if converting a column would lose information in this way. It also fails
// if rows come from [FromSlice], and a field needs a tag for its times to fit the requested type.
func RequestTypes(rows array.RecordReader, requests ...TypeRequest) error {
	if err := checkSliceTimes(rows, requests); err != nil {
		return err
	}
	schema := rows.Schema()
	inferredColumns := inferred.Columns(schema)
	var needed []TypeRequest
	var lossErr error
	for _, request := range requests {
		column, isInferred := inferredColumns[request.Column]
		if !isInferred || !schema.HasField(request.Column) {
			continue
		}
		field := schema.Field(schema.FieldIndices(request.Column)[0])
		current, err := NestedTypeOf(field.Type)
		if err != nil || !needsParser(current, request.Type) {
			continue
		}
		needed = append(needed, request)
		if lossErr == nil {
			lossErr = request.checkConversion(column, current)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	if reader, ok := rows.(*Reader); ok && reader.canReparse() {
		return reader.reparse(needed)
	}
	return lossErr
}

// checkConversion fails if converting the column from its current type gives other values than
// parsing it as the requested type would.
func (r TypeRequest) checkConversion(column inferred.Column, current Type) error {
	acceptsOtherDigits := r.Digits && !r.Exact
	var loss string
	switch {
	case column.Zoned && hasTimestamps(r.Type):
		loss = "ignores the timezone of its source"
	case column.Lossy && !acceptsOtherDigits && losesText(current, r.Type):
		loss = "does not keep the text of its cells"
	default:
		return nil
	}
	return Errorf(ErrInvalid, "column %q is wanted as %s, but was already parsed as the inferred type %s, which %s; "+
		"pass the Reader of the scan itself, unread, or declare the column's type in the columns of its source", r.Column, r.Type, current, loss)
}

// needsParser reports whether parsing cells as the wanted type may give a better result than
// converting the values of the current type.
func needsParser(current, wanted Type) bool {
	if current.IsNested() || wanted.IsNested() {
		switch wanted.innermost().Kind() {
		case KindStruct:
			return current != wanted
		case KindJSON: // The parser can keep the objects just as they are written.
			return current.Flat() == wanted
		}
		return false
	}
	if current.Kind() == KindArray && wanted.Kind() == KindArray {
		// Only the parser knows the text of an element, and the time zone.
		elem := wanted.innermost()
		return (elem == String || elem.Kind() == KindTimestamp) && needsParser(current.Elem(), wanted.Elem())
	}
	switch {
	case current == wanted, current.Kind() == wanted.Kind() && current.Kind() != KindDecimal:
		return false
	case !isScalar(current):
		return false
	case wanted == JSON: // A string is assumed to hold a JSON document already.
		return current != String
	case current.Kind() == KindDecimal && wanted == Float64: // The parser would round, where a conversion fails.
		return false
	}
	return isScalar(wanted)
}

func isScalar(t Type) bool {
	switch t.Kind() {
	case KindString, KindInt64, KindFloat64, KindDecimal, KindBool, KindDate, KindTime, KindTimestamp, KindDatetime:
		return true
	}
	return false
}

// losesText reports whether wanted has text in a place where current has parsed values.
func losesText(current, wanted Type) bool {
	if current.IsNested() {
		return structLosesText(current, wanted)
	}
	return wanted.innermost() == String || wanted.innermost() == JSON
}

// structLosesText reports whether a struct in current has a float or a decimal where wanted has a
// string. The other fields of an inferred struct are formatted just as they were written.
func structLosesText(current, wanted Type) bool {
	wantedFields := map[string]Type{}
	for _, field := range wanted.innermost().Fields() {
		wantedFields[field.Name] = field.Type.innermost()
	}
	for _, field := range current.innermost().Fields() {
		kind, wantedField := field.Type.innermost().Kind(), wantedFields[field.Name]
		hasFraction := kind == KindFloat64 || kind == KindDecimal
		if (hasFraction && wantedField == String) || structLosesText(field.Type, wantedField) {
			return true
		}
	}
	return false
}

// hasTimestamps reports whether t is a timestamp, or has one in its structs and arrays.
func hasTimestamps(t Type) bool {
	t = t.innermost()
	return t.Kind() == KindTimestamp || slices.ContainsFunc(t.Fields(), func(field Column) bool { return hasTimestamps(field.Type) })
}

func (r *Reader) canReparse() bool {
	_, ok := r.batches.(Reparser)
	return ok && r.rows == 0 && r.err == nil && !r.released
}

func (r *Reader) reparse(requests []TypeRequest) error {
	schema, batches, err := r.batches.(Reparser).Reparse(requests)
	if err != nil {
		r.err = err
		r.batches.Close()
		return err
	}
	r.schema, r.batches = schema, batches
	return nil
}
