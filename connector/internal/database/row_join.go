package database

import (
	"fmt"
	"slices"
	"strings"
)

// A rowJoin builds the SQL that joins a staged row s with the stored row t that it updates or deletes. It runs no
// statement.
type rowJoin struct {
	pairing    *pairing // nil if rows are joined by key alone
	key, given []Column
	givenNames []string
	old, table *Table // the table before and after the change
	replaced   string // the SQL condition for the rows that the change replaces
	sql        RowSQL
}

// equalKey returns the SQL condition that t and s have equal keys under the column's collation. sameKey
// requires them to be identical.
func (j rowJoin) equalKey() string {
	return sqlAnd(mapSlice(j.key, func(c Column) string { return c.qualifiedBy("t") + " = " + c.qualifiedBy("s") }))
}

func (j rowJoin) sameKey() string {
	terms := []string{j.equalKey()}
	for _, c := range j.key {
		if c.LooseEquality {
			terms = append(terms, c.exact("t")+" = "+c.exact("s"))
		}
	}
	return sqlAnd(terms)
}

// paired returns the SQL condition that the staged row s updates the stored row t.
func (j rowJoin) paired() string {
	switch {
	case j.pairing.isByContent():
		var terms []string
		for i, id := range j.rowID() {
			terms = append(terms, id+" = "+idColumn(i).qualifiedBy("s"))
		}
		return sqlAnd(terms)
	case j.pairing != nil && j.pairing.SelectedOnly:
		return j.sameKey() + " AND " + j.replaced
	}
	return j.sameKey()
}

// updatedColumns returns the columns that the UPDATE of a paired row sets. The pairing implies that the other
// columns are equal already.
func (j rowJoin) updatedColumns() []Column {
	if j.pairing.isByContent() && j.pairing.NullableKey == nil {
		return columnsExcept(j.given, j.pairing.Match)
	} else if j.pairing.isByContent() {
		return columnsExcept(j.given, slices.DeleteFunc(slices.Clone(j.pairing.NullableKey), func(name string) bool {
			return len(j.pairing.NullableKey) > 1 && !slices.Contains(j.pairing.Match, name)
		}))
	}
	return columnsExcept(j.given, namesOf(j.key))
}

// rowID returns expressions that identify the row t. If the table has no usable key and no system columns, that
// is a digest of the whole row, which identical rows share.
func (j rowJoin) rowID() []string {
	if ids := j.uniqueRowID(); len(ids) > 0 {
		return ids
	}
	return []string{j.sql.digestColumns(j.table.Columns, "t")}
}

func (j rowJoin) uniqueRowID() []string {
	if len(j.old.Key) > 0 && !hasAny(j.givenNames, j.old.Key) {
		return mapSlice(columnsNamed(j.table.Columns, j.old.Key), func(c Column) string { return c.qualifiedBy("t") })
	}
	system := j.sql.RowID
	if hasAny(mapSlice(namesOf(j.old.Columns), strings.ToLower), system) {
		return nil
	}
	return mapSlice(system, func(name string) string { return "t." + name })
}

// isEnforced reports whether the database has a unique constraint on the key.
func (j rowJoin) isEnforced() bool {
	return sameSet(namesOf(j.key), j.table.Key) || j.pairing != nil && j.pairing.Enforced
}

func (j rowJoin) hasLooseKey() bool {
	return slices.ContainsFunc(j.key, func(c Column) bool { return c.LooseEquality })
}

// contentOf returns the SQL for the digest that a stored row and a new row must share to be paired.
func (j rowJoin) contentOf(alias string) string {
	match, key := columnsNamed(j.given, j.pairing.Match), columnsNamed(j.given, j.pairing.NullableKey)
	if len(key) == 0 {
		return j.sql.digestColumns(match, alias)
	}
	// The prefixes keep the key of one row from equaling the content of another.
	hasKey := sqlAnd(mapSlice(key, func(c Column) string { return "NOT " + c.isNull(alias) }))
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", hasKey, j.sql.digestColumns(key, alias, "key"), j.sql.digestColumns(match, alias, "content"))
}
