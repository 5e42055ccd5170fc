package database

import (
	"context"
	"fmt"
	"strconv"
)

// A transaction runs the statements of one item on a session.
type transaction struct {
	ctx     context.Context
	session Session
	dialect Dialect
	scratch int // how many scratch tables have been named

	// shadows has the tables that Preview or Diff sees as the item's earlier effects would leave them.
	shadows map[Name]*shadow
}

func newTransaction(ctx context.Context, s Session) *transaction {
	tx := &transaction{ctx: ctx, session: s, dialect: s.Dialect()}
	tx.dialect.standIns = map[Name]string{}
	return tx
}

// scratchName returns a name that no other scratch table of the transaction has. The role is for whoever reads the SQL.
func (tx *transaction) scratchName(role string) string {
	tx.scratch++
	return fmt.Sprintf("_berth_%s_%d", role, tx.scratch)
}

func (tx *transaction) exec(format string, args ...any) error {
	return tx.session.Exec(tx.ctx, fmt.Sprintf(format, args...))
}

// count returns the number of rows of a query with the given FROM and WHERE clauses.
func (tx *transaction) count(from string) (int64, error) {
	text, err := Text(tx.ctx, tx.session, "SELECT count(*) "+from)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// hasRow reports whether a query with the given FROM and WHERE clauses has a row.
func (tx *transaction) hasRow(from string) (bool, error) {
	found, err := Text(tx.ctx, tx.session, "SELECT 1 "+from+" LIMIT 1"+tx.dialect.LockRows)
	return found != "", err
}

// deriveTable stores the result of a query in a new scratch table, and returns its name.
func (tx *transaction) deriveTable(query string, key []Column) (string, error) {
	name := tx.scratchName("derived")
	return name, tx.session.Loader().Scratch(tx.ctx, Scratch{Name: name, Like: query, Key: key}, nil)
}
