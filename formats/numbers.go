package formats

import "sync"

// NumberHints describe a column of text whose numbers prove neither decimal mark,
// because each point in it is followed by exactly three digits.
type NumberHints struct {
	Integers       bool `json:"integers,omitempty"`        // a number has no point, such as 12
	Points         bool `json:"points,omitempty"`          // a number has a point, which is assumed to be a decimal point
	PaddedDecimals bool `json:"padded_decimals,omitempty"` // such a number ends in a zero, such as 3.000
}

// Ambiguous tells whether the points may well be thousands marks. A program that pads
// its decimals writes 12.000 beside 3.000, and one that does not writes 3 beside 12.
func (h NumberHints) Ambiguous() bool { return h.Integers && h.PaddedDecimals }

// Merge returns the hints of a column that has the numbers of both h and other.
func (h NumberHints) Merge(other NumberHints) NumberHints {
	return NumberHints{h.Integers || other.Integers, h.Points || other.Points, h.PaddedDecimals || other.PaddedDecimals}
}

// Currencies records the one currency of each column, across the files of a table.
// The zero value is ready to use, and is safe for concurrent use.
type Currencies struct{ byColumn sync.Map }

// Agree returns the currency of a column. If the column has none yet, it gets the given one.
func (c *Currencies) Agree(column, currency string) string {
	first, _ := c.byColumn.LoadOrStore(column, currency)
	return first.(string)
}

// Of returns the currency of a column, or "" if none is known. The receiver may be nil.
func (c *Currencies) Of(column string) string {
	if c == nil {
		return ""
	}
	found, _ := c.byColumn.Load(column)
	currency, _ := found.(string)
	return currency
}
