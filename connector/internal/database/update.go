package database

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An UpdateRows, and a DeleteRows with Match, select stored rows by a filter or by columns that need not be a key.
// Their scratch table has the new values under the names of their columns, and the values to match under other
// names, so that one column can be both matched and set. An update by a filter has one row of constants there.

// A matching names the columns in which a staged row has to equal the stored rows that it selects.
type matching struct {
	Columns []string `json:"columns"`

	// WithNulls lists those of Columns in which some staged row has NULL. The others are compared with a plain =,
	// which can use an index of the table.
	WithNulls []string `json:"with_nulls,omitempty"`
}

// A matchColumn is one column of a matching.
type matchColumn struct {
	stored Column // the table's column
	staged Column // the scratch table's column, with the values to look for
}

// isUpdateOrMatch reports whether the change is an UpdateRows, or a DeleteRows with Match.
func (c *change) isUpdateOrMatch() bool { return c.Use == assignRows || c.Match != nil }

// resolveUpdateOrMatch completes the change, given the key of its table.
func (c *change) resolveUpdateOrMatch(r request, key []string) error {
	c.Key = key
	c.Given = mapSlice(r.set, func(a effects.Assignment) string { return a.Column })
	switch {
	case c.Match == nil || len(c.Match.Columns) > 0:
	case len(key) == 0:
		return connector.Errorf(connector.ErrInvalid, `%q has no primary key, and the connection declares no "key" for it; name the columns to compare in Match`, r.table)
	case slices.ContainsFunc(key, func(name string) bool { return !r.rows.Schema().HasField(name) }):
		return connector.Errorf(connector.ErrInvalid, "the rows must have every column of the key %q, unless Match names other columns", key)
	default:
		c.Match.Columns = key
	}
	return nil
}

// columns finds the matched columns in a table.
func (m *matching) columns(d Dialect, t *Table) ([]matchColumn, error) {
	stored, err := t.pick(m.Columns)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the rows of %s cannot be matched: %v", d.sourceName(t.Name), err)
	}
	matched := make([]matchColumn, len(stored))
	for i, c := range stored {
		if err := c.checkReadable(); err != nil {
			return nil, err
		}
		staged := c
		staged.typedLike = c.Name
		// The column's own type might turn a value into another, such as a UUID in capitals, which would then match.
		if c.Wire == nil || c.MayAlterValues && isScalar(c) {
			if staged, err = d.Column(connector.Column{Name: c.Name, Type: c.Type}, nil); err != nil {
				return nil, err
			}
			staged.Action = Add
		}
		staged.Name = fmt.Sprint("_berth_match_", i)
		matched[i] = matchColumn{stored: c, staged: staged}
	}
	return matched, nil
}

// isScalar reports whether every database can compare, sort and index the values of a column.
func isScalar(c Column) bool {
	return c.Type != connector.JSON && c.Type != connector.Content && c.Type.Kind() != connector.KindArray
}

// indexable returns the staged columns for the index of a scratch table.
func indexable(matched []matchColumn) (key []Column) {
	const maxColumns = 8 // MySQL allows 16, and a few are enough to narrow a search.
	for _, m := range matched {
		if isScalar(m.stored) && len(key) < maxColumns {
			key = append(key, m.staged)
		}
	}
	return key
}

// operands returns the pairs of expressions, on t and on s, that are all equal if the two rows match in the column.
func (m matchColumn) operands(d Dialect) [][2]string {
	stored, staged := m.stored.qualifiedBy("t"), m.staged.qualifiedBy("s")
	texts := [2]string{d.RowSQL.Text(m.stored, stored), d.RowSQL.Text(m.staged, staged)}
	hasOwnType := m.staged.Action == Keep
	switch {
	case !isScalar(m.stored) || m.stored.Exact == "":
		return [][2]string{texts}
	case hasOwnType && m.stored.Type == connector.Float64: // Only their texts tell -0 from 0.
		return [][2]string{{stored, staged}, texts}
	case hasOwnType && m.stored.LooseEquality:
		return [][2]string{{stored, staged}, {m.stored.exact("t"), m.staged.exact("s")}}
	case hasOwnType:
		return [][2]string{{stored, staged}}
	case m.stored.Type == connector.String, m.stored.Type == connector.Bytes, d.JoinsFirst: // MySQL compares numbers of different types exactly, and cannot cast to most types.
		return [][2]string{{m.stored.exact("t"), staged}}
	}
	return [][2]string{{d.Cast(stored, m.stored, m.staged), staged}}
}

// selectedRows returns the SQL condition that the staged row s selects the stored row t.
func (e *boundChange) selectedRows() string {
	if e.Match == nil {
		return cmp.Or(e.where, sqlAnd(nil))
	}
	var terms []string
	for _, m := range e.matched {
		equal := "%s = %s"
		if slices.Contains(e.Match.WithNulls, m.stored.Name) {
			equal = e.dialect.RowSQL.Same
		}
		for _, pair := range m.operands(e.dialect) {
			terms = append(terms, fmt.Sprintf(equal, pair[0], pair[1]))
		}
	}
	return sqlAnd(terms)
}

// checkSelection makes sure that each stored row is selected by at most one staged row, and that an update leaves
// the table's key unique.
func (m rowMatcher) checkSelection() (err error) {
	staged := m.stagedColumns()[len(m.given):]
	switch {
	case m.Use == deleteRows:
		m.scratch.joined, err = m.deriveTable("SELECT s.* "+m.numberedRepeats(m.scratch.name, staged)+" = 1", indexable(m.matched))
		return err
	case m.Match != nil && m.isPreview():
		shown := mapSlice(m.matched, func(c matchColumn) Column { return c.stored })
		const message = "the rows repeat %s in the columns by which they are matched; keep one of them"
		if err := m.refuseValues(message, shown, selection(staged, "s"), m.numberedRepeats(m.scratch.name, staged)+" > 1"); err != nil {
			return err
		}
	}
	if hasAny(m.Given, m.Key) {
		return m.checkNewKeys()
	}
	return nil
}

// numberedRepeats returns FROM and WHERE clauses, which end in a number that the caller has to compare. It is 1 for
// the first row s of a scratch table that has some values in the columns, 2 for the second, and so on.
func (m rowMatcher) numberedRepeats(table string, columns []Column) string {
	digest := m.dialect.RowSQL.digestColumns(columns, "s")
	return fmt.Sprintf("FROM (SELECT s.*, row_number() OVER (PARTITION BY %s) AS _berth_nth FROM %s s) s WHERE _berth_nth", digest, table)
}

// checkNewKeys refuses an update that would give two rows the same key.
func (m rowMatcher) checkNewKeys() error {
	key, err := m.table.pick(m.Key)
	if err != nil {
		return connector.Errorf(connector.ErrInvalid, "%s lacks part of its key: %v", m.dialect.sourceName(m.Name), err)
	}
	set := m.mainSet()
	selected := set.valuesAfter(m.Key)
	for i, name := range m.Key {
		selected[i] += " AS " + Quote(name)
	}
	newKeys, err := m.deriveTable("SELECT "+strings.Join(selected, ", ")+" "+set.from(m.into), key)
	if err != nil {
		return err
	}
	join := rowJoin{key: key}
	collides, repeats := join.sameKey(), m.numberedRepeats(newKeys, key)+" > 1"
	if sameSet(m.Key, m.table.Key) { // The database's own equality decides, even if it ignores case.
		collides, repeats = join.equalKey(), "FROM "+newKeys+" s GROUP BY "+strings.Join(qualified("s", m.Key), ", ")+" HAVING count(*) > 1"
	}
	const message = "the update would give several rows the key %s"
	if err := m.refuseValues(message, key, selection(key, "s"), repeats); err != nil {
		return err
	}
	if err := m.shadows[m.Name].copyRows(existsIn(newKeys, collides)); err != nil {
		return err
	}
	untouched := fmt.Sprintf("FROM %s t, %s s WHERE %s AND NOT %s", m.into, newKeys, collides, existsIn(set.scratch, set.where))
	return m.refuseValues(message, key, selection(key, "s"), untouched)
}

// existsIn returns the SQL condition that some row s of a scratch table meets a condition.
func existsIn(scratch, condition string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s s WHERE %s)", scratch, condition)
}
