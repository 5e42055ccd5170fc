package connector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// A TypeRequest names the type in which the consumer of some rows wants a column.
type TypeRequest struct {
	Column string
	Type   Type

	// Digits goes with the type [String] and a column of numbers. It asks for each number
	// with the digits that its cell has, a decimal point and no grouping, so that 1.234,50
	// is 1234.50. A cell that is not a number is still an error.
	Digits bool

	// Exact goes with Digits, for a consumer that keeps the text. If the parser is out of reach,
	// the request then fails, where it would otherwise settle for the same number in other digits.
	Exact bool

	// Strict goes with a type of numbers that the user did not declare, such as that of a
	// destination's column. A code such as 007 or an amount such as $5 is then an error.
	Strict bool
}

// A Reparser is a [Batches] whose columns are parsed from text, and can be parsed in other types.
type Reparser interface {
	// Reparse starts the read again with the requested types. It is called only before the
	// first Next. The result takes the place of the receiver, which must release whatever it
	// does not hand over. It may leave a column as it is if converting the column later gives
	// the same values. A filter must keep selecting the same rows.
	Reparse(requests []TypeRequest) (*arrow.Schema, Batches, error)
}

// RequestTypes passes the types that a consumer wants to the parser behind rows. [Rows] and
// every effect call it, so only other consumers need to. It must come before the first Next,
// and may change what rows.Schema returns.
//
// It affects only columns whose type was inferred from a text file or a sheet. Converting
// such a column afterwards would turn the cell 1.10 into the string "1.1". If the parser is out
// of reach, because rows wraps the [Reader] or is partly read, a request that would change
// text in this way fails with [ErrInvalid]. Other columns are left for the caller to convert.
func RequestTypes(rows array.RecordReader, requests ...TypeRequest) error {
	schema := rows.Schema()
	columns := inferred.Columns(schema)
	var needed []TypeRequest
	var refusal error
	for _, request := range requests {
		column, isInferred := columns[request.Column]
		if !isInferred || !schema.HasField(request.Column) {
			continue
		}
		current, err := NestedTypeOf(schema.Field(schema.FieldIndices(request.Column)[0]).Type)
		if err != nil || !needsParser(current, request.Type) {
			continue
		}
		needed = append(needed, request)
		if refusal == nil && column.Zoned && hasTimestamps(request.Type) {
			refusal = Errorf(ErrInvalid, "column %q is wanted as %s, but was already parsed as the inferred type %s, which ignores the timezone of its source; "+
				"pass the Reader of the scan itself, unread, or declare the column's type in the columns of its source", request.Column, request.Type, current)
		}
		losesText := !current.IsNested() && isText(innermost(request.Type)) || fieldLosesText(current, request.Type)
		if refusal == nil && column.Lossy && (!request.Digits || request.Exact) && losesText {
			refusal = Errorf(ErrInvalid, "column %q is wanted as %s, but was already parsed as the inferred type %s, which does not keep the text of its cells; "+
				"pass the Reader of the scan itself, unread, or declare the column's type in the columns of its source", request.Column, request.Type, current)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	if reader, ok := rows.(*Reader); ok && reader.canReparse() {
		return reader.reparse(needed)
	}
	return refusal
}

// needsParser reports whether parsing cells as the wanted type may give a better result than
// converting the values of the inferred type.
func needsParser(current, wanted Type) bool {
	if current.IsNested() || wanted.IsNested() {
		return needsParserWithin(current, wanted)
	}
	if current.Kind() == KindArray && wanted.Kind() == KindArray {
		elem := innermost(wanted) // Only the parser knows the time zone.
		return (elem == String || elem.Kind() == KindTimestamp) && needsParser(current.Elem(), wanted.Elem())
	}
	switch {
	case current == wanted, current.Kind() == wanted.Kind() && current.Kind() != KindDecimal:
		return false
	case !isScalar(current):
		return false
	case wanted == JSON: // A string is taken to hold a JSON document already.
		return current != String
	case current.Kind() == KindDecimal && wanted == Float64: // The parser would round, where a conversion refuses.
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

func isText(t Type) bool { return t == String || t == JSON }

func innermost(t Type) Type {
	t.depth = 0
	return t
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
