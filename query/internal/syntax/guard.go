package syntax

import (
	"slices"
	"strings"
)

// DuckDB silently resolves some clashes of column names that a pipe must refuse. This package
// does not know the columns of a table, so it has DuckDB make the check. A guard is a condition
// of the form (TRUE OR …), whose second operand fails to bind if there is a clash. It never
// filters a row, and costs nothing once it is bound.

// ColumnsVariable is the name of a DuckDB variable. If [Statement.NeedsColumnsVariable] is set,
// the caller must set it to the column names of all sources, in lower case.
const ColumnsVariable = "source columns"

// refuseColumns adds a guard that fails with a message if a condition holds for any column.
// Both arguments are SQL expressions, in which c is the name of the column.
func (b *selectBuilder) refuseColumns(condition, message string) {
	// DuckDB does not allow error() here, so the message is cast to BOOLEAN and appears in the cast's error.
	check := "(CASE WHEN " + condition + " THEN " + message + " ELSE 'true' END)"
	b.guards = append(b.guards, "(TRUE OR COLUMNS(lambda c: "+check+"::BOOLEAN) IS NULL)")
}

// requireNewColumn fails if a column has the name already. DuckDB would add a number to the
// name of the new column, and later operators would get the old one.
func (b *selectBuilder) requireNewColumn(name, advice string) {
	b.refuseColumns("lower(c) = lower("+QuoteString(name)+")", QuoteString("there is already a column "+QuoteName(name)+"; "+advice))
}

const adviceToUseSet = "SET changes a column"

// requireColumn fails unless exactly one column has the name.
func (b *selectBuilder) requireColumn(column string) {
	b.guards = append(b.guards, "(TRUE OR "+column+" IS NULL)")
}

// requireUnambiguousNames fails if the operators use an unqualified name that several columns
// had before they were nested. In a subquery DuckDB renames the second id to id_1, and id would
// silently mean the first. A column that a source really names id_1 is not a clash.
func (b *selectBuilder) requireUnambiguousNames(operators []tokens) {
	var numbered []string // the names that DuckDB would give to duplicates, as SQL strings
	for _, operator := range inScope(operators) {
		for _, name := range operator[min(1, len(operator)):].bareNames() {
			if renamed := name + "_1"; !b.names[renamed] && !slices.Contains(numbered, QuoteString(renamed)) {
				numbered = append(numbered, QuoteString(renamed))
			}
		}
	}
	if len(numbered) > 0 {
		b.NeedsColumnsVariable = true
		isNumbered := "lower(c) IN (" + strings.Join(numbered, ", ") + ")"
		isSourceColumn := "list_contains(getvariable(" + QuoteString(ColumnsVariable) + "), lower(c))"
		// In the message, c[:-3] is the name without its suffix _1.
		b.refuseColumns(isNumbered+" AND NOT "+isSourceColumn,
			`'several columns are named "' || c[:-3] || '"; give its alias, or RENAME one'`)
	}
}
