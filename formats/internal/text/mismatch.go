package text

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/text/scalar"
)

// This file explains why a cell does not fit the type of its column, and what to do about it.

// An explanation holds the parts of a [raw.Fault] that say why a cell is bad.
type explanation struct {
	reason       string
	inferredType connector.Type // the type that the cell does not fit, if it was inferred
	hintStart    int            // with inferredType, the offset in reason of the hint on the cell
}

const nullAdvice = "if it means NULL, set null_values"

// explain explains why the column could not decode value.
func (c tableColumn) explain(value []byte, isJSON bool) explanation {
	return c.mismatch(c.hint(bytes.TrimSpace(value), isJSON))
}

// mismatch says that a cell does not fit the column's type, and adds a hint on the cell itself.
func (c tableColumn) mismatch(hint string) explanation {
	if !c.Inferred {
		return explanation{reason: fmt.Sprintf("does not fit the type %s: %s", c.Type, hint)}
	}
	opening := fmt.Sprintf("does not fit the type %s, which was inferred from the first rows "+
		"(set sample to -1 to look at all, or declare the type in columns): ", c.Type)
	return explanation{reason: opening + hint, inferredType: c.Type, hintStart: len(opening)}
}

func (c tableColumn) hint(value []byte, isJSON bool) string {
	if c.Type.IsNested() {
		return decode.DescribeNestedMismatch(value, c.Format, c.name) +
			"; declare the column as a struct that fits it, or as json: a column that is declared as json takes values of any shape"
	}
	switch c.Type.Kind() {
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		return c.numberHint(value, isJSON)
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp:
		return c.dateHint(value)
	case connector.KindString:
		if len(value) > 0 && (value[0] == '{' || value[0] == '[') {
			return "a nested value needs the type json"
		}
		return `it has half of a \u surrogate pair`
	case connector.KindBytes:
		return "bytes must be written in base64"
	case connector.KindJSON, connector.KindArray, connector.KindContentRef:
		return "it must be well-formed JSON of that shape, within the limit on depth"
	}
	return nullAdvice
}

// numberHint never suggests null_values for a cell that contains a number, because following
// that advice would erase the number.
func (c tableColumn) numberHint(value []byte, isJSON bool) string {
	numbers := c.Numbers
	numbers.JSON = isJSON
	if !isPlainNumber(value, '.') && infer.IsAmount(value) {
		switch {
		case c.Inferred:
			return "it " + numfmt.AmountAdvice
		case numbers.Strict:
			return "it is an amount with a currency or an accounting sign; " + c.declareAdvice()
		}
		value = numfmt.AmountDigits(value)
	}

	ungrouped := numbers.WithoutGroups(value)
	isNumber := isPlainNumber(ungrouped, numbers.Point())
	switch {
	case isNumber && numbers.Strict && numbers.IsCode(ungrouped):
		return "digits would be lost, since it may be a code; " + c.declareAdvice()
	case isNumber:
		return "digits would be lost"
	case raw.IsNonFinite(value):
		return "only float64 holds NaN and the infinities; " + nullAdvice
	case infer.IsNumber(value, isJSON) && bytes.ContainsAny(value, ".,' \u00a0\u202f"):
		return "check its digits, and set decimal_mark to say how it is written"
	case hasDigit(value) && value[0] != '#': // #DIV/0! is a spreadsheet's error, not a number.
		return "it is not just a number; correct it, or declare the column a string"
	}
	return nullAdvice
}

// declareAdvice is for a cell that is read as a number only if the user declares the type.
func (c tableColumn) declareAdvice() string {
	if c.Numbers.Requested {
		return inferred.CodeAdvice(c.name, c.Type.String())
	}
	return fmt.Sprintf("declare the column a string to keep the text, or %s to read it as a number", c.Type)
}

func (c tableColumn) dateHint(value []byte) string {
	if conflict := c.Dates.Layout.Conflict(value); conflict != nil {
		return "the formats " + strings.Join(conflict, " and ") + " read it as different dates; remove one of them from date_format"
	}
	m, _, ok := c.Dates.Parse(value)
	if !ok {
		if hasDigit(value) {
			return "check that the date exists, and set date_format to say how it is written"
		}
		return nullAdvice
	}

	_, existsInZone := c.Dates.ToUTC(m.Seconds)
	_, fitsUnit := m.Ticks(c.Type.Scale())
	switch kind := c.Type.Kind(); {
	case kind == connector.KindDate:
		return "its time of day would be lost"
	case kind == connector.KindDatetime && m.Zoned:
		return "its offset would be lost; declare a timestamp"
	case !fitsUnit:
		return "it is too precise or out of range; timestamp(9) and datetime(9) keep nanoseconds, for the years 1678 to 2261"
	case !existsInZone:
		return fmt.Sprintf("clocks in the timezone %s skip that time, or show it twice", c.Dates.Zone)
	}
	return "it has no offset from UTC; if the column is declared a timestamp, such values are read in the zone that the option timezone names"
}

// isPlainNumber reports whether text is a finite number without thousands separators.
func isPlainNumber(text []byte, decimalMark byte) bool {
	_, ok := scalar.FractionDigits(text, decimalMark)
	return ok
}

func hasDigit(text []byte) bool { return bytes.ContainsAny(text, "0123456789") }
