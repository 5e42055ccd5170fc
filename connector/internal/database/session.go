package database

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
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
	Dialect() Dialect
	RowSession

	// Begin starts one use of the Session, and Reset ends it. Reset must roll back uncommitted work, release
	// locks and drop temporary tables. If Reset fails, the caller closes the Session.
	Begin(ctx context.Context, purpose Purpose) error
	Reset(ctx context.Context) error
	Close()

	Exec(ctx context.Context, sql string) error

	// Query streams rows. The Session is in use until they are closed.
	Query(ctx context.Context, q Query) (Rows, error)

	// List returns the Name, Key and ReadOnly of each table and view.
	List(ctx context.Context) ([]Table, error)

	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, name Name) (*Table, error)

	// Has reports whether one of Berth's own tables exists. In a Reading session it must return false if the
	// user may not read the table.
	Has(ctx context.Context, name Name) (bool, error)

	// Column returns the column that a new table with the given key would have for c. If the database has no
	// suitable type, it must return the error from [UnsupportedType].
	Column(c connector.Column, key []string) (Column, error)

	// Values returns the SQL for the inside of an IN list. c comes from Column, and texts has the text of each
	// value. Values may return "" if there are too many values.
	Values(ctx context.Context, c Column, texts []string) (string, error)

	// Load inserts rows, which have the Wire types of columns, into the table whose SQL name is into. It must
	// fail if the database skips any row.
	Load(ctx context.Context, into string, columns []Column, rows array.RecordReader) error

	// Scratch creates a temporary table and loads rows into it. If rows is nil, the table gets the rows of the
	// query s.Like.
	Scratch(ctx context.Context, s Scratch, rows array.RecordReader) error

	// Lock begins a transaction and takes the table's advisory lock. When it returns, the transaction of any
	// Session that held the lock before must have ended.
	Lock(ctx context.Context, name Name) error

	// Create creates the table t and calls fill to load its rows. Other sessions must not see the table before
	// Commit.
	Create(ctx context.Context, t *Table, item string, fill func(into string) error) error

	// CheckAlter changes nothing. It returns a phrase for each index, constraint and default that
	// an alteration would destroy, other than the primary key, or refuses one that is not safe.
	CheckAlter(ctx context.Context, a *Alteration) (losses []string, err error)

	// Alter carries out an alteration and calls its Fill. It must call CheckValues and Recheck first. Unless
	// the Dialect has CommitsDDL, no part of the alteration may outlast a rollback.
	Alter(ctx context.Context, a *Alteration) error

	// Commit commits the transaction. An error that matches connector.ErrInvalid or connector.ErrConflict must
	// mean that nothing was committed. After any other error the outcome is unknown.
	Commit(ctx context.Context) error
}

// A Dialect describes how a database's SQL differs from that of the others.
type Dialect struct {
	Schema  string // the default schema
	Catalog string // if set, it qualifies each schema name

	MakesSchemas bool // a missing schema is created along with a new table
	JoinsFirst   bool // UPDATE and DELETE name all their tables at the start

	// CommitsDDL says that ALTER TABLE commits by itself. Columns that were added, or that were
	// retyped with their values, may then outlive an item that fails.
	CommitsDDL bool

	// Cast returns a value of the column from, or NULL, in the type of the column to.
	Cast func(value string, from, to Column) string

	CheckName func(name string) error // refuses a name that the database would change or truncate

	// Hash returns the SQL for an integer hash of a row of the table, whose alias is t.
	Hash func(t *Table) string

	// A database keeps other writers off the affected rows in one of two ways. LockTable is a statement, with
	// %s for the table. LockRows is a clause for the end of a query, such as FOR UPDATE.
	LockTable, LockRows string

	// TableIDType, if set, is the SQL type that casts a table's name to its ID, such as regclass. Otherwise the
	// ID is stored in the table's comment, and Comment returns the statements that set the comment to
	// t.Comment. Those statements may commit the transaction and begin another.
	TableIDType string
	Comment     func(t *Table) []string

	Claim ClaimSQL

	// PrepareTable is set only for servers. It runs before an item changes an existing table that has no
	// primary key. It adds primaryKey, unless that is empty. Otherwise, if Berth created the table, it adds
	// whatever the server's settings require in place of a key. It may commit the transaction and begin
	// another.
	PrepareTable func(ctx context.Context, t *Table, primaryKey []string) error

	// MayAlter, which only servers have, reports whether the user has the right to alter a table.
	// In doubt it must return true. AlterStatements returns what the table's owner can type to
	// carry out an alteration that neither replaces the table nor discards values.
	MayAlter        func(ctx context.Context, t *Table) (bool, error)
	AlterStatements func(ctx context.Context, a *Alteration) ([]string, error)

	HiddenKey      string // declares the column that a new table gets if it has no key, where the server demands one
	LowerCaseNames bool   // the server stores the names of schemas and tables in lower case
	MaxStatement   int    // the most bytes in a statement, or 0 if there is no limit to speak of

	Overriding   string // lets an INSERT give values to an identity column
	TableOptions string // what follows the columns of a new table
}

// ScratchTable is the name of the temporary table that holds the staged rows while they are compared with the
// stored ones.
const ScratchTable = "_berth_given"

// A Scratch is the layout of a temporary table: the columns of Like, and then Extra.
type Scratch struct {
	Name    string // needs no quotes
	Like    string // a query, which has no rows if others are loaded
	Columns []Column
	Key     []Column // the columns by which the table is joined
	Extra   []Column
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

// A Query is a SELECT of the Read forms of some columns.
type Query struct {
	SQL    string
	Schema *arrow.Schema // of its batches
	Mem    memory.Allocator

	// Of, if set, is the table as Describe returned it. The query must fail with connector.ErrChanged if the
	// table has since been changed by a statement that ignores snapshots, such as TRUNCATE.
	Of *Table
}

// Rows are the result of a [Query].
type Rows interface {
	// Next returns a batch that the caller then owns, or [io.EOF] after the last.
	Next() (arrow.RecordBatch, error)
	Close()
}

// Texts runs a query with n columns and a small result, and returns each cell as text. NULL becomes "".
func Texts(ctx context.Context, s Session, n int, sql string) (all [][]string, err error) {
	fields := make([]arrow.Field, n)
	for i := range fields {
		fields[i] = arrow.Field{Type: arrow.BinaryTypes.String, Nullable: true}
	}
	err = eachBatch(ctx, s, sql, arrow.NewSchema(fields, nil), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			texts := make([]string, n)
			for i, arr := range batch.Columns() {
				if arr.IsValid(row) {
					texts[i] = string([]byte(arr.(*array.String).Value(row))) // A copy: the array is recycled.
				}
			}
			all = append(all, texts)
		}
		return nil
	})
	return all, err
}

// Text returns the first cell of a result, or "" if it has no rows.
func Text(ctx context.Context, s Session, sql string) (string, error) {
	rows, err := Texts(ctx, s, 1, sql)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func eachBatch(ctx context.Context, s Session, sql string, schema *arrow.Schema, use func(arrow.RecordBatch) error) error {
	rows, err := s.Query(ctx, Query{SQL: sql, Schema: schema, Mem: pool.Allocator})
	if err != nil {
		return err
	}
	defer rows.Close()
	return drain(rows, use)
}

func drain(rows Rows, use func(arrow.RecordBatch) error) error {
	for {
		batch, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		} else if err != nil {
			return err
		}
		err = use(batch)
		if batch.Release(); err != nil {
			return err
		}
	}
}

// ExecAll runs statements until one fails.
func ExecAll(ctx context.Context, s Session, statements ...string) error {
	for _, sql := range statements {
		if err := s.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
