package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// widerType is [database.Dialect.WiderType].
func (ap alterPlanner) widerType(ctx context.Context, t *database.Table, c database.Column) (string, error) {
	def, err := ap.definitionOf(ctx, t)
	if err != nil {
		return "", err
	}
	wider, err := ap.widerColumn(def, t, c)
	return wider.Native, err
}

// widerColumn returns the widest column that Berth reads as the same type as c, and that the table's indexes allow.
// It keeps the collation, which decides what a unique index takes for a duplicate.
func (ap alterPlanner) widerColumn(def definition, t *database.Table, c database.Column) (database.Column, error) {
	indexed := def.widestIndex(c.Name)
	if slices.Contains(t.Key, c.Name) && len(t.Key) > len(indexed) {
		indexed = t.Key
	}
	declared, _, _ := strings.Cut(c.Native, " ")
	if strings.HasSuffix(declared, "text") || strings.HasSuffix(declared, "blob") { // An index has only a prefix or a hash of it.
		indexed = nil
	}
	wider, err := ap.types.newColumn(connector.Column{Name: c.Name, Type: c.Type}, indexed)
	if err != nil {
		return wider, err
	}
	if limit := wider.Chars + wider.Bytes; limit < c.Chars+c.Bytes && limit > 0 {
		return wider, connector.Errorf(connector.ErrUnsupported, "the column %q of %q cannot be widened: it is %s, and a longer value might not fit in its index; change it with ALTER TABLE",
			c.Name, t.Table, declared)
	}
	if collation := collationClause.FindString(c.Native); collation != "" {
		wider.Native = collationClause.ReplaceAllLiteralString(wider.Native, collation)
	}
	if strings.HasPrefix(declared, "timestamp") { // A datetime would no longer follow the time zones of other programs.
		wider.Native = fmt.Sprintf("timestamp(%d)", maxSecondDigits)
	}
	return wider, nil
}

// maxSecondDigits is the most fractional digits of a second that a column can have.
const maxSecondDigits = 6

var (
	collationClause  = regexp.MustCompile(` COLLATE \w+$`)
	currentTimestamp = regexp.MustCompile(`(?i)^current_timestamp(\(\d?\))?$`)
)

// withDefaultsFor rewrites the DEFAULT and ON UPDATE of a widened column in the form that its new type demands.
func (ap alterPlanner) withDefaultsFor(column ddl.Clause, native string) ddl.Clause {
	column = slices.Clone(column)
	for i, word := range column {
		isPlainDefault := i > 0 && column[i-1] == "DEFAULT" && word != "NULL" && word[0] != '('
		if currentTimestamp.MatchString(word) {
			column[i] = fmt.Sprintf("CURRENT_TIMESTAMP(%d)", maxSecondDigits)
		} else if isPlainDefault && strings.HasPrefix(native, "long") && !ap.conn.isMariaDB {
			column[i] = defaultExpression(word)
		}
	}
	return column
}

// defaultExpression turns a literal into an expression, the only default that MySQL 8 allows for a long text or blob.
// MySQL 8 cannot parse its own copy of such an expression if a string in it needs escapes, so that string is given in hexadecimal.
func defaultExpression(literal string) string {
	if quoted, isString := strings.CutPrefix(literal, "'"); isString {
		text := strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), "''", "'")
		if strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || r == '\\' || r < ' ' || r > '~' }) {
			return fmt.Sprintf("(CONVERT(X'%x' USING utf8mb4))", text)
		}
	}
	return "(" + literal + ")"
}
