package text

import (
	"bytes"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/text/scalar"
)

// whyNot says why value does not fit the column, and what would settle it.
func (c tableColumn) whyNot(value []byte, json bool) explanation {
	value = bytes.TrimSpace(value)
	return c.misfit(c.hint(value, json))
}

// An explanation says why a cell is bad.
type explanation struct {
	reason string

	// inferredType is the type that the cell does not fit, if that type was inferred.
	// The hint on the cell itself then starts at reason[hintStart].
	inferredType connector.Type
	hintStart    int
}

func (c tableColumn) misfit(hint string) explanation {
	if !c.inferred {
		return explanation{reason: fmt.Sprintf("does not fit the type %s: %s", c.typ, hint)}
	}
	opening := fmt.Sprintf("does not fit the type %s, which was inferred from the first rows "+
		"(set sample to -1 to look at all, or declare the type in columns): ", c.typ)
	return explanation{reason: opening + hint, inferredType: c.typ, hintStart: len(opening)}
}

// fault returns the fault of a cell of the column.
func (c tableColumn) fault(row Span, cell []byte, why explanation) Fault {
	return Fault{
		Span: row, Column: c.name, Cell: string(cell), Reason: why.reason,
		field: c.field, inferredType: why.inferredType, hintStart: why.hintStart,
	}
}

func (c tableColumn) hint(value []byte, json bool) string {
	if c.typ.IsNested() {
		return c.shapeHint(value)
	}
	switch c.typ.Kind() {
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		return c.numberHint(value, json)
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp:
		if conflict := c.calendar.layout.conflictOver(value); conflict != "" {
			return "the formats " + conflict + " read it as different dates; remove one of them from date_format"
		}
		if m, _, ok := c.calendar.parse(value); ok {
			return c.momentHint(m)
		}
		if bytes.ContainsAny(value, "0123456789") {
			return "check that the date exists, and set date_format to say how it is written"
		}
	case connector.KindString:
		if len(value) > 0 && value[0]|0x20 == '{' {
			return "a nested value needs the type json"
		}
		return `it has half of a \u surrogate pair`
	case connector.KindBytes:
		return "bytes are written in base64"
	case connector.KindJSON, connector.KindArray, connector.KindContentRef:
		return "it must be well-formed JSON of that shape, within the limit on depth"
	}
	return nullAdvice
}

const nullAdvice = "if it means NULL, set null_values"

// declareAdvice follows a cell that only a type which the user declared reads as a number.
func (c tableColumn) declareAdvice() string {
	if c.numerals.requested {
		return inferred.CodeAdvice(c.name, c.typ.String())
	}
	return fmt.Sprintf("declare the column a string to keep the text, or %s to read it as a number", c.typ)
}

// numberHint never advises null_values for a cell with a number in it, which that would erase.
func (c tableColumn) numberHint(value []byte, json bool) string {
	if _, isNumber := scalar.FractionDigits(value, '.'); !isNumber && isAmount(value) {
		if c.inferred {
			return "it " + amountAdvice
		} else if c.numerals.strict {
			return "it is an amount with a currency or an accounting sign; " + c.declareAdvice()
		}
		value = bareDigits(value)
	}
	number := value
	if plain := c.numerals.ungroup(nil, value); plain != nil {
		number = plain
	}
	switch _, isNumber := scalar.FractionDigits(number, c.numerals.point()); {
	case isNumber && c.numerals.strict && (scalar.StartsLikeCode(number) || !json && scalar.IsLetteredCode(number)):
		return "digits would be lost, since it may be a code; " + c.declareAdvice()
	case isNumber:
		return "digits would be lost"
	case isNonFinite(value):
		return "only float64 holds NaN and the infinities; " + nullAdvice
	case new(numberProfile).add(value, json) && bytes.ContainsAny(value, ".,' \u00a0\u202f"):
		return "check its digits, and set decimal_mark to say how it is written"
	case bytes.ContainsAny(value, "0123456789") && value[0] != '#': // #DIV/0! is a spreadsheet's error.
		return "it is not just a number; correct it, or declare the column a string"
	}
	return nullAdvice
}

func (c tableColumn) momentHint(m scalar.Moment) string {
	_, placed := c.calendar.place(m.Seconds)
	_, fits := m.Ticks(c.typ.Scale())
	switch kind := c.typ.Kind(); {
	case kind == connector.KindDate:
		return "its time of day would be lost"
	case kind == connector.KindDatetime && m.Zoned:
		return "its offset would be lost; declare a timestamp"
	case !fits:
		return "timestamp(9) and datetime(9) keep nanoseconds, for the years 1678 to 2261"
	case !placed:
		return fmt.Sprintf("clocks in the timezone %s skip that time, or show it twice", c.calendar.zone)
	}
	return "it has no offset; a declared timestamp takes one from timezone"
}
