package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// information_schema shows a foreign key only to a user who has a privilege on the child table, yet the key acts on
// every user's deletes. Such a hidden key can be detected from the session's status counters.

func (s *session) CheckReferences(ctx context.Context, name database.Name) (isSure bool, _ error) {
	if seesAll, err := s.privileges().seesAllForeignKeys(ctx); seesAll || err != nil {
		return seesAll, err
	}
	t, err := s.catalog().Describe(ctx, name)
	if t == nil {
		return false, err
	}
	traits, err := s.catalog().Traits(ctx, t)
	if err != nil || !traits.HiddenReferences {
		return true, err
	}
	if hasTrigger, err := s.privileges().hasVisibleTrigger(ctx, name); hasTrigger || err != nil { // A trigger moves the counters too.
		return false, err
	}
	var isHidden bool
	probe := referenceProbe{conn: s.conn, catalog: s.catalog()}
	if s.isMariaDB {
		isHidden, isSure, err = probe.probeOpenedTables(ctx, name)
	} else {
		isHidden, isSure, err = probe.probeReplace(ctx, t, traits)
	}
	if errors.Is(err, connector.ErrInvalid) { // The user may not run the probe.
		return false, nil
	} else if isHidden {
		return true, connector.Errorf(connector.ErrUnsupported, "deleting rows of %q may change a table that the user cannot see, through a foreign key or a trigger; "+
			"to have the plan show what would change, GRANT REFERENCES ON *.* to the user, and SELECT on that table", name.Table)
	}
	return isSure, err
}

// A referenceProbe detects foreign keys that the user cannot see.
type referenceProbe struct {
	conn    *conn
	catalog catalog
}

// probeOpenedTables is for MariaDB, where a DELETE opens each table that it may cascade into, even if it finds no row.
func (p referenceProbe) probeOpenedTables(ctx context.Context, name database.Name) (isHidden, isSure bool, _ error) {
	visible := []database.Name{name}
	for i := 0; i < len(visible); i++ {
		keys, err := p.catalog.ForeignKeys(ctx, visible[i], false)
		if err != nil {
			return false, false, err
		}
		for _, key := range keys {
			acts := key.OnDelete != database.Restrict || i > 0 && key.OnUpdate != database.Restrict
			if acts && !slices.Contains(visible, key.Child) {
				visible = append(visible, key.Child)
			}
		}
	}
	opened := math.MaxInt
	for try := 0; try < 3 && opened > len(visible); try++ { // The first use of a table also opens those with its statistics.
		n, err := p.countDuring(ctx, "'Table_open_cache_hits', 'Table_open_cache_misses'", func() error {
			return p.conn.Exec(ctx, "DELETE FROM "+quoteTable(name)+" WHERE 1 = 0")
		})
		if err != nil {
			return false, false, err
		}
		opened = n
	}
	if opened <= len(visible) {
		return false, true, nil
	}
	for _, child := range visible[1:] {
		if hasTrigger, err := p.conn.privileges().hasVisibleTrigger(ctx, child); hasTrigger || err != nil {
			return false, false, err
		}
	}
	return true, true, nil
}

// probeReplace is for MySQL. It replaces one row with itself, and rolls that back. If the row collides on
// the table's last unique key, the server updates it in place, unless a foreign key refers to the table.
func (p referenceProbe) probeReplace(ctx context.Context, t *database.Table, traits database.Traits) (isHidden, isSure bool, _ error) {
	if keys, err := p.catalog.ForeignKeys(ctx, t.Name, false); len(keys) > 0 || err != nil {
		return false, false, err
	}
	uniqueKeys, err := database.Text(ctx, p.conn, "SELECT count(DISTINCT index_name) FROM information_schema.statistics WHERE non_unique = 0 AND "+named("table_schema", "table_name", t.Name))
	if err != nil {
		return false, false, err
	}
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c database.Column) bool { return c.Wire == nil })
	switch {
	case uniqueKeys == "2" && len(t.Key) == 1 && slices.Contains(traits.Bookkeeping, t.Key[0]): // The row gets a new primary key, and so collides on the other unique key.
		columns = slices.DeleteFunc(columns, func(c database.Column) bool { return c.Name == t.Key[0] })
	case uniqueKeys != "1":
		return false, false, nil
	}
	if err := p.conn.Exec(ctx, "SAVEPOINT probe"); err != nil {
		return false, false, err
	}
	var deletes int
	collisions, err := p.countDuring(ctx, "'Handler_delete', 'Handler_update'", func() (err error) {
		deletes, err = p.countDuring(ctx, "'Handler_delete'", func() error { return p.replaceOneRow(ctx, t.Name, columns) })
		return err
	})
	if rollbackErr := p.conn.Exec(ctx, "ROLLBACK TO SAVEPOINT probe"); rollbackErr != nil {
		p.conn.Close() // The transaction must not go on.
		return false, false, cmp.Or(err, rollbackErr)
	}
	return deletes > 0, collisions > 0, err
}

// replaceOneRow replaces one row of the table with itself. It is no error if a foreign key forbids deleting that
// row.
func (p referenceProbe) replaceOneRow(ctx context.Context, name database.Name, columns []database.Column) error {
	const rowIsReferenced, rowIsReferencedUnnamed = 1451, 1217
	_, err := p.conn.link.ExecContext(ctx, fmt.Sprintf("REPLACE INTO %s (%s) SELECT %[2]s FROM %[1]s LIMIT 1", quoteTable(name), database.Names(columns)), nil)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && (refusal.Number == rowIsReferenced || refusal.Number == rowIsReferencedUnnamed) {
		return nil
	}
	return classify(ctx, err)
}

// countDuring returns by how much some status counters of the session rise during a call.
func (p referenceProbe) countDuring(ctx context.Context, counters string, call func() error) (int, error) {
	before, err := p.status(ctx, counters)
	if err == nil {
		err = call()
	}
	if err != nil {
		return 0, err
	}
	after, err := p.status(ctx, counters)
	return after - before, err
}

// status returns the sum of some counters, whose names are listed as SQL.
func (p referenceProbe) status(ctx context.Context, counters string) (sum int, _ error) {
	rows, err := database.Texts(ctx, p.conn, 2, "SHOW SESSION STATUS WHERE Variable_name IN ("+counters+")")
	for _, row := range rows {
		sum += atoi(row[1])
	}
	return sum, err
}
