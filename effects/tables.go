package effects

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// StoreRows replaces the rows of a declared table. To an Iceberg table it appends them.
type StoreRows struct {
	ID        string
	Table     string
	Rows      array.RecordReader
	IfVersion string
}

// Kind returns "store_rows".
func (StoreRows) Kind() string { return "store_rows" }

// CreateTable writes rows as a new table, and declares it for every later connection.
type CreateTable struct {
	ID    string
	Table string
	Rows  array.RecordReader

	// Replace lets the table, or its file, exist already.
	Replace bool

	// Key names the columns that identify a row.
	Key []string

	// Format is by default that of the table being replaced, or else the
	// connection's "default_format".
	Format string

	// Partition divides a table whose format has partitions.
	Partition []string

	IfVersion string
}

// Kind returns "create_table".
func (CreateTable) Kind() string { return "create_table" }

// AppendRows adds rows to the end of a declared table, which need not be on disk
// yet. A key that the table already has is refused.
type AppendRows struct {
	ID    string
	Table string

	// Rows must fit the table's own types without loss. Undeclared columns that
	// they lack are NULL, and a column that the table lacks is refused.
	Rows array.RecordReader

	IfVersion string
}

// Kind returns "append_rows".
func (AppendRows) Kind() string { return "append_rows" }

// UpsertRows updates in place the rows of a declared table that have the keys of
// Rows, and appends the others as [AppendRows] does.
type UpsertRows struct {
	ID    string
	Table string

	// Rows need the table's key. An updated row keeps the columns that they lack.
	Rows array.RecordReader

	IfVersion string
}

// Kind returns "upsert_rows".
func (UpsertRows) Kind() string { return "upsert_rows" }

// DeleteRows removes rows from a declared table. Exactly one of Keys, Where and All selects
// them: leaving all three out never means "every row".
type DeleteRows struct {
	ID    string
	Table string

	// Keys has the columns of the table's key, and may have others. A key that no
	// row has matches nothing.
	Keys array.RecordReader

	// Match names the columns of Keys to compare, in place of the table's key, so that a table with no
	// key can take Keys too. Each of Keys then deletes all the rows that equal it in these
	// columns, as in [UpdateRows.Match]. Keys may be repeated.
	Match []string

	// Condition says for people how Keys were selected, as [UpdateRows.Condition] does. The plan of a purge leaves it out.
	Condition string

	// Where deletes the rows for which it is true, and so none for which it is NULL.
	Where connector.Filter

	// All deletes every row, and leaves the table its columns.
	All bool

	// Purge erases the rows from storage. It rewrites everything that could hold a trace
	// of them, keeps their values out of the plan, and removes the staged files of the
	// table's plans that can no longer be applied. On an Iceberg table it also expires every
	// snapshot that no tag or branch names, and is refused if a tag or branch holds the rows.
	// What it could not search is listed in [Item.Unsearched], and may still hold the values.
	Purge bool

	IfVersion string
}

// Kind returns "delete_rows".
func (DeleteRows) Kind() string { return "delete_rows" }
