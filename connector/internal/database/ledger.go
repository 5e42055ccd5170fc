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

// Ledger is the name of the table that records each applied item. Every schema that Berth has written to has
// one. The items of each table are numbered from 1. An item's row is inserted in the item's own transaction, so
// it is there if and only if the item was applied.
const Ledger = "_berth_commits"

var ledgerColumns = connector.Columns{
	{Name: "table_name", Type: connector.String}, {Name: "number", Type: connector.Int64},
	{Name: "item", Type: connector.String}, {Name: "committed_at", Type: connector.Timestamp},
}

func ledgerOf(n Name) Name { return Name{n.Schema, Ledger} }

// A tableState is the definition and the version of a table, as one session sees them.
type tableState struct {
	name    Name
	table   *Table     // nil if the table does not exist
	number  int64      // the number of its last item in the ledger
	last    [][]string // its last row in the ledger, if any
	version string
}

func readTableState(ctx context.Context, s Session, name Name) (st tableState, err error) {
	st.name = name
	if st.table, err = s.Catalog().Describe(ctx, name); err != nil {
		return st, err
	}
	if st.table != nil {
		st.name = st.table.Name
	}
	st.last, err = ledgerEntries(ctx, s, st.name, `ORDER BY "number" DESC LIMIT 1`)
	if len(st.last) > 0 {
		st.number, err = strconv.ParseInt(st.last[0][0], 10, 64)
	}
	st.version = st.versionOf(st.table)
	return st, err
}

// versionOf returns the version that the state would have with the table t, which may be nil.
func (st tableState) versionOf(t *Table) string {
	digest := sha256.New()
	if t != nil {
		fmt.Fprintf(digest, "%q %q %q", t.Identity, mapSlice(t.Columns, Declare), t.Key)
	}
	fmt.Fprintf(digest, "%q", st.last)
	return fmt.Sprintf("%d-%x", st.number, digest.Sum(nil)[:8])
}

// ledgerEntries returns the number and the item of a table's rows in the ledger. rest is SQL that follows the WHERE
// clause.
func ledgerEntries(ctx context.Context, s Session, name Name, rest string) ([][]string, error) {
	if found, err := s.Catalog().Has(ctx, ledgerOf(name)); !found {
		return nil, err
	}
	rows, err := Texts(ctx, s, 2, `SELECT "number", "item"`+internalRowsOf(s, Ledger, name)+" "+rest)
	if errors.Is(err, connector.ErrChanged) { // The ledger was created after the snapshot was taken.
		return nil, nil
	}
	return rows, err
}

// internalRowsOf returns the FROM and WHERE clauses for the rows that the ledger, or the checkpoints table, has about a
// table.
func internalRowsOf(s Session, ours string, name Name) string {
	return " FROM " + s.Dialect().Table(Name{name.Schema, ours}) + ` WHERE "table_name" = ` + QuoteText(name.Table)
}

// IsRecorded reports whether the session sees an item in the ledger.
func IsRecorded(ctx context.Context, s Session, name Name, item string) (bool, error) {
	rows, err := ledgerEntries(ctx, s, name, `AND "item" = `+QuoteText(item)+" LIMIT 1")
	return len(rows) > 0, err
}

// Retract deletes the ledger row and the checkpoint of an item that turned out not to take effect.
func Retract(ctx context.Context, s Session, name Name, item string) error {
	for _, ours := range []string{Checkpoints, Ledger} {
		found, err := s.Catalog().Has(ctx, Name{name.Schema, ours})
		if found {
			err = s.Exec(ctx, "DELETE"+internalRowsOf(s, ours, name)+` AND "item" = `+QuoteText(item))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func createLedger(ctx context.Context, s Session, name Name) error {
	return createInternalTable(ctx, s, ledgerOf(name), ledgerColumns, ledgerColumns[:2].Names())
}

// createInternalTable creates the ledger or the checkpoints table if it does not exist. It must run before the transaction
// begins, because CREATE TABLE commits in MySQL.
func createInternalTable(ctx context.Context, s Session, name Name, columns connector.Columns, key []string) error {
	d := s.Dialect()
	if found, err := s.Catalog().Has(ctx, name); found || err != nil {
		return err
	}
	t, err := define(s, name, columns, key)
	if err != nil {
		return err
	}
	if i := slices.Index(columns.Names(), "brand"); i >= 0 {
		t.Columns[i].Native = cmp.Or(d.TableIDType, t.Columns[i].Native)
	}
	if d.MakesSchemas {
		err = s.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+d.SchemaOf(name))
	}
	if err = errors.Join(err, s.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+d.Definition(t))); err != nil {
		if found, _ := s.Catalog().Has(ctx, name); !found { // Otherwise another writer has just made it.
			return fmt.Errorf("creating the table %s, in which Berth records what it has applied: %w", d.sourceName(name), err)
		}
	}
	return nil
}

func recordInLedger(ctx context.Context, s Session, name Name, number int64, item string) error {
	err := s.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s, %d, %s, CURRENT_TIMESTAMP)",
		s.Dialect().Table(ledgerOf(name)), List(ledgerColumns.Names(), Quote), QuoteText(name.Table), number, QuoteText(item)))
	if isDuplicate(err) {
		return connector.Errorf(connector.ErrConflict, "another writer has applied an item to %q since the preview", s.Dialect().sourceName(name))
	}
	return err
}

// The ledger keeps at least a table's last keptItems items, and all items of the last keptDays days.
const keptItems, keptDays = 1000, 30

// pruneLedger deletes old ledger rows after every hundredth item of a table. It runs outside the item's transaction
// and ignores errors, since a writer may lack the DELETE privilege. It keeps the item that created the table.
func pruneLedger(ctx context.Context, s Session, t *Table, number int64) {
	if number > keptItems && number%100 == 0 {
		_ = s.Exec(ctx, fmt.Sprintf(`DELETE%s AND "number" <= %d AND "committed_at" < CURRENT_TIMESTAMP - INTERVAL '%d' DAY AND "item" <> %s`,
			internalRowsOf(s, Ledger, t.Name), number-keptItems, keptDays, QuoteText(t.Identity)))
	}
}
