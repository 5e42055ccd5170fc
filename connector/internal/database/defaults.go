package database

import (
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
)

// These patterns match a column's default expression as the database prints it, after its string literals have been
// removed.
var (
	stringLiteral    = regexp.MustCompile(`'[^']*'`)
	volatileFunction = regexp.MustCompile(`(?i)\b(current_\w+|localtime\w*|utc_\w+|(now|today|sysdate|curdate|curtime|unix_timestamp|` +
		`transaction_timestamp|get_current_\w+|\w*uuid\w*|sys_guid|rand\w*|nextval|\w*user|connection_id)"?\s*\()`)
	randomFunction = regexp.MustCompile(`(?i)(uuid|guid|ulid|nanoid|\brand|_random)\w*"?\s*\(`)
	nextInSequence = regexp.MustCompile(`(?i)^\(?"?nextval"?\([^()]*\)\)?$`)

	timestampFunction = regexp.MustCompile(`(?i)\b(now|sysdate|(current_|get_current_|current_local|local|utc_|transaction_|statement_|clock_)timestamp)\b`)
	// castOrTimeZone matches the syntax that can surround the current timestamp without changing the instant.
	castOrTimeZone = regexp.MustCompile(`(?i)\b(cast|as|at|with|without|time|zone|timezone|timestamp|timestamptz|datetime|text|main)\b|\(\d\)|[\s"(),:.]`)
)

// IsVolatile reports whether a default calls one of the functions of DuckDB or MySQL
// whose result depends on when, or by whom, a row is inserted.
func IsVolatile(expression string) bool {
	return volatileFunction.MatchString(stringLiteral.ReplaceAllString(expression, ""))
}

// IsBookkeeping reports whether a volatile default makes its column one of [Traits.Bookkeeping]. That is so if the
// default is the next number of a sequence, the plain current timestamp, or a random value for the primary key. A
// date such as current_date + 30 does not count, since a person may well have entered another date.
func IsBookkeeping(t *Table, column, expression string) bool {
	expression = stringLiteral.ReplaceAllString(expression, "")
	c, _ := t.Column(column)
	switch {
	case nextInSequence.MatchString(expression):
		return true
	case slices.Contains(t.Key, column) && randomFunction.MatchString(expression):
		return true
	case c.Type == connector.Date || !timestampFunction.MatchString(expression):
		return false
	}
	return castOrTimeZone.ReplaceAllString(timestampFunction.ReplaceAllString(expression, ""), "") == ""
}
