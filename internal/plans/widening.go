package plans

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A fit says how many values of one type another type holds. A smaller fit is a worse one.
type fit uint8

const (
	notWider  fit = iota
	holdsSome     // the type counts as wider, but the stored values have to be checked
	holdsAll
)

// widenTo gives the column a wider type. A time unit that is left open becomes microseconds, or stays finer.
func (c *AlteredColumn) widenTo(to connector.Type) error {
	if err := to.Validate(); err != nil {
		return connector.Errorf(connector.ErrInvalid, "the column %q: %w", c.Was.Name, err)
	}
	from := c.Was.Type
	if hasTimeUnit(to) && to.Scale() == 0 && from != to {
		const microseconds = 6
		to = to.WithDigits(microseconds)
		if from.Kind() == to.Kind() && from.Scale() > microseconds {
			to = from
		}
	}
	result := fitOf(from, to)
	if result == notWider {
		return connector.Errorf(connector.ErrInvalid, "the column %q cannot be widened from %s to %s: %s", c.Was.Name, from, to, widerTypes(from))
	}
	c.Type, c.Widened, c.CheckValues = to, true, result == holdsSome
	return nil
}

// fitOf decides what counts as widening.
func fitOf(from, to connector.Type) fit {
	const int64Digits = 19
	switch source, target := from.Kind(), to.Kind(); {
	case from == to:
		return holdsAll
	case target == connector.KindString && hasText(from):
		return holdsAll
	case source == connector.KindInt64 && target == connector.KindDecimal:
		if wholeDigits(to) >= int64Digits {
			return holdsAll
		}
		return holdsSome
	case source == connector.KindInt64 && target == connector.KindFloat64:
		return holdsSome
	case source == connector.KindDate && (target == connector.KindDatetime || target == connector.KindTimestamp):
		return holdsSome // A date can lie beyond the years that a timestamp reaches.
	case source != target:
		return notWider
	case source == connector.KindDecimal && to.Scale() >= from.Scale() && wholeDigits(to) >= wholeDigits(from):
		return holdsAll
	case hasTimeUnit(from):
		return fitOfTimeUnit(from, to)
	case source == connector.KindArray:
		return fitOf(from.Elem(), to.Elem())
	case source == connector.KindMap && from.Fields()[0] == to.Fields()[0]:
		return fitOf(from.Fields()[1].Type, to.Fields()[1].Type)
	case source == connector.KindStruct:
		return fitOfFields(from.Fields(), to.Fields())
	}
	return notWider
}

func fitOfTimeUnit(from, to connector.Type) fit {
	const microseconds, nanoseconds = 6, 9
	digits := cmp.Or(to.Scale(), microseconds)
	switch {
	case digits < from.Scale():
		return notWider
	case from.Scale() == 0:
		return holdsSome // The stored values may have any number of digits.
	case digits == nanoseconds && from.Kind() != connector.KindTime:
		return holdsSome // Nanoseconds reach only from 1677 to 2262.
	}
	return holdsAll
}

// fitOfFields lets a struct gain fields, and widen the ones that it has.
func fitOfFields(from, to connector.Columns) fit {
	worst := holdsAll
	for _, field := range from {
		i := slices.Index(to.Names(), field.Name)
		if i < 0 {
			return notWider
		}
		worst = min(worst, fitOf(field.Type, to[i].Type))
	}
	return worst
}

// widerTypes tells the user what a type can be widened to.
func widerTypes(from connector.Type) string {
	switch kind := from.Kind(); {
	case kind == connector.KindInt64:
		return "it can become a decimal, float64 or string"
	case kind == connector.KindDecimal:
		return "it can become string, or a decimal with at least as many digits on each side of the point"
	case kind == connector.KindDate:
		return "it can become datetime, timestamp or string"
	case hasTimeUnit(from):
		return "it can become string, or keep more digits of a second"
	case kind == connector.KindArray || kind == connector.KindMap:
		return "only the type of its values can be widened"
	case kind == connector.KindStruct:
		return "it can only gain fields, and widen the ones that it has"
	case kind != connector.KindString && hasText(from):
		return "it can become only string"
	}
	return "no type is wider; to convert the values, store the table again from a query"
}

// hasText reports whether every value of a type has a text from which it can be read back.
func hasText(t connector.Type) bool {
	switch t.Kind() {
	case connector.KindBytes, connector.KindArray, connector.KindStruct, connector.KindMap, connector.KindContentRef:
		return false
	}
	return true
}

func hasTimeUnit(t connector.Type) bool {
	return t.Kind() == connector.KindTime || t.Kind() == connector.KindTimestamp || t.Kind() == connector.KindDatetime
}

func wholeDigits(decimal connector.Type) int { return decimal.Precision() - decimal.Scale() }
