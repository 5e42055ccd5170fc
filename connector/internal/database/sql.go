package database

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// Quote returns a name as a quoted SQL identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText returns text as an SQL string literal.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// List formats each element with f, and joins the results with commas.
func List[T any](all []T, f func(T) string) string { return strings.Join(mapSlice(all, f), ", ") }

// Names lists the quoted names of columns.
func Names(columns []Column) string { return List(namesOf(columns), Quote) }

// Declare returns the column's definition for CREATE TABLE.
func Declare(c Column) string { return Quote(c.Name) + " " + c.Native }

// Literals returns a comma-separated list of SQL literals of the column's type, one for each text.
func (c Column) Literals(texts []string) string {
	return List(texts, func(text string) string { return fmt.Sprintf(c.Literal, QuoteText(text)) })
}

// PrimaryKey returns the constraint for a key that is not empty.
func PrimaryKey(key []string) string { return "PRIMARY KEY (" + List(key, Quote) + ")" }

// Table returns the full name of a table as SQL, or the name of the table that stands in for it.
func (d Dialect) Table(n Name) string { return cmp.Or(d.standIns[n], d.storedTable(n)) }

// storedTable returns the full name of a table as SQL, even if another table stands in for it.
func (d Dialect) storedTable(n Name) string { return d.SchemaOf(n) + "." + Quote(n.Table) }

// SchemaOf returns the full name of a table's schema as SQL.
func (d Dialect) SchemaOf(n Name) string {
	if d.Catalog == "" {
		return Quote(n.Schema)
	}
	return Quote(d.Catalog) + "." + Quote(n.Schema)
}

// Definition returns what follows CREATE TABLE.
func (d Dialect) Definition(t *Table) string {
	parts := mapSlice(t.Columns, Declare)
	if len(t.Key) > 0 {
		parts = append(parts, PrimaryKey(t.Key))
	} else if d.HiddenKey != "" {
		parts = append(parts, d.HiddenKey)
	}
	return d.Table(t.Name) + " (" + strings.Join(parts, ", ") + ")" + d.TableOptions
}

// parseSourceName parses a source name of the form "table" or "schema.table".
func (d Dialect) parseSourceName(source string) (Name, error) {
	n := Name{d.Schema, source}
	if schema, table, qualified := strings.Cut(source, "."); qualified {
		n = Name{schema, table}
	}
	err := cmp.Or(d.checkName(n.Table), d.checkName(n.Schema))
	return Name{d.storedName(n.Schema), d.storedName(n.Table)}, err
}

// storedName returns the name of a schema or a table as the database stores it.
func (d Dialect) storedName(name string) string {
	if d.LowerCaseNames {
		return strings.ToLower(name)
	}
	return name
}

// sourceName returns the source name of a table. It is the inverse of parseSourceName.
func (d Dialect) sourceName(n Name) string {
	if n.Schema == d.Schema && !strings.Contains(n.Table, ".") {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

func (d Dialect) checkName(name string) error {
	if name == "" || !isText(name) {
		return connector.Errorf(connector.ErrInvalid, "%q cannot be the name of a schema, a table or a column", name)
	}
	return d.CheckName(name)
}

// isText reports whether text can be part of a statement: it must be valid UTF-8 with no NUL.
func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// qualifiedBy returns the column as SQL, qualified with an alias: t for the table, or s for a scratch table.
func (c Column) qualifiedBy(alias string) string {
	if alias == "t" && c.Pending != "" {
		return c.Pending
	}
	return alias + "." + Quote(c.Name)
}

func (c Column) read(alias string) string {
	return fmt.Sprintf(cmp.Or(c.Read, "%s"), c.qualifiedBy(alias))
}

func (c Column) exact(alias string) string {
	return fmt.Sprintf(cmp.Or(c.Exact, "%s"), c.qualifiedBy(alias))
}

func (c Column) isNull(alias string) string {
	return "(" + fmt.Sprintf(cmp.Or(c.IsNull, "%s IS NULL"), c.qualifiedBy(alias)) + ")"
}

func selection(columns []Column, alias string) string {
	return List(columns, func(c Column) string { return c.read(alias) })
}

func sqlAnd(terms []string) string { return "(" + cmp.Or(strings.Join(terms, " AND "), "1 = 1") + ")" }

// LowerASCII converts only the ASCII letters of a name to lower case, as DuckDB does to compare names.
func LowerASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
