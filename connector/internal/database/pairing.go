package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A pairing is the rule that decides which stored row each new row of a ReplaceRows updates.
type pairing struct {
	// Key pairs rows by a join. Enforced says that the table has it as a unique key.
	Key      []string `json:"key,omitempty"`
	Enforced bool     `json:"enforced,omitempty"`

	// Match, in place of Key, pairs rows by their content. NullableKey is a unique key that
	// takes precedence in the rows where none of its columns is NULL.
	Match       []string `json:"match,omitempty"`
	NullableKey []string `json:"nullable_key,omitempty"`

	// SelectedOnly leaves out the rows of the table that the change does not select.
	SelectedOnly bool `json:"selected_only,omitempty"`

	// Reinsert says that paired rows are deleted and loaded again, since nothing can tell that from an update.
	Reinsert bool `json:"reinsert,omitempty"`

	// WasEmpty says that the table had no row to pair, so that the new rows are simply loaded.
	WasEmpty bool `json:"was_empty,omitempty"`
}

// pairingOf returns nil if the effect pairs no rows.
func pairingOf(e effects.ReplaceRows) *pairing {
	switch {
	case e.Rows == nil:
	case len(e.Key) > 0:
		return &pairing{Key: slices.Clone(e.Key)}
	case len(e.Match) > 0 && (e.All || e.Where != nil):
		return &pairing{Match: slices.Clone(e.Match), SelectedOnly: true}
	}
	return nil
}

// leaveKeyToTable clears the change's key if the new rows need not have it. That is so if the table generates
// the key, as with a serial column, or if rows are paired by other columns.
func (c *change) leaveKeyToTable(old *Table) {
	if c.Use != insertRows || hasAll(c.Given, c.Key) {
		return
	}
	lacked := columnsExcept(columnsNamed(old.Columns, c.Key), c.Given)
	if c.Pairing != nil || len(lacked) > 0 && !slices.ContainsFunc(lacked, func(c Column) bool { return !c.Default }) {
		c.Key = nil
	}
}

// resolvePairing decides whether rows are updated in place, and by what they are paired. They are
// deleted and loaded in bulk if there is none to pair, or if nothing could tell the difference.
func (c *change) resolvePairing(ctx context.Context, s Session, old *Table) error {
	p := c.Pairing
	if p == nil {
		return nil
	}
	defer func() {
		if c.Use != mergeRows && p.SelectedOnly { // Key stays, so that a repeated one is refused.
			c.Pairing = nil
		}
	}()
	if c.Define != nil {
		return nil
	}
	r, err := relationsOf(ctx, s, old)
	if err != nil {
		return err
	}
	if p.SelectedOnly {
		p.preferUniqueKey(c, old, r.Unique)
	}
	p.Enforced = slices.ContainsFunc(r.Unique, func(unique []string) bool { return sameSet(unique, p.Key) })
	isObservable := r.HasTriggers || r.HiddenReferences || len(r.incoming)+len(r.Inheritors) > 0 || !hasAll(c.Given, namesOf(old.Columns))
	if c.discardsAny(slices.Concat(p.Key, p.Match)) {
		return nil
	}
	if !isObservable && (c.Clear || p.SelectedOnly) {
		c.AssumesNoTriggers = true
		return nil
	}
	p.Reinsert = !isObservable && len(r.Unique) == 0 && s.RowSQL().UpdatesSlowly
	c.AssumesNoTriggers = p.Reinsert
	found, err := Text(ctx, s, "SELECT 1 FROM "+s.Dialect().Table(old.Name)+" LIMIT 1")
	if p.WasEmpty = found == ""; !p.WasEmpty {
		c.Use = mergeRows
	}
	return err
}

// recheckTriggers fails if a trigger that is newer than the plan would see paired rows being deleted.
func (cm committer) recheckTriggers() error {
	if !cm.AssumesNoTriggers || cm.Seen.Rows == 0 {
		return nil
	}
	if err := cm.loadRelations(); err != nil {
		return err
	}
	if cm.relations.HasTriggers {
		return connector.Errorf(connector.ErrConflict, "%q has gained a trigger since the preview, so its rows have to be updated in place; preview it again", cm.dialect.sourceName(cm.Name))
	}
	return nil
}

// preferUniqueKey pairs rows by the first unique key that they have.
func (p *pairing) preferUniqueKey(c *change, old *Table, unique [][]string) {
	for _, key := range slices.Concat([][]string{c.Key, old.Key}, unique) {
		if len(key) == 0 || !hasAll(c.Given, key) || c.discardsAny(key) {
			continue
		}
		isNullable := slices.ContainsFunc(columnsNamed(old.Columns, key), func(c Column) bool { return !c.NotNull })
		if !isNullable || slices.Equal(key, c.Key) {
			p.Key, p.Match, p.NullableKey = key, nil, nil
			return
		} else if p.NullableKey == nil {
			p.NullableKey = key
		}
	}
}

// discardsAny reports whether one of some columns takes a type under which its values cannot be compared.
func (c *change) discardsAny(names []string) bool {
	return slices.ContainsFunc(c.Alter, func(step columnStep) bool { return step.Action == Discard && slices.Contains(names, step.Name) })
}

// joinKey returns the columns by which the staged rows meet those of the table.
func (c *change) joinKey() []string {
	if c.Pairing != nil {
		return c.Pairing.Key
	}
	return c.Key
}

func (c *change) pairsByContent() bool { return c.Pairing != nil && len(c.Pairing.Match) > 0 }

func (c *change) reinserts() bool { return c.Pairing != nil && c.Pairing.Reinsert }

// replacedRows returns the SQL condition for the rows that the change replaces, or "" if it replaces none.
func (e *boundChange) replacedRows() string {
	if e.Clear || e.Pairing != nil && e.Pairing.WasEmpty {
		return sqlAnd(nil)
	}
	return e.where
}

// paired returns the SQL condition that the staged row s updates the stored row t.
func (e *boundChange) paired() string {
	switch {
	case e.pairsByContent():
		var terms []string
		for i, id := range e.rowID() {
			terms = append(terms, id+" = "+idColumn(i).qualifiedBy("s"))
		}
		return sqlAnd(terms)
	case e.Pairing != nil && e.Pairing.SelectedOnly:
		return e.sameKey() + " AND " + e.replacedRows()
	}
	return e.sameKey()
}

// updatedColumns returns the columns that the UPDATE of a paired row sets. The pairing implies that the other
// columns are equal already.
func (e *boundChange) updatedColumns() []Column {
	if e.pairsByContent() && e.Pairing.NullableKey == nil {
		return columnsExcept(e.given, e.Pairing.Match)
	} else if e.pairsByContent() {
		return columnsExcept(e.given, slices.DeleteFunc(slices.Clone(e.Pairing.NullableKey), func(name string) bool {
			return len(e.Pairing.NullableKey) > 1 && !slices.Contains(e.Pairing.Match, name)
		}))
	}
	return columnsExcept(e.given, namesOf(e.key))
}

func idColumn(i int) Column { return Column{Name: fmt.Sprint("_berth_id_", i)} }

// pairedFlag is a column of the table that pairByContent makes: 1 if the row is paired, and otherwise 0.
const pairedFlag = "_berth_paired"

// rowID returns expressions that identify the row t. If the table has no usable key and no system columns, that
// is a digest of the whole row, which identical rows share.
func (e *boundChange) rowID() []string {
	if ids := e.uniqueRowID(); len(ids) > 0 {
		return ids
	}
	return []string{e.digest(e.table.Columns, "t")}
}

func (e *boundChange) uniqueRowID() []string {
	if len(e.old.Key) > 0 && !hasAny(e.Given, e.old.Key) {
		return mapSlice(columnsNamed(e.table.Columns, e.old.Key), func(c Column) string { return c.qualifiedBy("t") })
	}
	system := e.session.RowSQL().RowID
	if hasAny(mapSlice(namesOf(e.old.Columns), strings.ToLower), system) {
		return nil
	}
	return mapSlice(system, func(name string) string { return "t." + name })
}

// digest hashes an optional prefix, and then the values of some columns.
func (e *boundChange) digest(columns []Column, alias string, prefix ...string) string {
	sql := e.session.RowSQL()
	values := mapSlice(columns, func(c Column) string { return sql.Text(c, c.qualifiedBy(alias)) })
	return sql.Digest(append(mapSlice(prefix, QuoteText), values...))
}

// contentOf returns the SQL for the digest that a stored row and a new row must share to be paired.
func (m rowMatcher) contentOf(alias string) string {
	match, key := columnsNamed(m.given, m.Pairing.Match), columnsNamed(m.given, m.Pairing.NullableKey)
	if len(key) == 0 {
		return m.digest(match, alias)
	}
	// The prefixes keep the key of one row from equaling the content of another.
	hasKey := sqlAnd(mapSlice(key, func(c Column) string { return "NOT " + c.isNull(alias) }))
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", hasKey, m.digest(key, alias, "key"), m.digest(match, alias, "content"))
}

// pairByContent copies the staged rows into a scratch table in which each has the ID of the row
// that it updates, if any. The nth new row with some content is paired with the nth old one.
// Old rows come in the order of how many values they hold in the columns that the new rows lack.
func (m rowMatcher) pairByContent() error {
	var ids []Column
	var oldColumns []string
	for i, id := range m.rowID() {
		ids = append(ids, idColumn(i))
		oldColumns = append(oldColumns, id+" AS "+Quote(ids[i].Name))
	}
	blanks := mapSlice(columnsExcept(m.table.Columns, m.Given), func(c Column) string { return "CASE WHEN " + c.isNull("t") + " THEN 1 ELSE 0 END" })
	oldRows := fmt.Sprintf(`SELECT t.*, row_number() OVER (PARTITION BY _berth_content ORDER BY _berth_blanks, %s) AS _berth_nth
		FROM (SELECT %s, %s AS _berth_content, %s AS _berth_blanks FROM %s t WHERE %s) t`,
		Names(ids), strings.Join(oldColumns, ", "), m.contentOf("t"), strings.Join(append(blanks, "0"), " + "), m.into, m.replacedRows())
	newRows := fmt.Sprintf(`SELECT s.*, row_number() OVER (PARTITION BY _berth_content ORDER BY %s) AS _berth_nth
		FROM (SELECT s.*, %s AS _berth_content FROM %s s) s`, ordinalColumn, m.contentOf("s"), m.givenTable)
	const sameContent = "o._berth_content = s._berth_content AND o._berth_nth = s._berth_nth"
	query := fmt.Sprintf("SELECT s.*, %s, CASE WHEN o._berth_nth IS NULL THEN 0 ELSE 1 END AS %s FROM (%s) s LEFT JOIN (%s) o ON %s",
		List(ids, func(c Column) string { return c.qualifiedBy("o") }), pairedFlag, newRows, oldRows, sameContent)
	if len(m.uniqueRowID()) == 0 {
		// No statement can tell identical rows apart. They are paired only if all of them
		// are, and with identical new rows. One of those carries the ID, so that a join finds each once.
		const intact = "_berth_partners = _berth_copies AND _berth_least = _berth_most"
		query = fmt.Sprintf(`SELECT %[1]s, %[2]s, CASE WHEN %[3]s AND %[2]s = _berth_first THEN _berth_id END AS %[4]s, CASE WHEN %[3]s THEN 1 ELSE 0 END AS %[5]s
			FROM (SELECT s.*, o.%[4]s AS _berth_id, o._berth_copies, count(*) OVER w AS _berth_partners, min(%[2]s) OVER w AS _berth_first,
					min(_berth_whole) OVER w AS _berth_least, max(_berth_whole) OVER w AS _berth_most
				FROM (SELECT s.*, %[6]s AS _berth_whole FROM (%[7]s) s) s
				LEFT JOIN (SELECT o.*, count(*) OVER (PARTITION BY %[4]s) AS _berth_copies FROM (%[8]s) o) o ON %[9]s
				WINDOW w AS (PARTITION BY o.%[4]s)) s`,
			Names(m.given), ordinalColumn, intact, Quote(ids[0].Name), pairedFlag, m.digest(m.given, "s"), newRows, oldRows, sameContent)
	}
	name, err := m.scratchLoader().deriveTable(query, ids)
	m.scratchTable = name
	return err
}

// deriveTable stores the result of a query in a new scratch table, and returns its name.
func (l scratchLoader) deriveTable(query string, key []Column) (string, error) {
	l.derived++
	name := fmt.Sprint("_berth_derived_", l.derived)
	return name, l.session.Scratch(l.ctx, Scratch{Name: name, Like: query, Key: key}, nil)
}
