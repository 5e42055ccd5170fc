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

	// SelectedOnly says that only the stored rows which the change's filter selects can be paired.
	SelectedOnly bool `json:"selected_only,omitempty"`

	// Reinsert says that paired rows are deleted and loaded again. That is allowed only if nothing, such as a
	// trigger or a foreign key, could observe the difference from an update.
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
		if c.Use != mergeRows && p.SelectedOnly { // The change keeps its Key, so that duplicate keys are refused.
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
	p.Reinsert = !isObservable && len(r.Unique) == 0 && s.Dialect().RowSQL.UpdatesSlowly
	c.AssumesNoTriggers = p.Reinsert
	if s.Dialect().standIns[old.Name] != "" { // A shadow that is empty says nothing about the rows that it has not copied.
		c.Use = mergeRows
		return nil
	}
	found, err := Text(ctx, s, "SELECT 1 FROM "+s.Dialect().Table(old.Name)+" LIMIT 1")
	p.WasEmpty = found == ""
	if !p.WasEmpty {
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

// preferUniqueKey makes the pairing use the first unique key whose columns the new rows have.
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

// discardsAny reports whether the change discards the values of any of the named columns. Rows cannot be paired by
// such a column.
func (c *change) discardsAny(names []string) bool {
	return slices.ContainsFunc(c.Alter, func(step columnStep) bool { return step.Action == Discard && slices.Contains(names, step.Name) })
}

// joinKey returns the columns by which the staged rows are joined with the stored rows.
func (c *change) joinKey() []string {
	if c.Pairing != nil {
		return c.Pairing.Key
	} else if c.isUpdateOrMatch() {
		return nil
	}
	return c.Key
}

func (c *change) pairsByContent() bool { return c.Pairing.isByContent() }

// isByContent reports whether rows are paired by their content. p may be nil.
func (p *pairing) isByContent() bool { return p != nil && len(p.Match) > 0 }

func (c *change) reinserts() bool { return c.Pairing != nil && c.Pairing.Reinsert }

func idColumn(i int) Column { return Column{Name: fmt.Sprint("_berth_id_", i)} }

// pairedFlag is a column of the table that pairByContent makes: 1 if the row is paired, and otherwise 0.
const pairedFlag = "_berth_paired"

// pairByContent copies the staged rows into a scratch table, and adds to each the ID of the stored row that it
// updates, if any. Among rows with the same content, the nth new row is paired with the nth stored row. Stored rows
// come first if they have more values in the columns that the new rows lack.
func (m rowMatcher) pairByContent() error {
	var ids []Column
	var oldColumns []string
	for i, id := range m.join().rowID() {
		ids = append(ids, idColumn(i))
		oldColumns = append(oldColumns, id+" AS "+Quote(ids[i].Name))
	}
	blanks := mapSlice(columnsExcept(m.table.Columns, m.Given), func(c Column) string { return "CASE WHEN " + c.isNull("t") + " THEN 1 ELSE 0 END" })
	oldRows := fmt.Sprintf(`SELECT t.*, row_number() OVER (PARTITION BY _berth_content ORDER BY _berth_blanks, %s) AS _berth_nth
		FROM (SELECT %s, %s AS _berth_content, %s AS _berth_blanks FROM %s t WHERE %s) t`,
		Names(ids), strings.Join(oldColumns, ", "), m.join().contentOf("t"), strings.Join(append(blanks, "0"), " + "), m.into, m.replacedRows())
	newRows := fmt.Sprintf(`SELECT s.*, row_number() OVER (PARTITION BY _berth_content ORDER BY %s) AS _berth_nth
		FROM (SELECT s.*, %s AS _berth_content FROM %s s) s`, ordinalColumn, m.join().contentOf("s"), m.scratch.name)
	const sameContent = "o._berth_content = s._berth_content AND o._berth_nth = s._berth_nth"
	query := fmt.Sprintf("SELECT s.*, %s, CASE WHEN o._berth_nth IS NULL THEN 0 ELSE 1 END AS %s FROM (%s) s LEFT JOIN (%s) o ON %s",
		List(ids, func(c Column) string { return c.qualifiedBy("o") }), pairedFlag, newRows, oldRows, sameContent)
	if len(m.join().uniqueRowID()) == 0 {
		// No statement can tell identical stored rows apart. So they are paired only if every one of them has a
		// partner, and all those partners are identical. Only the first partner gets the ID, so that a join finds
		// each stored row once.
		const intact = "_berth_partners = _berth_copies AND _berth_least = _berth_most"
		query = fmt.Sprintf(`SELECT %[1]s, %[2]s, CASE WHEN %[3]s AND %[2]s = _berth_first THEN _berth_id END AS %[4]s, CASE WHEN %[3]s THEN 1 ELSE 0 END AS %[5]s
			FROM (SELECT s.*, o.%[4]s AS _berth_id, o._berth_copies, count(*) OVER w AS _berth_partners, min(%[2]s) OVER w AS _berth_first,
					min(_berth_whole) OVER w AS _berth_least, max(_berth_whole) OVER w AS _berth_most
				FROM (SELECT s.*, %[6]s AS _berth_whole FROM (%[7]s) s) s
				LEFT JOIN (SELECT o.*, count(*) OVER (PARTITION BY %[4]s) AS _berth_copies FROM (%[8]s) o) o ON %[9]s
				WINDOW w AS (PARTITION BY o.%[4]s)) s`,
			Names(m.given), ordinalColumn, intact, Quote(ids[0].Name), pairedFlag, m.dialect.RowSQL.digestColumns(m.given, "s"), newRows, oldRows, sameContent)
	}
	name, err := m.deriveTable(query, ids)
	m.scratch.joined = name
	return err
}
