package database

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Purpose is what a [Session] is used for.
type Purpose uint8

// The purposes. For Reading and Previewing, Begin starts a snapshot transaction.
const (
	Reading    Purpose = iota // holds no lock between queries
	Previewing                // writes only temporary tables
	Writing                   // starts its transaction at Lock
	Recovering                // like Writing, but never creates a database file
)

// A Session is one connection to a database. It must use UTC, and standard SQL quoting for names and strings.
// Calls on it never overlap. Canceling a call may break the Session.
//
// If the database refuses a statement, the error must match one of the sentinel errors of package connector.
// The error for a lost connection must match none, since the outcome is then unknown.
type Session interface {
	Querier

	// Dialect, Catalog and Loader return the parts of the Session. The last two use its connection and its
	// transaction.
	Dialect() Dialect
	Catalog() Catalog
	Loader() Loader

	// Begin starts one use of the Session, and Reset ends it. Reset must roll back uncommitted work, release
	// locks and drop temporary tables. If Reset fails, the caller closes the Session.
	Begin(ctx context.Context, purpose Purpose) error
	Reset(ctx context.Context) error
	Close()

	// Lock begins a transaction and takes the advisory lock of each table, in the given order. When it returns, the
	// transaction of any Session that held one of those locks before must have ended.
	Lock(ctx context.Context, names ...Name) error

	// Create creates the table t and calls fill to load its rows. Other sessions must not see the table before
	// Commit.
	Create(ctx context.Context, t *Table, item string, fill func(into string) error) error

	// CheckAlter changes nothing. It returns a phrase for each index, constraint and default that
	// an alteration would destroy, other than the primary key, or refuses one that is not safe.
	CheckAlter(ctx context.Context, a *Alteration) (losses []string, err error)

	// Alter carries out an alteration and calls its Fill. It must call CheckValues and Recheck first. Unless
	// the Dialect has CommitsDDL, no part of the alteration may outlast a rollback.
	Alter(ctx context.Context, a *Alteration) error

	// Drop drops the table a.Old; a.New is nil. It must call Recheck or CheckAllRows while no other writer can change
	// the rows, and also Fill and [ForgetCheckpoint]. If the item turns out not to be applied, the table must stay as it was.
	Drop(ctx context.Context, a *Alteration) error

	// CheckReferences refuses a delete from a table if it would trigger a foreign key that [Catalog.ForeignKeys]
	// does not list. It returns false if it finds no such key but cannot rule one out.
	CheckReferences(ctx context.Context, name Name) (isSure bool, err error)

	// Commit commits the transaction. An error that matches connector.ErrInvalid or connector.ErrConflict must
	// mean that nothing was committed. After any other error the outcome is unknown.
	Commit(ctx context.Context) error
}

// A Querier runs SQL on one connection.
type Querier interface {
	Exec(ctx context.Context, sql string) error

	// Modify runs an INSERT, UPDATE or DELETE, and returns how many rows it found to change.
	// A row that already had its new values counts.
	Modify(ctx context.Context, sql string) (int64, error)

	// Query streams rows. The Session is in use until they are closed.
	Query(ctx context.Context, q Query) (Rows, error)
}

// A Catalog reads the definitions of tables from the database's system catalog. It changes nothing.
type Catalog interface {
	// List returns the Name, Key and ReadOnly of each table and view.
	List(ctx context.Context) ([]Table, error)

	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, name Name) (*Table, error)

	// Has reports whether one of Berth's own tables exists. In a Reading session it must return false if the
	// user may not read the table.
	Has(ctx context.Context, name Name) (bool, error)

	// Traits returns the properties of a table that only updates and deletes need.
	Traits(ctx context.Context, t *Table) (Traits, error)

	// ForeignKeys returns the foreign keys that refer to a table or to its partitions. With inheritors, it adds
	// the keys that refer to tables which inherit from it.
	ForeignKeys(ctx context.Context, name Name, inheritors bool) ([]ForeignKey, error)

	// Dependents returns the objects that would be dropped with a table, and those that would stop working without it.
	// It may refuse a table that Berth could not drop in any case.
	Dependents(ctx context.Context, t *Table) ([]Dependent, error)
}

// A Loader sends rows and values to the database in bulk.
type Loader interface {
	// Load inserts rows, which have the Wire types of columns, into the table whose SQL name is into. It must
	// fail if the database skips any row.
	Load(ctx context.Context, into string, columns []Column, rows array.RecordReader) error

	// Scratch creates a temporary table and loads rows into it. If rows is nil, the table gets the rows of the
	// query s.Like.
	Scratch(ctx context.Context, s Scratch, rows array.RecordReader) error

	// Values returns the SQL for the inside of an IN list. c comes from [Dialect.Column], and texts has the text of each
	// value. Values may return "" if there are too many values.
	Values(ctx context.Context, c Column, texts []string) (string, error)

	// AdvanceSequences moves the sequences behind some columns past the values that the
	// columns hold. It never moves one back.
	AdvanceSequences(ctx context.Context, name Name, columns []Column) error
}

// A Scratch is the layout of a temporary table: the columns of Like, and then Extra.
type Scratch struct {
	Name    string // needs no quotes
	Like    string // a query, which has no rows if others are loaded
	Columns []Column
	Key     []Column // the columns by which the table is joined
	Extra   []Column

	IsFilledLater bool // the table starts with no rows, and any number of statements may insert some
}

// All returns the columns that are loaded.
func (s Scratch) All() []Column { return slices.Concat(s.Columns, s.Extra) }

// Declared returns the columns that Like lacks: those that the item adds or retypes, and Extra.
func (s Scratch) Declared() []Column {
	return append(slices.DeleteFunc(slices.Clone(s.Columns), func(c Column) bool { return c.Action == Keep }), s.Extra...)
}

// Statements returns the SQL that creates the table, for a database whose ALTER TABLE does not commit. The
// options follow the table's name.
func (s Scratch) Statements(options string) []string {
	return append([]string{"CREATE TEMPORARY TABLE " + s.Name + " " + options + " AS " + s.Like},
		mapSlice(s.Declared(), func(c Column) string { return "ALTER TABLE " + s.Name + " ADD COLUMN " + Declare(c) })...)
}
