package database

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// A rowsDigest is a digest of a set of rows. Commit compares it with the one from Preview to detect that any writer
// has changed them.
type rowsDigest struct {
	Rows int64  `json:"rows"`
	Sum  string `json:"sum,omitempty"` // the sum of the rows' hashes
}

func (m rowMatcher) joined(on string) string {
	return fmt.Sprintf("FROM %s t, %s s WHERE %s", m.into, m.scratch.joined, on)
}

// refusesLookalikes reports whether keys that are equal only under the collation, such as "a" and "A", must be
// refused. The Key of a ReplaceRows may have such keys, unless it is a unique key of the table.
func (m rowMatcher) refusesLookalikes() bool {
	return m.join().hasLooseKey() && m.Use != deleteRows && !m.isPart && (m.Pairing == nil || m.join().isEnforced())
}

// comparesKeys reports whether the keys of the staged rows have to be compared with those of the stored rows.
func (e *boundChange) comparesKeys() bool {
	if e.Use == mergeRows || e.isUpdateOrMatch() {
		return true
	}
	hasKeyedRows := e.Use != "" && len(e.key) > 0
	keepsStoredRows := e.old != nil && !e.Clear
	return hasKeyedRows && keepsStoredRows && e.Pairing == nil
}

// A rowMatcher compares the staged rows, once they are in a scratch table, with the stored rows.
type rowMatcher struct{ *boundChange }

func (e *boundChange) rowMatcher() rowMatcher { return rowMatcher{e} }

// matchRows pairs the staged rows with the stored rows, checks their keys, and returns the digest for Seen.
// locking is appended to the query.
func (m rowMatcher) matchRows(locking string) (seen rowsDigest, err error) {
	if err := m.copySelectedRows(); err != nil {
		return seen, err
	}
	if m.isUpdateOrMatch() {
		if err := m.checkSelection(); err != nil {
			return seen, err
		}
		return m.digestOf(m.mainSet(), locking)
	}
	if m.pairsByContent() {
		err = m.pairByContent()
	} else if m.scratch.isLoaded && m.comparesKeys() {
		err = m.checkKeys()
	}
	if err != nil {
		return seen, err
	}
	// Commit need not look for duplicate keys again, since another row would change the digest.
	if m.isPreview() && (m.Use == mergeRows || m.Use == deleteRows) && !m.isPart && !m.pairsByContent() && !m.join().isEnforced() {
		return m.digestByKey()
	}
	return m.digestOf(m.mainSet(), locking)
}

// rowHash returns the SQL for the hash of the row t.
func (m rowMatcher) rowHash() string {
	if !m.Shadowed {
		return m.dialect.Hash(m.hashedTable())
	}
	known := *m.hashedTable()
	known.Columns = columnsExcept(known.Columns, m.Unknown)
	switch {
	case len(known.Columns) == 0:
		return "0"
	case m.dialect.HashValues != nil:
		return m.dialect.HashValues(&known)
	}
	return m.dialect.Hash(&known)
}

func (m rowMatcher) digestOf(set rowSet, locking string) (seen rowsDigest, _ error) {
	if set.where == "" {
		return seen, nil
	}
	rows, err := Texts(m.ctx, m.session, 2, fmt.Sprintf("SELECT count(*), sum(%s) %s%s", m.rowHash(), set.from(m.into), locking))
	if err != nil {
		return seen, err
	}
	seen.Sum = rows[0][1]
	seen.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	return seen, err
}

// digestByKey returns the digest of the stored rows that have the staged keys. In the same query it refuses a
// key that several stored rows have.
func (m rowMatcher) digestByKey() (seen rowsDigest, _ error) {
	rows, err := Texts(m.ctx, m.session, 3, fmt.Sprintf("SELECT count(*), sum(%s), count(DISTINCT s.%s) %s", m.rowHash(), ordinalColumn, m.affectedRows()))
	if err != nil {
		return seen, err
	}
	if tableRows, stagedRows := rows[0][0], rows[0][2]; tableRows != stagedRows {
		if err := m.refuseIfAny("several rows of the table have the key %s", "s", m.affectedRows()+m.duplicateKeys(ordinalColumn)); err != nil {
			return seen, err
		}
	}
	seen.Sum = rows[0][1]
	seen.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	return seen, err
}

// checkKeys refuses staged rows whose keys would collide with those of the stored rows.
func (m rowMatcher) checkKeys() error {
	if m.Clear { // All stored rows are deleted, so none can collide with a new one.
		return nil
	}
	if m.refusesLookalikes() {
		if err := m.refuseIfAny("the table has the key %s, which the database treats as equal to a key of the new rows, although it differs by case, accent or trailing space",
			"t", m.joined(m.join().equalKey()+" AND NOT "+m.join().sameKey()+m.surviving())); err != nil {
			return err
		}
	}
	if m.Use == insertRows || m.Pairing != nil && m.Pairing.SelectedOnly {
		return m.refuseIfAny("the table already has the key %s; an upsert would update its row", "t", m.joined(m.join().sameKey()+m.surviving()))
	}
	return nil
}

// surviving returns SQL terms that narrow a join to the stored rows that keep their keys after the filter and
// the row edits have been applied.
func (m rowMatcher) surviving() (terms string) {
	if m.where != "" {
		terms = " AND " + m.where + " IS NOT TRUE"
	}
	for _, part := range m.parts {
		if part.Use == deleteRows || hasAny(namesOf(part.join().updatedColumns()), namesOf(m.key)) {
			terms += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s s WHERE %s)", part.scratch.joined, part.join().sameKey())
		}
	}
	return terms
}

// duplicateKeys returns the GROUP BY and HAVING clauses that find the keys of s which occur more than once with the
// same values in the other columns.
func (m rowMatcher) duplicateKeys(others ...string) string {
	columns := append(namesOf(m.key), others...)
	return " GROUP BY " + List(columns, func(name string) string { return "s." + Quote(name) }) + " HAVING count(*) > 1"
}

// A keyError is an error about the keys of the staged rows, such as a duplicate.
type keyError struct{ error }

func (e keyError) Unwrap() error { return e.error }

// refuseIfAny returns a keyError if the query with the given FROM clause has a row. The message has a %s for that
// row's key.
func (m rowMatcher) refuseIfAny(message, alias, from string) error {
	return m.refuseValues(message, m.key, selection(m.key, alias), from)
}

// refuseValues is refuseIfAny for any columns. selected is the select list that gives their values.
func (m rowMatcher) refuseValues(message string, columns []Column, selected, from string) error {
	return eachBatch(m.ctx, m.session, "SELECT "+selected+" "+from+" LIMIT 1", schemaOf(columns), func(batch arrow.RecordBatch) error {
		return keyError{connector.Errorf(connector.ErrInvalid, message, plans.FormatRow(batch, 0))}
	})
}
