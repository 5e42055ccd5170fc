package database

import (
	"context"
	"slices"
)

// Traits are the properties of a table that decide how its rows are paired and updated, and what a delete
// loses.
type Traits struct {
	Unique [][]string // the columns of each unique index that covers all rows and has no expression

	// HasTriggers says that a trigger or a rule may act on writes, or that this cannot be ruled out.
	HasTriggers bool
	HasRules    bool // only in PostgreSQL

	// HiddenReferences says that a foreign key which the user cannot see may refer to the table.
	HiddenReferences bool

	Partitions []Name // its partitions, at any depth
	Inheritors []Name // the tables that inherit from it at any depth, other than partitions

	// Guarded lists the columns that an UPDATE may name only if their values change.
	Guarded []string

	// Bookkeeping lists the columns that the database fills in by itself, so that a plan does not report their
	// values as lost. They are the identity, auto-increment and generated columns, those with MySQL's ON UPDATE,
	// and those that pass [IsBookkeeping].
	Bookkeeping []string

	// Recomputed lists the columns that get a new value from the database whenever a row is written: generated
	// columns, and those with MySQL's ON UPDATE.
	Recomputed []string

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
	Cascade                             // the referring rows are deleted, or get the new key
	SetColumns                          // SET NULL and SET DEFAULT
)

// relations are the traits of a table and the foreign keys that refer to it.
type relations struct {
	Traits
	table    Name
	incoming []ForeignKey
}

func relationsOf(ctx context.Context, s Session, t *Table) (r *relations, err error) {
	r = &relations{table: t.Name}
	if r.Traits, err = s.Catalog().Traits(ctx, t); err != nil {
		return nil, err
	}
	r.incoming, err = s.Catalog().ForeignKeys(ctx, t.Name, true)
	return r, err
}

// covers reports whether a statement on this table also acts on the rows of the given table: the table itself, a
// partition, or a table that inherits from it.
func (r *relations) covers(table Name) bool {
	return table == r.table || slices.Contains(r.Partitions, table) || slices.Contains(r.Inheritors, table)
}

// isSelfReference reports whether a foreign key is a self reference that Berth can order its writes for. That
// excludes a key to columns that are not unique, which MySQL allows, and any key of a table with rules, which
// PostgreSQL does not apply within a WITH.
func (r *relations) isSelfReference(key ForeignKey) bool {
	return !r.HasRules && key.Child == r.table && slices.ContainsFunc(r.Unique, func(unique []string) bool { return sameSet(unique, key.Referenced) })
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
