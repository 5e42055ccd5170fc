package effects

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// A TableInspector is a connector that can tell what an effect on a table would reach.
//
// Package query needs that for a program of several statements, to work out what a later statement
// should read. Without it, a statement cannot use a table that an earlier one changes.
type TableInspector interface {
	// InspectTable returns the traits of a table. If there is no such table, it returns those that
	// a [CreateTable] would give it. It must not read the table's rows, or change anything.
	InspectTable(ctx context.Context, table string) (TableTraits, error)
}

// TableTraits say where a table is stored, and what happens to it besides what an effect asks for.
// The zero value of each field describes the simplest table.
type TableTraits struct {
	// Name is the same for every spelling of the table's name, such as "orders" and "public.orders".
	Name string

	// Path is the file, folder or glob that holds the table, if the connection has files.
	// IsFile says that it is a single file.
	Path   string
	IsFile bool

	// IsBlank says that its file has zero bytes. It cannot be read, and its first rows give it its columns.
	IsBlank bool

	// Declared are the columns whose types the configuration fixes, whatever types the rows have.
	Declared connector.Columns

	// MatchesJSON says that the Match columns of [UpdateRows] and [DeleteRows] may be arrays, and
	// JSON, which is compared as text.
	MatchesJSON bool

	// Database identifies the database that holds the table, if one does. It is the same for all
	// connections to that database. The remaining fields apply only to such a table.
	Database string

	// IsView says that the table's rows may come from any other table of the database.
	IsView bool

	// HasTriggers says that a change to the table may change any row of any table of the database.
	HasTriggers bool

	// Includes names the tables whose rows are also rows of this one, such as its partitions.
	Includes []string

	// Cascades names the tables in which foreign keys may change rows, when rows of this table
	// are updated or deleted. It may name the table itself.
	Cascades []string

	// UniqueKeys lists the columns of each constraint that keeps the rows unique.
	UniqueKeys [][]string

	// Float32Columns names the columns that are read as float64, and stored as float32.
	Float32Columns []string

	// SetOnInsert names the columns that the database fills in if a new row lacks them.
	// SetOnUpdate names those that it may change in any row that is updated.
	SetOnInsert, SetOnUpdate []string
}

// A PathResolver is a connector whose files are on this machine's disks, where one file can have
// several paths, and can belong to several connections.
type PathResolver interface {
	// RealPath returns the absolute form of a path or a glob of the connection, with forward slashes.
	// It follows symbolic links for as far as the path exists.
	RealPath(path string) string
}
