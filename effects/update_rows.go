package effects

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// UpdateRows sets columns in some rows of a declared table, and leaves the other columns and the
// order of the rows as they are. Exactly one of Where, All and Rows selects the rows.
//
// It is refused if it would leave a key NULL or repeated.
type UpdateRows struct {
	ID    string
	Table string

	// Set has one assignment for each column that changes. A value must fit its column without loss.
	Set []Assignment

	// Where selects the rows for which it is true, and so none for which it is NULL.
	Where connector.Filter

	// All selects every row.
	All bool

	// Rows give each selected row values of its own, through [AssignFrom]. Each of Rows selects all the
	// rows of the table that equal it in the Match columns, which may be many or none.
	Rows array.RecordReader

	// Match names columns of both Rows and the table. By default it is the table's key. NULL equals
	// NULL, NaN equals NaN, and -0 does not equal 0. Two of Rows that are equal in these columns
	// are refused.
	Match []string

	// Condition says for people how Rows were selected, such as by the WHERE clause of an SQL statement.
	// The plan shows it in [Item.Where]. It does not affect what is changed.
	Condition string

	IfVersion string
}

// Kind returns "update_rows".
func (UpdateRows) Kind() string { return "update_rows" }

// An Assignment gives one column a new value in an [UpdateRows]. Make one with [Assign],
// [AssignNull] or [AssignFrom].
type Assignment struct {
	Column string

	// Value is converted to the column's type, as a constant in a filter is.
	Value connector.Literal

	// From, unless it is empty, names the column of [UpdateRows.Rows] that is used in place of Value.
	From string

	// Expression says for people how the values in From were computed. The plan shows it in [Item.Set].
	Expression string
}

// Assign sets a column to a constant.
func Assign[V connector.Value](column string, value V) Assignment {
	return Assignment{Column: column, Value: connector.LiteralOf(value)}
}

// AssignNull sets a column to NULL.
func AssignNull(column string) Assignment { return Assignment{Column: column} }

// AssignFrom sets a column to the value that the matching one of [UpdateRows.Rows] has in its column from.
func AssignFrom(column, from string) Assignment { return Assignment{Column: column, From: from} }

// String returns the assignment as a plan shows it, such as status = 'closed'.
func (a Assignment) String() string {
	if a.From != "" {
		return a.Column + " = " + cmp.Or(a.Expression, "a value for each row")
	}
	return a.Column + " = " + a.Value.String()
}
