package text

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
)

// habits are what a whole file says about the numbers of any one column.
type habits struct {
	mark         byte // from decimal_mark
	commaIsUsual bool // other columns or the separator suggest decimal commas
}

// A verdict is the reading of a column, and anything that has to be said of it.
type verdict struct {
	reading
	// doubt says why the column is text although it looks like more, or, if its
	// type is given, why it cannot be read.
	doubt   string
	problem connector.ParseProblem // classifies the doubt
	about   example

	grouped   bool // its numbers have groups of digits
	oddCell   bool // it is text only because of cells such as about
	ambiguous bool // it is text because its values allow two readings
}

// conclude chooses the reading that the profile allows.
func (p *profile) conclude(h habits) verdict {
	if p.want.Kind() != 0 {
		return p.spell(p.want, h)
	}
	text := verdict{reading: reading{typ: connector.String}}
	most := class(slices.Index(p.count[:], slices.Max(p.count[:])))
	switch {
	case p.total == 0:
		return text
	case p.count[classArray] == p.total:
		return p.concludeArray(h)
	case p.count[classArray]+p.count[classObject] > 0:
		return verdict{reading: reading{typ: connector.JSON}}
	case p.count[most] < p.total:
		return p.concludeMixed(text)
	}
	var typ connector.Type
	switch text.about = p.first[most]; most {
	case classBool:
		typ = connector.Bool
	case classTime:
		typ = connector.Time
	case classMoment:
		typ, text.doubt = p.momentType()
	case classNumber:
		typ, text.doubt = p.numberType(h, &text.about)
	default:
		if isAmount([]byte(text.about.cell)) {
			text.doubt = amountAdvice
		} else if isQuantity(text.about.cell) {
			text.doubt = "is a number with a unit or a sign beside it"
		}
	}
	if typ.Kind() == 0 {
		return text
	}
	v := p.spell(typ, h)
	if v.doubt != "" {
		v.reading, v.ambiguous = text.reading, true
	}
	return v
}

var quantity = regexp.MustCompile(`^[-+(]?(\p{Sc} ?-?\d[\d.,' ]*|\d[\d.,']*(\s?[%°\p{Sc}]\pL?|\s\pL{1,4}))\)?$|^\(\d[\d.,]*\)$`)

// isQuantity matches quantity, without the cost of doing so for a cell that starts with a letter.
func isQuantity(cell string) bool {
	return cell != "" && cell[0]|0x20-'a' > 'z'-'a' && quantity.MatchString(cell)
}

func (p *profile) concludeArray(h habits) verdict {
	v, e := p.elements.conclude(h), p.elements
	if e.total == 0 || v.typ == connector.String && e.bare {
		return verdict{reading: reading{typ: connector.JSON}}
	}
	v.typ, v.doubt = connector.Array(v.typ), ""
	return v
}

// concludeMixed points at the odd cell of a column that is otherwise not text.
func (p *profile) concludeMixed(text verdict) verdict {
	nouns := [...]string{classNumber: "numbers", classMoment: "dates", classTime: "times", classBool: "truth values"}
	most := classNumber + class(slices.Index(p.count[classNumber:], slices.Max(p.count[classNumber:])))
	if isAmount([]byte(p.first[classText].cell)) && (most == classNumber || p.count[most] == 0) {
		text.about, text.doubt = p.first[classText], amountAdvice
		return text
	}
	if 3*p.count[most] < p.total || most == classNumber && p.onlyWords() {
		return text
	}
	for odd := range classArray {
		if odd != most && p.count[odd] > 0 {
			text.about = p.first[odd]
			text.doubt, text.oddCell = "stands among "+nouns[most]+"; if it means NULL, set null_values", true
			if most == classNumber && isQuantity(text.about.cell) {
				text.doubt = "stands among numbers, and has a unit or a sign beside it"
			}
			break
		}
	}
	return text
}

// onlyWords tells whether all that was taken for a number may as well be a word: the
// name Nan, or a "NaN" in quotes.
func (p *profile) onlyWords() bool { return !p.numbers.finite && (p.numbers.wordLike || !p.bare) }

func (p *profile) momentType() (_ connector.Type, doubt string) {
	switch m := p.moments; {
	case m.zoned && m.unzoned:
		return connector.Type{}, "is among times with and without an offset; declare it a timestamp and set timezone"
	case m.nanos && m.beyondNanos:
		return connector.Type{}, "is among times that no one unit holds"
	case m.zoned:
		return connector.Timestamp, ""
	case m.clock:
		return connector.Datetime, ""
	}
	return connector.Date, ""
}

func (p *profile) numberType(h habits, about *example) (_ connector.Type, doubt string) {
	n, mark := &p.numbers, cmp.Or(h.mark, p.numbers.proven())
	switch {
	case p.onlyWords():
		return connector.Type{}, ""
	case n.code != "":
		*about = example{cell: n.code}
		return connector.Type{}, "may be a code, which would not read the same as a number"
	case n.spaced && mark == 0, !n.unlikeIPv4 && h.mark == 0:
		return connector.Type{}, "is among digits in groups; if they are numbers, declare the type"
	}
	facts := n.point
	if mark == ',' {
		facts = n.comma
	}
	if facts.ruledOut {
		return connector.Type{}, "is among numbers with different decimal marks; see decimal_mark"
	}
	return facts.narrowest(), "is among numbers that no one type holds exactly"
}

// spell finds how a column of a known type spells its values.
func (p *profile) spell(typ connector.Type, h habits) verdict {
	v := verdict{reading: reading{typ: typ}}
	switch typ.Kind() {
	case connector.KindArray:
		v = cmp.Or(p.elements, new(profile)).spell(typ.Elem(), habits{})
		v.typ = connector.Array(v.typ)
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		n := &p.numbers
		v.numerals.mark, v.grouped = cmp.Or(h.mark, n.proven()), n.hasComma || n.spaced
		if v.numerals.mark != 0 || n.point.ruledOut {
			break
		}
		if n.hasComma || n.marked != "" && (h.commaIsUsual || n.Ambiguous()) {
			v.about, v.doubt = example{cell: n.marked}, "could have a decimal mark or a thousands mark; set decimal_mark"
		} else if n.spaced {
			v.numerals.mark = '.'
		} else {
			v.numerals.sampled = n.NumberHints
		}
	case connector.KindTime, connector.KindTimestamp, connector.KindDatetime, connector.KindDate:
		if typ.Kind() != connector.KindDate && typ.Scale() == 0 {
			v.typ = typ.WithDigits(p.moments.digits())
		}
		if v.calendar.layout, v.doubt = p.moments.layout(); v.doubt != "" {
			v.about, v.doubt = p.first[classMoment], v.doubt+"; set date_format"
			v.about.cell, v.problem = p.moments.local, connector.AmbiguousDate
		}
	}
	return v
}

// note puts the doubt about an inferred column into words.
func (v verdict) note(column string) string {
	where := ""
	if v.about.line > 0 {
		where = fmt.Sprintf(" on line %d", v.about.line)
	}
	return fmt.Sprintf("column %q is read as text: %.40q%s %s", column, v.about.cell, where, v.doubt)
}
