package infer

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A class is what a single cell looks like.
type class uint8

const (
	classText class = iota
	classNumber
	classDate // with or without a time of day
	classTime
	classBool
	classArray
	classObject
	numClasses
)

// An Example is a cell to show in a note or an error.
type Example struct {
	Cell string
	Line int64 // 0 if it is unknown
}

// Options say what is known about a column before it is sampled.
type Options struct {
	Type        connector.Type      // the zero Type if it is to be inferred
	DecimalMark byte                // from the option decimal_mark, or 0
	DateLayout  *datefmt.Layout     // from the option date_format, or nil
	Hints       formats.NumberHints // what earlier samples or files showed
	MaxDepth    int                 // the limit on the nesting of JSON values

	// Amounts counts cells such as $5.00 as numbers.
	Amounts bool
	// Exhaustive keeps the profile from stopping early when Type is given.
	Exhaustive bool

	// PointIsInDoubt says that other columns may depend on [Profile.VouchesForPoint], so that a
	// profile is not complete merely because it has proven its own decimal point.
	PointIsInDoubt bool
}

// A Profile gathers statistics about the sampled cells of one column.
type Profile struct {
	options Options

	total       int                 // the cells that are not NULL
	count       [numClasses]int     // the same by class
	first       [numClasses]Example // the first cell of each class
	hasUnquoted bool
	currency    string // of the first amount that has one

	numbers  numberStats
	dates    dateStats
	elements *Profile // of the arrays; nil until there is one
}

// NewProfile returns a profile that has seen no cells.
func NewProfile(o Options) *Profile {
	return &Profile{options: o, numbers: numberStats{NumberHints: o.Hints}, dates: dateStats{given: o.DateLayout}}
}

// Empty reports whether the profile has seen no value.
func (p *Profile) Empty() bool { return p.total == 0 }

// TypeIsGiven reports whether the profile was created with a type.
func (p *Profile) TypeIsGiven() bool { return p.options.Type.Kind() != 0 }

// Currency returns the currency of the first amount that had one, or "".
func (p *Profile) Currency() string { return p.currency }

// PointIsAmbiguous reports whether the points in the numbers may be thousands separators.
func (p *Profile) PointIsAmbiguous() bool {
	return p.numbers.provenMark() != '.' && p.numbers.Ambiguous()
}

// ProvenMark returns the decimal mark that the cells prove. It returns 0 if they prove neither
// mark, or if numbers are not the majority of the column.
func (p *Profile) ProvenMark() byte {
	if 2*p.count[classNumber] <= p.total {
		return 0
	}
	return p.numbers.provenMark()
}

// VouchesForPoint reports whether the column shows that 1.500 in another column of its file has a decimal point.
// Numbers with only one or two decimals do not. A file with decimal commas has
// such cells too, as versions, times of day, or days and months.
func (p *Profile) VouchesForPoint() bool {
	const groupDigits = 3
	isBeyondDoubt := p.numbers.point.scale >= groupDigits || p.numbers.hasComma
	return p.ProvenMark() == '.' && isBeyondDoubt
}

// Complete reports whether the profile needs no more cells. That is possible only if the type is
// given. What remains to be found is then the format, which enough consistent values establish,
// and the digits of a second.
func (p *Profile) Complete() bool {
	const enoughValues = 100
	if p.options.Exhaustive {
		return false
	}
	switch given := p.options.Type; given.Kind() {
	case 0:
		return false
	case connector.KindArray:
		return p.elements != nil && p.elements.Complete()
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		if p.options.Amounts && p.total == 0 { // The first values give the currency.
			return false
		}
		if p.options.DecimalMark != 0 {
			return true
		}
		if mark := p.numbers.provenMark(); mark != 0 {
			return mark == ',' || !p.options.PointIsInDoubt || p.VouchesForPoint()
		}
		hasOnlyDigits := p.numbers.markedExample == "" && !p.numbers.hasSpacedGroups
		return given == connector.Int64 && p.total >= enoughValues && hasOnlyDigits
	case connector.KindDate, connector.KindTime, connector.KindTimestamp, connector.KindDatetime:
		unitIsKnown := given == connector.Date || given.Scale() != 0 || p.dates.hasNanos
		layoutIsKnown := p.dates.given != nil || p.total >= enoughValues && p.dates.nonISOExample == ""
		return unitIsKnown && layoutIsKnown
	}
	return true
}

// Add adds the cells of one block. lineOf gives the line of a row, and may be nil.
func (p *Profile) Add(c *raw.Column, lineOf func(row int) int64) {
	if p.options.Type.Kind() == connector.KindArray {
		p.addElements(c)
		return
	}
	for first := 0; first < c.Len && !p.canSkipRest(c); {
		// A batch is filtered by what the earlier ones showed, so the first batches are short.
		batch := c.Slice(first, min(rowsPerCheck*(1+p.total/4), maxBatchRows))
		p.addBatch(&batch, func(row int) int64 {
			if lineOf == nil {
				return 0
			}
			return lineOf(first + row)
		})
		first += batch.Len
	}
	if p.count[classArray] > 0 {
		p.addElements(c)
	}
}

// canSkipRest reports whether the remaining cells of c cannot change the result.
func (p *Profile) canSkipRest(c *raw.Column) bool { return p.Complete() || p.isMostlyText() && !c.JSON }

// isMostlyText reports whether the column has so much text that only a JSON array or object
// could still change the result.
func (p *Profile) isMostlyText() bool {
	return p.count[classText] > 8 && 3*p.count[classText] > 2*p.total
}

func (p *Profile) addElements(c *raw.Column) {
	if p.elements == nil {
		p.elements = NewProfile(Options{Type: p.options.Type.Elem(), MaxDepth: p.options.MaxDepth - 1})
	}
	p.elements.Add(c.Elements(p.options.MaxDepth, nil), nil)
}

func (p *Profile) addCell(c *raw.Column, row int, lineOf func(row int) int64) {
	cell, value := c.At(row), c.Trimmed(row)
	if value == nil || p.isMostlyText() && !c.IsNested(cell) {
		return
	}
	class := p.classify(c, cell, value)
	if p.count[class] == 0 {
		p.first[class] = Example{Cell: string(value), Line: lineOf(row)}
	}
	p.count[class]++
	p.total++
	p.hasUnquoted = p.hasUnquoted || !cell.IsQuoted()
}

// classify returns the class of a cell, and adds a number or a date to the statistics.
func (p *Profile) classify(c *raw.Column, cell raw.Cell, value []byte) class {
	if c.QuotedIsText && cell.IsQuoted() {
		return classText
	}
	if c.IsNested(cell) {
		if value[0] == '[' {
			return classArray
		}
		return classObject
	}

	// When the type of a JSON column is inferred, a string is never a number or a boolean,
	// and only a string can be a date.
	quotesMatter := c.JSON && !p.TypeIsGiven()
	mayBeLiteral := !quotesMatter || !cell.IsQuoted()
	mayBeDate := !quotesMatter || cell.IsQuoted()
	// Under a date_format even 20240325 may be a date, so dates are then tried before numbers.
	expectsDates := p.dates.given != nil || p.count[classDate] > 0

	switch {
	case mayBeLiteral && isBool(value):
		return classBool
	case mayBeDate && expectsDates && p.dates.addDate(value):
		return classDate
	case mayBeLiteral && p.numbers.add(value, c.JSON || c.QuotedIsText):
		return classNumber
	case c.JSON && raw.IsNonFinite(value) && p.numbers.add(value, true): // Strict JSON has to quote NaN.
		return classNumber
	case p.options.Amounts && p.addAmount(value, c.JSON):
		return classNumber
	case mayBeDate && p.dates.addDate(value):
		return classDate
	case mayBeDate && p.dates.addTime(value, p.options.Type.Kind() == connector.KindTime):
		return classTime
	}
	return classText
}

// addAmount reports whether value is an amount, and if so adds its digits and its currency.
func (p *Profile) addAmount(value []byte, isJSON bool) bool {
	amount, ok := numfmt.ParseAmount(value)
	if !ok {
		return false
	}
	if isJSON { // The decimal mark of JSON is the point, so a comma can only separate thousands.
		amount.Digits = numfmt.Format{DecimalMark: '.'}.WithoutGroups(amount.Digits)
	}
	if !p.numbers.add(amount.Digits, isJSON) {
		return false
	}
	if p.currency == "" {
		p.currency = string(amount.Currency)
	}
	return true
}
