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

// touched returns the FROM and WHERE of the rows that are deleted or updated, or "" if none can be.
func (e *edit) touched() string {
	switch {
	case e.old == nil:
	case e.Clear:
		return "FROM " + e.into + " t"
	case e.where != "":
		return "FROM " + e.into + " t WHERE " + e.where
	case e.Use == merge || e.Use == remove:
		return e.joined(e.sameKey())
	}
	return ""
}

func (e *edit) joined(on string) string {
	return fmt.Sprintf("FROM %s t, %s s WHERE %s", e.into, ScratchTable, on)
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

// meetsKeys tells whether the staged keys have to be held against the table's.
func (e *edit) meetsKeys() bool { return e.Use != "" && len(e.key) > 0 && e.old != nil && !e.Clear }

// survey checks the keys in the scratch table, if there is one, and tallies the touched rows.
func (e *edit) survey(locking string) (seen tally, err error) {
	if e.loaded && e.meetsKeys() {
		if err := e.checkKeys(); err != nil {
			return seen, err
		}
	}
	if e.touched() == "" {
		return seen, nil
	}
	rows, err := Texts(e.ctx, e.s, 2, fmt.Sprintf("SELECT count(*), sum(%s) %s%s", e.d.Hash(e.hashedTable()), e.touched(), locking))
	if err != nil {
		return seen, err
	}
	seen.Sum = rows[0][1]
	seen.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	return seen, err
}

func (e *edit) checkKeys() error {
	if e.isLoose() && e.Use != remove {
		if err := e.refuse("the table has the key %s, which the database takes for one of the rows' though it differs by case, accent or trailing space",
			"t", e.joined(e.equalKey()+" AND NOT "+e.sameKey()+e.surviving())); err != nil {
			return err
		}
	}
	if e.Use == insert {
		return e.refuse("the table already has the key %s; an upsert would update its row", "t", e.joined(e.sameKey()+e.surviving()))
	} else if e.isEnforced() {
		return nil
	}
	return e.refuse("several rows of the table have the key %s", "s", e.joined(e.sameKey())+e.repeats())
}

// surviving narrows a join to the rows that the filter does not delete first.
func (e *edit) surviving() string {
	if e.where == "" {
		return ""
	}
	return " AND " + e.where + " IS NOT TRUE"
}

func (e *edit) repeats() string {
	return " GROUP BY " + List(e.key, func(c Column) string { return c.in("s") }) + " HAVING count(*) > 1"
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
