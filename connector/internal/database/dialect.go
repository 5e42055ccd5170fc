package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A Dialect describes how a database's SQL differs from that of the others.
type Dialect struct {
	Schema  string // the default schema
	Catalog string // if set, it qualifies each schema name

	MakesSchemas bool // a missing schema is created along with a new table
	JoinsFirst   bool // UPDATE and DELETE name all their tables at the start

	// CommitsDDL says that ALTER TABLE commits by itself. Columns that were added, or that were
	// retyped with their values, may then outlive an item that fails.
	CommitsDDL bool

	// Column returns the column that a new table with the given key would have for c. If the database has no
	// suitable type, it must return the error from [UnsupportedType].
	Column func(c connector.Column, key []string) (Column, error)

	// WiderType, if set, returns the native type that a narrow column gets when it is widened to the type that Berth
	// reads it as. It is for a database in which that depends on the column's indexes or collation, and so may differ
	// from what Column returns.
	WiderType func(ctx context.Context, t *Table, c Column) (string, error)

	RowSQL RowSQL

	// Cast returns a value of the column from, or NULL, in the type of the column to.
	Cast func(value string, from, to Column) string

	CheckName func(name string) error // refuses a name that the database would change or truncate

	// Hash returns the SQL for an integer hash of a row of the table, whose alias is t.
	Hash func(t *Table) string

	// HashValues is like Hash, and depends only on the values in the table's columns. It is nil if Hash does so too.
	HashValues func(t *Table) string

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

	// MayAlter reports whether the user may alter a table, and must return true if in doubt. AlterStatements
	// returns the statements with which the table's owner can carry out an alteration that neither replaces the
	// table nor discards values. Only servers have these two.
	MayAlter        func(ctx context.Context, t *Table) (bool, error)
	AlterStatements func(ctx context.Context, a *Alteration) ([]string, error)

	HiddenKey      string // declares the column that a new table gets if it has no key, where the server demands one
	LowerCaseNames bool   // the server stores the names of schemas and tables in lower case
	MaxStatement   int    // the most bytes in a statement, or 0 if there is no practical limit

	Overriding   string // lets an INSERT give values to an identity column
	TableOptions string // what follows the columns of a new table

	HasPartitions  bool // the rows of one table can also be those of another, which it is a partition of or inherits from
	IgnoresCase    bool // names of schemas and tables are equal if they differ only in the case of ASCII letters
	CopiesDefaults bool // a table that is created from a query gets the defaults and the NOT NULL of the selected columns

	// CheckOrder, if set, refuses a step of a transaction that the database cannot run after an earlier one.
	CheckOrder func(earlier, later Step) error

	// standIns maps a table to the SQL name of the table that statements use in its place.
	standIns map[Name]string
}

// RowSQL has the SQL for comparing and locking rows that differs between databases.
type RowSQL struct {
	// Text returns SQL that converts a value of the column to text. Different values must have different texts.
	Text func(c Column, value string) string

	// Digest combines results of Text, which may be NULL, into a SHA-256 hash.
	Digest func(texts []string) string

	// Differs is a condition with two %s operands, like IS DISTINCT FROM.
	Differs string

	// Same is the opposite of Differs, for two operands of one type, in a form by which the database can join quickly.
	Same string

	// Analyze is a statement that gathers statistics on the scratch table %s. It is empty if the query planner
	// needs none.
	Analyze string

	// UpdatesSlowly says that an UPDATE of whole rows takes much more time and memory than
	// a DELETE and a load, and that the database has no log of changes that tells them apart.
	UpdatesSlowly bool

	// ChecksEachRow says that a foreign key is checked as each row is written, and not at the end of the statement.
	ChecksEachRow bool

	// HasSavepoints says that a transaction can roll back to a savepoint, even after a statement has failed.
	HasSavepoints bool

	// RowID names the system columns that identify a row until it changes, if there are any.
	RowID []string

	// A database keeps other writers from adding references to a table's rows in one of two ways.
	// LockReferenced is a statement, with %s for the referenced table. LockReferences is a clause for the end
	// of the query that counts the references.
	LockReferenced, LockReferences string
}

// digestColumns returns SQL that hashes an optional prefix, and then the values of some columns.
func (sql RowSQL) digestColumns(columns []Column, alias string, prefix ...string) string {
	values := mapSlice(columns, func(c Column) string { return sql.Text(c, c.qualifiedBy(alias)) })
	return sql.Digest(append(mapSlice(prefix, QuoteText), values...))
}

// anyDiffers returns the SQL condition that t and s differ in at least one of the columns.
func (sql RowSQL) anyDiffers(columns []Column) string {
	terms := mapSlice(columns, func(c Column) string {
		return fmt.Sprintf(sql.Differs, sql.Text(c, c.qualifiedBy("t")), sql.Text(c, c.qualifiedBy("s")))
	})
	return "(" + strings.Join(terms, " OR ") + ")"
}
