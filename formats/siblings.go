package formats

import "sync"

// Siblings is what a format is told about the other files of a table when it opens one of them.
type Siblings struct {
	// ShareOptions says that the table may have other files, and that its options apply to all
	// of them. Advice to change an option for the sake of this file should say so.
	ShareOptions bool

	// OptionalColumns names the declared columns that this file may lack, such as partition keys.
	OptionalColumns []string

	// DecimalCommas says that other files use decimal commas, so that 1.234 in this file could
	// be either a fraction or a whole number.
	DecimalCommas bool

	// Currencies, unless it is nil, is shared by all the files, so that a column of amounts has
	// the same currency in each.
	Currencies *Currencies
}

// Currencies records the currency of each column of amounts, across the files of a table.
// The zero value is ready to use. It is safe for concurrent use.
type Currencies struct{ byColumn sync.Map }

// LoadOrStore returns the currency that is recorded for a column. If there is none yet, it records
// and returns the given one.
func (c *Currencies) LoadOrStore(column, currency string) string {
	recorded, _ := c.byColumn.LoadOrStore(column, currency)
	return recorded.(string)
}

// Get returns the currency of a column, or "" if none is recorded. The receiver may be nil.
func (c *Currencies) Get(column string) string {
	if c == nil {
		return ""
	}
	recorded, _ := c.byColumn.Load(column)
	currency, _ := recorded.(string)
	return currency
}

// A Template is a [Table] that can lend its dialect and types to similar files, which then need
// not be sampled. That makes a table of many small files much faster to read.
type Template interface {
	// OpenLike returns a table for content, which is a whole file. It must return nil unless the
	// file begins as this table's file does, for example with the same header.
	//
	// The file may still differ further on. So if a scan of the result fails, the caller must open
	// the file in the usual way before it concludes that the file is malformed.
	OpenLike(name string, content []byte) Table
}
