package database

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// A tally stands for the rows that a change deletes or updates, whoever wrote them.
type tally struct {
	Rows int64  `json:"rows"`
	Sum  string `json:"sum,omitempty"` // of their hashes
}

// touched returns the FROM and WHERE of the rows that Seen tallies, or "" if there can be none.
func (e *edit) touched() string {
	if set := e.mainSet(); set.where != "" {
		return set.from(e.into)
	}
	return ""
}

func (e *edit) joined(on string) string {
	return fmt.Sprintf("FROM %s t, %s s WHERE %s", e.into, e.scratchTable, on)
}

// equalKey holds where the database takes the keys of t and s for equal, and sameKey where they are.
func (e *edit) equalKey() string {
	return all(each(e.key, func(c Column) string { return c.in("t") + " = " + c.in("s") }))
}

func (e *edit) sameKey() string {
	terms := []string{e.equalKey()}
	for _, c := range e.key {
		if c.Loose {
			terms = append(terms, c.exact("t")+" = "+c.exact("s"))
		}
	}
	return all(terms)
}

func (e *edit) isLoose() bool {
	return slices.ContainsFunc(e.key, func(c Column) bool { return c.Loose })
}

// refusesLookalikes tells whether keys must differ in the eyes of the database too. The Key of a
// ReplaceRows need not, unless it is a unique key of the table.
func (e *edit) refusesLookalikes() bool {
	return e.isLoose() && e.Use != remove && !e.isPart && (e.Pairing == nil || e.isEnforced())
}

// meetsKeys tells whether the staged rows have to be held against the table's.
func (e *edit) meetsKeys() bool {
	return e.Use == merge || e.Use != "" && len(e.key) > 0 && e.old != nil && !e.Clear && e.Pairing == nil
}

// survey pairs the rows of the scratch table, if there is one, with those of the table, and
// checks their keys. It returns the tally for Seen.
func (e *edit) survey(locking string) (seen tally, err error) {
	if e.pairsByContent() {
		err = e.pairByContent()
	} else if e.loaded && e.meetsKeys() {
		err = e.checkKeys()
	}
	if err != nil {
		return seen, err
	}
	// Commit need not look for repeated keys again, since another row would change the tally.
	if e.isPreview() && (e.Use == merge || e.Use == remove) && !e.isPart && !e.pairsByContent() && !e.isEnforced() {
		return e.tallyByKey()
	}
	return e.tallyOf(e.mainSet(), locking)
}

func (e *edit) tallyOf(set rowSet, locking string) (seen tally, _ error) {
	if set.where == "" {
		return seen, nil
	}
	rows, err := Texts(e.ctx, e.s, 2, fmt.Sprintf("SELECT count(*), sum(%s) %s%s", e.d.Hash(e.hashedTable()), set.from(e.into), locking))
	if err != nil {
		return seen, err
	}
	seen.Sum = rows[0][1]
	seen.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	return seen, err
}

// tallyByKey tallies the rows that have the staged keys. In the same pass, it refuses a key that several of them have.
func (e *edit) tallyByKey() (seen tally, _ error) {
	rows, err := Texts(e.ctx, e.s, 3, fmt.Sprintf("SELECT count(*), sum(%s), count(DISTINCT s.%s) %s", e.d.Hash(e.hashedTable()), ordinalColumn, e.touched()))
	if err != nil {
		return seen, err
	}
	if tableRows, stagedRows := rows[0][0], rows[0][2]; tableRows != stagedRows {
		if err := e.refuse("several rows of the table have the key %s", "s", e.touched()+e.repeats(ordinalColumn)); err != nil {
			return seen, err
		}
	}
	seen.Sum = rows[0][1]
	seen.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	return seen, err
}

// count takes the FROM and WHERE of a query.
func (e *edit) count(from string) (int64, error) {
	text, err := Text(e.ctx, e.s, "SELECT count(*) "+from)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

func (e *edit) checkKeys() error {
	if e.Clear { // No row stays to be in the way.
		return nil
	}
	if e.refusesLookalikes() {
		if err := e.refuse("the table has the key %s, which the database takes for one of the rows' though it differs by case, accent or trailing space",
			"t", e.joined(e.equalKey()+" AND NOT "+e.sameKey()+e.surviving())); err != nil {
			return err
		}
	}
	if e.Use == insert || e.Pairing != nil && e.Pairing.SelectedOnly {
		return e.refuse("the table already has the key %s; an upsert would update its row", "t", e.joined(e.sameKey()+e.surviving()))
	}
	return nil
}

// surviving narrows a join to the rows that still have their keys after the filter and the edits.
func (e *edit) surviving() (terms string) {
	if e.where != "" {
		terms = " AND " + e.where + " IS NOT TRUE"
	}
	for _, part := range e.parts {
		if part.Use == remove || hasAny(namesOf(part.updatedColumns()), namesOf(e.key)) {
			terms += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s s WHERE %s)", part.scratchTable, part.sameKey())
		}
	}
	return terms
}

// repeats finds the keys of s that a query has several times, with the same values in some other columns.
func (e *edit) repeats(others ...string) string {
	columns := append(namesOf(e.key), others...)
	return " GROUP BY " + List(columns, func(name string) string { return "s." + Quote(name) }) + " HAVING count(*) > 1"
}

// A keyError refuses the keys of some rows.
type keyError struct{ error }

func (e keyError) Unwrap() error { return e.error }

// refuse fails if a query has a row, whose key goes into the message.
func (e *edit) refuse(message, alias, from string) error {
	return eachBatch(e.ctx, e.s, "SELECT "+selection(e.key, alias)+" "+from+" LIMIT 1", schemaOf(e.key), func(batch arrow.RecordBatch) error {
		return keyError{connector.Errorf(connector.ErrInvalid, message, plans.SpellRow(batch, 0))}
	})
}
