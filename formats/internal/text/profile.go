package text

import (
	"strings"

	"github.com/berthdata/berth/connector"
)

// A class is what a cell looks like.
type class uint8

const (
	classText class = iota
	classNumber
	classMoment // a date, perhaps with a time
	classTime
	classBool
	classArray
	classObject
	classes
)

// An example is a cell to show in a note.
type example struct {
	cell string
	line int64
}

// A profile gathers, in one pass over a sample, what the cells of a column
// could be.
type profile struct {
	want  connector.Type // zero unless the type is given
	mark  byte           // from decimal_mark
	depth int

	exhaustive bool // every cell of the sample is looked at, even if the type is given

	amounts  bool   // the column is declared as a number, and so reads amounts such as $5.00
	currency string // of the first amount that has one

	total    int
	bare     bool // a cell has no quotes
	count    [classes]int
	first    [classes]example
	numbers  numberProfile
	moments  momentProfile
	elements *profile // of arrays
}

// settled tells whether further cells have nothing to add. A given type leaves
// open only its spelling, which enough values of one kind settle, and perhaps
// its digits of a second.
func (p *profile) settled() bool {
	const enough = 100
	if p.exhaustive {
		return false
	}
	switch p.want.Kind() {
	case 0:
		return false
	case connector.KindArray:
		return p.elements != nil && p.elements.settled()
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		n := &p.numbers
		if p.amounts && p.total == 0 { // The first values tell its currency.
			return false
		}
		return p.mark != 0 || n.proven() != 0 || p.want == connector.Int64 && p.total >= enough && n.marked == "" && !n.spaced
	case connector.KindDate, connector.KindTime, connector.KindTimestamp, connector.KindDatetime:
		unit := p.want == connector.Date || p.want.Scale() != 0 || p.moments.nanos
		return unit && (p.moments.given != nil || p.total >= enough && p.moments.local == "")
	}
	return true
}

// add takes in a column of a block, whose lines lineOf knows.
func (p *profile) add(c *cells, lineOf func(row int) int64) {
	if p.want.Kind() == connector.KindArray {
		p.addElements(c)
		return
	}
	for first := 0; first < c.n && !p.done(c); {
		// A strip is sifted by what came before it, so the first ones are short.
		rows := c.rows(first, min(stint*(1+p.total/4), strip))
		p.addStrip(&rows, func(row int) int64 { return lineOf(first + row) })
		first += rows.n
	}
	if p.count[classArray] > 0 {
		p.addElements(c)
	}
}

// done tells whether the rest of c may be passed over.
func (p *profile) done(c *cells) bool { return p.settled() || p.plainlyText() && !c.json }

func (p *profile) addCell(c *cells, row int, lineOf func(row int) int64) {
	value := c.trimmed(row)
	if value == nil || p.plainlyText() && !c.nested(c.at(row)) {
		return
	}
	class := p.classify(c, c.at(row), value)
	if p.count[class] == 0 {
		p.first[class] = example{string(value), lineOf(row)}
	}
	p.count[class]++
	p.total++
	p.bare = p.bare || c.at(row).Size&Quoted == 0
}

// plainlyText tells whether only a nested value could make the column other than text.
func (p *profile) plainlyText() bool {
	return p.count[classText] > 8 && 3*p.count[classText] > 2*p.total
}

func (p *profile) addElements(c *cells) {
	if p.elements == nil {
		p.elements = &profile{want: p.want.Elem(), depth: p.depth - 1}
	}
	p.elements.add(c.elements(p.depth, func(int, int, bool, bool) {}), func(int) int64 { return 0 })
}

func (p *profile) classify(c *cells, cell Cell, value []byte) class {
	if c.typed && cell.Size&Quoted != 0 {
		return classText
	}
	if c.nested(cell) {
		if value[0] == '[' {
			return classArray
		}
		return classObject
	}
	// A JSON string is never inferred to be a number or a truth value, and nothing
	// else is inferred to be a date.
	mayBeBare := !c.json || cell.Size&Quoted == 0 || p.want.Kind() != 0
	mayBeString := !c.json || cell.Size&Quoted != 0 || p.want.Kind() != 0
	if mayBeBare && isBool(value) {
		return classBool
	}
	// Under a date_format, even 20240325 may be a date.
	if (p.moments.given != nil || p.count[classMoment] > 0) && mayBeString && p.moments.add(value) {
		return classMoment
	}
	if mayBeBare && p.numbers.add(value, c.json || c.typed) {
		return classNumber
	}
	if c.json && isNonFinite(value) && p.numbers.add(value, true) { // Strict JSON has to put these in quotes.
		return classNumber
	}
	if p.amounts && p.addAmount(value, c.json) {
		return classNumber
	}
	if mayBeString && p.moments.add(value) {
		return classMoment
	}
	if mayBeString && p.moments.addTime(value, p.want.Kind() == connector.KindTime) {
		return classTime
	}
	return classText
}

func isNonFinite(value []byte) bool { return nonFinite(value, 0) == len(value) }

// addAmount takes in the digits and the currency of value, if it is an amount.
func (p *profile) addAmount(value []byte, json bool) bool {
	a, ok := parseAmount(value)
	if !ok {
		return false
	}
	if json { // JSON has only the decimal point, so a comma can only group digits.
		if plain := (numerals{mark: '.'}).ungroup(nil, a.digits); plain != nil {
			a.digits = plain
		}
	}
	if !p.numbers.add(a.digits, json) {
		return false
	}
	if p.currency == "" {
		p.currency = string(a.currency)
	}
	return true
}

// IsValue tells whether text is a number or a date, and so unlikely to be a name.
func IsValue(text string) bool {
	if !strings.ContainsAny(text, "0123456789") {
		return false
	}
	return new(numberProfile).add([]byte(text), false) || new(momentProfile).add([]byte(text))
}
