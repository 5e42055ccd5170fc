package effects

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// ReplaceRows changes the rows of a table and stores a checkpoint, all in one
// transaction or snapshot. Databases and Iceberg tables take it. A table that does
// not exist is created from Rows; with no Rows that is connector.ErrNotFound.
//
// It works in three steps. First Alter and Evolve change the columns, then Edits
// change single rows, and then Rows take the place of the rows that Where or All
// select. Whatever else it would destroy is listed in [Item.Losses].
type ReplaceRows struct {
	ID    string
	Table string

	// Where selects the rows that are replaced. Each is deleted, unless Key or Match
	// pairs it with one of Rows. If Where is nil, no row is deleted.
	Where connector.Filter

	// All, in place of Where, selects every row. It also gives the table the columns
	// of Rows and no others, unless KeepColumns is set or there are no Rows.
	All bool

	// KeepColumns makes All leave the table's definition as it is, except for what
	// Alter changes.
	KeepColumns bool

	// Rows are the new rows, and may be nil. One that is paired with a row of the table
	// updates that row in place, which keeps the columns that Rows lack. The others are
	// inserted, and the columns that they lack are NULL, or get a database's defaults.
	Rows array.RecordReader

	// Key pairs each of Rows with the row of the table that has the same values in
	// these columns, whether or not Where selects it. It need not be the table's
	// primary key. Keys are never NULL, and one that is repeated in Rows, or that
	// pairs with several rows of the table, is refused.
	Key []string

	// Match, in place of Key, pairs Rows with the rows that Where or All select, and
	// with no others. Rows are paired by the table's primary key or another unique
	// key, if Rows have one. Otherwise they are paired if they are equal in all of the
	// Match columns, where NULL equals NULL and rows may be repeated. A connector may
	// delete and reinsert a paired row if no column, trigger or other table would show the difference.
	Match []string

	// Edits update or delete rows by their values. They must not touch the rows that
	// Where, All or Key select, or each other's. Preview reads them in order, before Rows.
	Edits []RowEdit

	// Alter adds, drops and retypes columns, and leaves the rest of the table's
	// definition as it is. From is ignored. A column keeps its values under its new
	// type, and the effect is refused if one of them would change. With All, a column
	// may take any type, since its values are replaced.
	Alter []ColumnChange

	// Evolve turns on schema evolution. The table gains the columns of Rows that it lacks.
	// A column that holds only NULL before the delete, and is not in the table's key, takes
	// its type from Rows. Where is evaluated on the columns after these changes.
	Evolve bool

	// PrimaryKey becomes the primary key of a table on a database server that has none.
	// Other destinations ignore it.
	PrimaryKey []string

	// NoSamples leaves [Item.Samples] empty, which saves a database a pass over the table.
	NoSamples bool

	// Checkpoint, unless it is empty, replaces the table's stored checkpoint. Other effects
	// leave the checkpoint as it is. It may be any bytes, up to [MaxCheckpoint] of them.
	Checkpoint string

	IfVersion string
}

// Kind returns "replace_rows".
func (ReplaceRows) Kind() string { return "replace_rows" }

// A RowEdit is part of [ReplaceRows]. It changes every row of the table that equals
// one of Rows in the Match columns. One of Rows may match many rows, or none.
type RowEdit struct {
	// Match names columns of Rows. Their values are never NULL, and are not repeated in Rows.
	Match []string

	// Rows have the Match columns, and the columns that are set in the matching rows.
	Rows array.RecordReader

	// Delete removes the matching rows. Rows then have only the Match columns.
	Delete bool
}
