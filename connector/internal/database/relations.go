package database

import (
	"context"
	"slices"
)

// A RowSession is the part of a [Session] that updates and deletes rows in place.
type RowSession interface {
	RowSQL() RowSQL

	// Modify runs an INSERT, UPDATE or DELETE, and returns how many rows it found to change.
	// A row that already had its new values counts.
	Modify(ctx context.Context, sql string) (int64, error)

	// Traits describes a table further than Describe does.
	Traits(ctx context.Context, t *Table) (Traits, error)

	// ForeignKeys returns the foreign keys that refer to a table or to its partitions. With inheritors, it adds
	// the keys that refer to tables which inherit from it.
	ForeignKeys(ctx context.Context, name Name, inheritors bool) ([]ForeignKey, error)

	// CheckReferences refuses a delete from a table if it would set off a foreign key that
	// ForeignKeys does not list. It returns false if it can neither find one nor rule that out.
	CheckReferences(ctx context.Context, name Name) (isSure bool, err error)

	// AdvanceSequences moves the sequences behind some columns past the values that the
	// columns hold. It never moves one back.
	AdvanceSequences(ctx context.Context, name Name, columns []Column) error
}

// RowSQL has the SQL for comparing and locking rows that differs between databases.
type RowSQL struct {
	// Text turns a value of a column, of any type, into text that equals no other value's.
	Text func(c Column, value string) string

	// Digest combines results of Text, which may be NULL, into a SHA-256 hash.
	Digest func(texts []string) string

	// Differs is a condition with two %s operands, like IS DISTINCT FROM.
	Differs string

	// Analyze, if the planner needs that, gathers the statistics of the scratch table %s.
	Analyze string

	// UpdatesSlowly says that an UPDATE of whole rows takes much more time and memory than
	// a DELETE and a load, and that the database has no log of changes that tells them apart.
	UpdatesSlowly bool

	// ChecksEachRow says that a foreign key is checked as each row is written, and not at the end of the statement.
	ChecksEachRow bool

	// HasSavepoints says that a transaction can undo some statements, also one that has failed.
	HasSavepoints bool

	// RowID names the system columns that identify a row until it changes, if there are any.
	RowID []string

	// A database keeps other writers from adding references to a table's rows in one of two ways.
	// LockReferenced is a statement, with %s for the referenced table. LockReferences is a clause for the end
	// of the query that counts the references.
	LockReferenced, LockReferences string
}

// Traits are the properties of a table that decide how its rows are paired and updated, and what a delete
// loses.
type Traits struct {
	Unique [][]string // the columns of each unique index that covers all rows and has no expression

	// HasTriggers says that a trigger or a rule may act on writes, or that this cannot be ruled out.
	HasTriggers bool
	HasRules    bool // only in PostgreSQL

	// HiddenReferences says that a foreign key which the user cannot see may refer to the table.
	HiddenReferences bool

	Partitions []Name // at any depth
	Inheritors []Name // the tables that inherit from it at any depth, and are no partitions

	// Guarded lists the columns that an UPDATE may name only if their values change.
	Guarded []string

	// Bookkeeping lists the columns whose values are no loss: identity, auto-increment and
	// generated columns, those with MySQL's ON UPDATE, and those that pass [IsBookkeeping].
	Bookkeeping []string

	Defaults map[string]string // the constant defaults as SQL, in which the table is called t
}

// A ForeignKey refers from the rows of Child to those of another table, or of the same one.
type ForeignKey struct {
	Child               Name
	Columns, Referenced []string
	OnDelete, OnUpdate  ReferentialAction

	// ChildRows and ParentRows are the table expressions, to follow FROM, for the rows that the key covers.
	ChildRows, ParentRows string

	// PartitionKey is set if the key refers to one partition. An update of these columns
	// may move a row out of that partition, which counts as deleting it.
	PartitionKey []string
}

// A ReferentialAction is what a foreign key does to the rows that refer to one which is deleted or changed.
type ReferentialAction uint8

// The actions.
const (
	Restrict   ReferentialAction = iota // also NO ACTION
	Cascade                             // they are deleted, or follow the change
	SetColumns                          // SET NULL and SET DEFAULT
)

// relations are the traits of a table and the foreign keys that refer to it.
type relations struct {
	Traits
	incoming []ForeignKey
}

func relationsOf(ctx context.Context, s Session, t *Table) (r *relations, err error) {
	r = new(relations)
	if r.Traits, err = s.Traits(ctx, t); err != nil {
		return nil, err
	}
	r.incoming, err = s.ForeignKeys(ctx, t.Name, true)
	return r, err
}

// loadRelations sets e.relations, unless an earlier call has.
func (e *boundChange) loadRelations() (err error) {
	if e.relations == nil {
		e.relations, err = relationsOf(e.ctx, e.session, e.old)
	}
	return err
}

func sameSet(a, b []string) bool { return hasAll(a, b) && hasAll(b, a) }

func hasAny(names, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(name string) bool { return slices.Contains(names, name) })
}

func columnsNamed(columns []Column, names []string) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return !slices.Contains(names, c.Name) })
}

func columnsExcept(columns []Column, names []string) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return slices.Contains(names, c.Name) })
}
