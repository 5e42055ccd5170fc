// Package database is the connector for SQL databases, less what differs between
// them, which a [Session] supplies.
//
// A Run reads in one snapshot transaction. Preview fits rows to their table, stages
// them as Arrow, and surveys the rows that they would change. Commit surveys those
// again, and changes them in the transaction that adds the item to a ledger.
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

// The purposes. For the first two a Session starts in a snapshot transaction.
const (
	Reading    Purpose = iota // it holds no lock between queries
	Previewing                // it writes only temporary tables
	Writing                   // its transaction starts at Lock
	Settling                  // as Writing, but it creates no database
)

// A Session is one connection to a database, in UTC, with the standard's quoting
// of names and strings. Its calls do not overlap, and cancelling one may end it.
// What the database refuses matches a sentinel; a lost connection matches none.
type Session interface {
	Dialect() Dialect
	RowWriter

	// Begin starts a use of the Session, and Reset ends it: that rolls back what was
	// not committed, and lets go of locks and temporary tables. If it fails, only Close is left.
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

	// Has is a quick Describe of one of our own tables. To a reader who may not read it, there is none.
	Has(ctx context.Context, name Name) (bool, error)

	// Column returns the column that a new table with some key has for c, or fails
	// with [Unheld].
	Column(c connector.Column, key []string) (Column, error)

	// Values returns what goes between the brackets of an IN, given the text of each
	// value of a column from Column, or "" if there are too many.
	Values(ctx context.Context, c Column, texts []string) (string, error)

	// Load adds rows, in the Wire types of columns, to the table that SQL calls into.
	// It fails if the database leaves any of them out.
	Load(ctx context.Context, into string, columns []Column, rows array.RecordReader) error

	// Scratch makes a temporary table, and loads it. With nil for rows, it gets those of Like.
	Scratch(ctx context.Context, s Scratch, rows array.RecordReader) error

	// Lock begins a transaction once no other Session has locked the table, which
	// means that any such has ended for good.
	Lock(ctx context.Context, name Name) error

	// Create makes the table t, with the rows that fill loads, as of Commit.
	Create(ctx context.Context, t *Table, item string, fill func(into string) error) error

	// CheckAlter changes nothing. It returns a phrase for each index, constraint and default that
	// an alteration would destroy, other than the primary key, or refuses one that is not safe.
	CheckAlter(ctx context.Context, a *Alteration) (losses []string, err error)

	// Alter carries out an alteration and its Fill, as of Commit. It must call CheckValues and
	// Recheck. Unless the Dialect CommitsDDL, nothing of it stays without the Commit.
	Alter(ctx context.Context, a *Alteration) error

	// Commit has not happened if it fails with connector.ErrInvalid or ErrConflict.
	Commit(ctx context.Context) error
}

// A Dialect is how the statements of a database differ from the others'.
type Dialect struct {
	Schema  string // the default one
	Catalog string // if it is not empty, it comes before each schema

	MakesSchemas bool // a new table gets its schema too
	JoinsFirst   bool // UPDATE and DELETE name all their tables at the start

	// CommitsDDL says that ALTER TABLE commits by itself. Columns that were added, or that were
	// retyped with their values, may then outlive an item that fails.
	CommitsDDL bool

	// Cast returns a value of the column from, or NULL, in the type of the column to.
	Cast func(value string, from, to Column) string

	CheckName func(name string) error // refuses one that would not be kept as it is

	// Hash is an integer that changes when the row of t does, whose alias is t.
	Hash func(t *Table) string

	// Other writers are kept off the rows of a survey by a statement before it,
	// with %s for the table, or by a clause after it.
	LockTable, LockRows string

	// BrandType, if there is one, turns the name of a table into a reference to that very table.
	// Otherwise Comment returns the statements that give a table that of t. They may
	// commit, and then begin another transaction.
	BrandType string
	Comment   func(t *Table) []string

	Claim ClaimSQL

	// PrepareTable, which only servers have, runs before an item changes a table that exists.
	// It adds primaryKey, unless that is empty. Otherwise it gives a table that Berth created
	// without a key what the server's settings require in place of one. It may commit, and
	// then begin another transaction.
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

// ScratchTable holds the given rows while they are compared with a table's.
const ScratchTable = "_berth_given"

// A Scratch is the layout of a temporary table: the columns of Like, and then Extra.
type Scratch struct {
	Name    string // needs no quotes
	Like    string // a query, which has no rows if others are loaded
	Columns []Column
	Key     []Column // those of Columns that it is joined by
	Extra   []Column
}

// All returns the columns that are loaded.
func (s Scratch) All() []Column { return slices.Concat(s.Columns, s.Extra) }

// Declared returns the columns that Like lacks: those that the item adds or retypes, and Extra.
func (s Scratch) Declared() []Column {
	return append(slices.DeleteFunc(slices.Clone(s.Columns), func(c Column) bool { return c.Action == Keep }), s.Extra...)
}

// Statements make the table, where a transaction may alter one. The options follow its name.
func (s Scratch) Statements(options string) []string {
	return append([]string{"CREATE TEMPORARY TABLE " + s.Name + " " + options + " AS " + s.Like},
		each(s.Declared(), func(c Column) string { return "ALTER TABLE " + s.Name + " ADD COLUMN " + Declare(c) })...)
}

// A Query is a SELECT of the Read forms of some columns.
type Query struct {
	SQL    string
	Schema *arrow.Schema // of its batches
	Mem    memory.Allocator

	// Of, if set, is the table as it was described. The query fails with
	// connector.ErrChanged if a statement that ignores snapshots has changed it.
	Of *Table
}

// Rows are the result of a [Query].
type Rows interface {
	// Next returns a batch that the caller then owns, or [io.EOF] after the last.
	Next() (arrow.RecordBatch, error)
	Close()
}

// Texts returns the n columns of a small result as text, and NULL as "".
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
