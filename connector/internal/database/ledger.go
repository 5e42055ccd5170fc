package database

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
)

// Ledger is the table, one in each schema that was written to, that has a row for
// each item applied there. The items of a table are numbered from 1.
const Ledger = "_berth_commits"

var ledgerColumns = connector.Columns{
	{Name: "table_name", Type: connector.String}, {Name: "number", Type: connector.Int64},
	{Name: "item", Type: connector.String}, {Name: "committed_at", Type: connector.Timestamp},
}

func ledgerOf(n Name) Name { return Name{n.Schema, Ledger} }

// A state is a table as a session sees it.
type state struct {
	name    Name
	table   *Table     // nil if there is none
	number  int64      // of its last item
	last    [][]string // its last entry in the ledger, if any
	version string
}

func stateOf(ctx context.Context, s Session, name Name) (st state, err error) {
	st.name = name
	if st.table, err = s.Describe(ctx, name); err != nil {
		return st, err
	}
	if st.table != nil {
		st.name = st.table.Name
	}
	st.last, err = entries(ctx, s, st.name, `ORDER BY "number" DESC LIMIT 1`)
	if len(st.last) > 0 {
		st.number, err = strconv.ParseInt(st.last[0][0], 10, 64)
	}
	st.version = st.versionOf(st.table)
	return st, err
}

// versionOf returns the version that the state would have with the table t, which may be nil.
func (st state) versionOf(t *Table) string {
	digest := sha256.New()
	if t != nil {
		fmt.Fprintf(digest, "%q %q %q", t.Identity, each(t.Columns, Declare), t.Key)
	}
	fmt.Fprintf(digest, "%q", st.last)
	return fmt.Sprintf("%d-%x", st.number, digest.Sum(nil)[:8])
}

// entries returns the number and the item of some of a table's rows in the ledger.
func entries(ctx context.Context, s Session, name Name, rest string) ([][]string, error) {
	if found, err := s.Has(ctx, ledgerOf(name)); !found {
		return nil, err
	}
	rows, err := Texts(ctx, s, 2, `SELECT "number", "item"`+from(s, Ledger, name)+" "+rest)
	if errors.Is(err, connector.ErrChanged) { // The ledger is younger than the snapshot.
		return nil, nil
	}
	return rows, err
}

// from selects the rows that one of our own tables has about another.
func from(s Session, ours string, name Name) string {
	return " FROM " + s.Dialect().Table(Name{name.Schema, ours}) + ` WHERE "table_name" = ` + QuoteText(name.Table)
}

// IsRecorded tells whether a session sees an item in the ledger.
func IsRecorded(ctx context.Context, s Session, name Name, item string) (bool, error) {
	rows, err := entries(ctx, s, name, `AND "item" = `+QuoteText(item)+" LIMIT 1")
	return len(rows) > 0, err
}

// Retract takes an item and its checkpoint back, where it turned out not to take effect.
func Retract(ctx context.Context, s Session, name Name, item string) error {
	for _, ours := range []string{Checkpoints, Ledger} {
		found, err := s.Has(ctx, Name{name.Schema, ours})
		if found {
			err = s.Exec(ctx, "DELETE"+from(s, ours, name)+` AND "item" = `+QuoteText(item))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func makeLedger(ctx context.Context, s Session, name Name) error {
	return makeOurs(ctx, s, ledgerOf(name), ledgerColumns, ledgerColumns[:2].Names())
}

// makeOurs comes before the transaction, which in MySQL it would end.
func makeOurs(ctx context.Context, s Session, name Name, columns connector.Columns, key []string) error {
	d := s.Dialect()
	if found, err := s.Has(ctx, name); found || err != nil {
		return err
	}
	t, err := define(s, name, columns, key)
	if err != nil {
		return err
	}
	if i := slices.Index(columns.Names(), "brand"); i >= 0 {
		t.Columns[i].Native = cmp.Or(d.BrandType, t.Columns[i].Native)
	}
	if d.MakesSchemas {
		err = s.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+d.SchemaOf(name))
	}
	if err = errors.Join(err, s.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+d.Definition(t))); err != nil {
		if found, _ := s.Has(ctx, name); !found { // Otherwise another writer has just made it.
			return fmt.Errorf("making the table %s, which records what is applied: %w", d.spell(name), err)
		}
	}
	return nil
}

func record(ctx context.Context, s Session, name Name, number int64, item string) error {
	err := s.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s, %d, %s, CURRENT_TIMESTAMP)",
		s.Dialect().Table(ledgerOf(name)), List(ledgerColumns.Names(), Quote), QuoteText(name.Table), number, QuoteText(item)))
	if isDuplicate(err) {
		return connector.Errorf(connector.ErrConflict, "another writer has applied an item to %q since the preview", s.Dialect().spell(name))
	}
	return err
}

// The ledger keeps so many of a table's items, and all of so many days.
const keptItems, keptDays = 1000, 30

// prune follows each hundredth item of a table, outside its transaction, since a writer
// need not have the right to delete. It spares the item that has made the table.
func prune(ctx context.Context, s Session, t *Table, number int64) {
	if number > keptItems && number%100 == 0 {
		_ = s.Exec(ctx, fmt.Sprintf(`DELETE%s AND "number" <= %d AND "committed_at" < CURRENT_TIMESTAMP - INTERVAL '%d' DAY AND "item" <> %s`,
			from(s, Ledger, t.Name), number-keptItems, keptDays, QuoteText(t.Identity)))
	}
}
