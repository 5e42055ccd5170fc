package effects

import "github.com/berthdata/berth/connector"

// AlterTable changes the columns of a declared table, and keeps its rows. Drop, Widen and the keys of
// Rename name columns as the table has them now. All the changes happen at once, so two columns can
// swap names, and a new column can take the name of a dropped one.
type AlterTable struct {
	ID    string
	Table string

	// Add appends columns, which are NULL in every row.
	Add connector.Columns

	// Rename maps the names of columns to their new names.
	Rename map[string]string

	// Drop removes columns and their values. It must leave the table its key, and at least one column.
	Drop []string

	// Widen gives columns a type that holds every one of their values exactly, such as a decimal with
	// more digits. A type that would change a value is refused.
	Widen connector.Columns

	IfVersion string
}

// Kind returns "alter_table".
func (AlterTable) Kind() string { return "alter_table" }

// DropTable removes a table with all its rows. A table that an effect created also loses its
// declaration. One that the configuration declares stays declared, like a table that was never written.
type DropTable struct {
	ID    string
	Table string

	// IfExists makes the item do nothing if there is no such table, in place of failing with
	// connector.ErrNotFound.
	IfExists bool

	IfVersion string
}

// Kind returns "drop_table".
func (DropTable) Kind() string { return "drop_table" }
