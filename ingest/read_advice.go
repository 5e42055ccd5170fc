package ingest

import (
	"fmt"

	"github.com/berthdata/berth/connector"
)

// advise rewrites a format's error for a cell that does not fit its type. The format's advice assumes that
// a sample of the file set the type, while in a load the table did. Call it only once for an error.
func (o *fileOpener) advise(bad *connector.ParseError) {
	c := o.columnFor(bad.Column)
	if c == nil {
		return
	}
	advice := o.typeAdvice(c)
	if bad.Problem == connector.InferredTypeMismatch {
		bad.Reason = fmt.Sprintf("does not fit the type %s, which the table has (%s): %s", bad.Type, advice, bad.Detail)
		return
	}
	if _, declared := o.declaredType(bad.Column); c.UserDefined && !declared && bad.Cell != "" {
		bad.Reason += fmt.Sprintf(" (the table has that type; %s)", advice)
	}
}

// typeAdvice says how to give a column another type.
func (o *fileOpener) typeAdvice(c *learnedColumn) string {
	advice := "to change it, declare another in fields and make a full refresh"
	if c.UserDefined {
		advice = "to change it, alter the column"
	}
	if canWiden(c) && !o.cfg.evolves() {
		advice += "; to widen it in place, set schema_changes to evolve"
	}
	return advice
}

// columnFor returns the column of the schema that a column of the files goes into, or nil.
func (o *fileOpener) columnFor(source string) *learnedColumn {
	name, included := o.cfg.columnName(source)
	if !included || source == "" {
		return nil
	}
	return o.learned.column(name)
}
