package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// A definition is a table as SHOW CREATE TABLE gives it.
type definition struct {
	columns     map[string]ddl.Clause
	constraints []constraint
}

// A constraint is an index, a check or a foreign key.
type constraint struct {
	kind    constraintKind
	name    string
	columns []string
	clause  ddl.Clause
}

// A constraintKind is what follows DROP in the clause that removes a constraint.
type constraintKind string

const (
	primaryKey constraintKind = "PRIMARY KEY"
	index      constraintKind = "INDEX"
	check      constraintKind = "CONSTRAINT"
	foreignKey constraintKind = "FOREIGN KEY"
)

func (ap alterPlanner) definitionOf(ctx context.Context, t *database.Table) (definition, error) {
	def := definition{columns: map[string]ddl.Clause{}}
	rows, err := database.Texts(ctx, ap.conn, 2, "SHOW CREATE TABLE "+quoteTable(t.Name))
	if err != nil {
		return def, err
	}
	var names []string
	for _, clause := range ddl.Clauses(ddl.StandardStrings(rows[0][1])) {
		if strings.HasPrefix(clause[0], `"`) {
			name := ddl.Unquote(clause[0])
			def.columns[name], names = clause, append(names, name)
			continue
		}
		bracket := slices.IndexFunc(clause, func(word string) bool { return word[0] == '(' })
		if bracket < 0 {
			continue
		}
		c := constraint{kind: index, name: ddl.Unquote(clause[bracket-1]), columns: ddl.Mentions(clause[bracket], names), clause: clause}
		switch {
		case clause[0] == "PRIMARY":
			c.kind = primaryKey
		case clause.Has("FOREIGN"):
			c.kind, c.name = foreignKey, ddl.Unquote(clause[1])
		case clause.Has("CHECK"):
			c.kind, c.name = check, ddl.Unquote(clause[1])
		}
		def.constraints = append(def.constraints, c)
	}
	return def, nil
}

func (def definition) has(kind constraintKind) bool {
	return slices.ContainsFunc(def.constraints, func(c constraint) bool { return c.kind == kind })
}

// widestIndex returns the columns of the index with the most columns that has this one, or nil.
func (def definition) widestIndex(column string) (widest []string) {
	for _, c := range def.constraints {
		if c.kind == index && slices.Contains(c.columns, column) && len(c.columns) > len(widest) {
			widest = c.columns
		}
	}
	return widest
}

// hasDefault reports whether a column has a default other than NULL, or is AUTO_INCREMENT.
func hasDefault(column ddl.Clause) bool {
	at := column.Index("DEFAULT")
	return at >= 0 && column[at+1] != "NULL" || column.Has("AUTO_INCREMENT")
}

func withoutDefault(column ddl.Clause) ddl.Clause {
	return column.Without("DEFAULT", 1).Without("ON", 2).Without("AUTO_INCREMENT", 0)
}

// nullable returns a column's definition changed to allow NULL. A TIMESTAMP column allows it only if it says so
// explicitly.
func nullable(column ddl.Clause) ddl.Clause {
	at := column.Index("NOT")
	if at < 0 {
		return column
	}
	return slices.Concat(column[:at], column[at+1:]).Without("AUTO_INCREMENT", 0)
}

// withType returns a column's definition with the type of made. It keeps the user's comment, which follows the
// marker of a type that MySQL lacks.
func withType(column ddl.Clause, made database.Column) ddl.Clause {
	native, typeMark, _ := strings.Cut(made.Native, " COMMENT ")
	comment := ""
	if at := column.Index("COMMENT"); at >= 0 {
		comment = strings.ReplaceAll(column[at+1][1:len(column[at+1])-1], "''", "'")
		if strings.HasPrefix(comment, commentMarker) {
			_, comment, _ = strings.Cut(comment, " ")
		}
	}
	retyped := ddl.Clause{column[0], native}
	if comment = strings.TrimSpace(strings.Trim(typeMark, "'") + " " + comment); comment != "" {
		retyped = append(retyped, "COMMENT", database.QuoteText(comment))
	}
	return append(retyped, column[2:].Without("unsigned", 0).Without("zerofill", 0).Without("CHARACTER", 2).Without("COLLATE", 1).Without("COMMENT", 1)...)
}
