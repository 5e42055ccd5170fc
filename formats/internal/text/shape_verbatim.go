package text

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A query sees the objects of a JSON file as text or as structs, depending on what it does with
// them, and a struct may be written back as JSON. Inference therefore never changes a string
// inside a struct: it stays a string unless its type would format it back byte for byte.

func isTemporal(t connector.Type) bool {
	kind := t.Kind()
	return kind == connector.KindDate || kind == connector.KindTime || kind == connector.KindTimestamp || kind == connector.KindDatetime
}

// isISODate tells whether a JSON value is a string that is exactly YYYY-MM-DD.
func (c *cells) isISODate(cell Cell) bool {
	if cell.Size != uint32(len("2006-01-02"))|Quoted {
		return false
	}
	_, ok := scalar.ParseDate(cell.In(c.text))
	return ok
}

// fitsVerbatim tells whether a JSON value that is not null may be parsed as a field of an inferred
// type. A string field takes no number, which would then sort as text.
func (c *cells) fitsVerbatim(cell Cell, kind connector.Kind) bool {
	quoted := cell.Size&Quoted != 0
	switch kind {
	case connector.KindString:
		return quoted
	case connector.KindDate:
		return c.isISODate(cell)
	case connector.KindBool, connector.KindInt64, connector.KindDecimal:
		return !quoted
	case connector.KindFloat64:
		return !quoted || isNonFinite(cell.In(c.text))
	}
	return true
}

// verbatimReading returns the reading of an inferred field, given the one that a column with the
// same values would get. If other files have fixed its type, only ISO 8601 is parsed, since each
// file might otherwise put the day and the month in an order of its own.
func (p *shapeProfile) verbatimReading(asColumn verdict) verdict {
	switch {
	case !isTemporal(asColumn.typ):
		return asColumn
	case p.want.Kind() == 0 && p.isoDates < p.scalars:
		return verdict{reading: reading{typ: connector.String}}
	}
	return verdict{reading: reading{typ: asColumn.typ}}
}
