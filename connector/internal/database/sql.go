package database

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// Quote returns a name as SQL.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText returns a string as SQL.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// List joins what f makes of each element with commas.
func List[T any](all []T, f func(T) string) string { return strings.Join(each(all, f), ", ") }

// Names lists the quoted names of columns.
func Names(columns []Column) string { return List(namesOf(columns), Quote) }

// Declare returns a column as CREATE TABLE has it.
func Declare(c Column) string { return Quote(c.Name) + " " + c.Native }

// Literals lists the values of c that have some texts.
func (c Column) Literals(texts []string) string {
	return List(texts, func(text string) string { return fmt.Sprintf(c.Literal, QuoteText(text)) })
}

// PrimaryKey returns the constraint for a key that is not empty.
func PrimaryKey(key []string) string { return "PRIMARY KEY (" + List(key, Quote) + ")" }

// Table returns the full name of a table as SQL.
func (d Dialect) Table(n Name) string { return d.SchemaOf(n) + "." + Quote(n.Table) }

// SchemaOf returns the full name of a table's schema as SQL.
func (d Dialect) SchemaOf(n Name) string {
	if d.Catalog == "" {
		return Quote(n.Schema)
	}
	return Quote(d.Catalog) + "." + Quote(n.Schema)
}

// Definition returns what follows CREATE TABLE.
func (d Dialect) Definition(t *Table) string {
	parts := each(t.Columns, Declare)
	if len(t.Key) > 0 {
		parts = append(parts, PrimaryKey(t.Key))
	} else if d.HiddenKey != "" {
		parts = append(parts, d.HiddenKey)
	}
	return d.Table(t.Name) + " (" + strings.Join(parts, ", ") + ")" + d.TableOptions
}

// parse reads "table" or "schema.table".
func (d Dialect) parse(source string) (Name, error) {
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

// spell is the reverse of parse.
func (d Dialect) spell(n Name) string {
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

// isText tells whether text can be part of a statement.
func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// Queries call the table t, and the scratch table s.
func (c Column) in(alias string) string {
	if alias == "t" && c.Pending != "" {
		return c.Pending
	}
	return alias + "." + Quote(c.Name)
}

func (c Column) read(alias string) string { return fmt.Sprintf(cmp.Or(c.Read, "%s"), c.in(alias)) }

func (c Column) exact(alias string) string { return fmt.Sprintf(cmp.Or(c.Exact, "%s"), c.in(alias)) }

func (c Column) isNull(alias string) string {
	return "(" + fmt.Sprintf(cmp.Or(c.IsNull, "%s IS NULL"), c.in(alias)) + ")"
}

func selection(columns []Column, alias string) string {
	return List(columns, func(c Column) string { return c.read(alias) })
}

func all(terms []string) string { return "(" + cmp.Or(strings.Join(terms, " AND "), "1 = 1") + ")" }
