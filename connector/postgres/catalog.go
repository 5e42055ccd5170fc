package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/berthdata/berth/connector/internal/database"
)

// A catalog is a [database.Catalog] that queries pg_catalog.
type catalog struct {
	conn  *conn
	types typeMapper
}

// tables lists the tables that match an SQL condition on pg_class, as c, and pg_namespace, as n.
func (cat catalog) tables(ctx context.Context, where string) (tables []database.Table, err error) {
	rows, err := database.Texts(ctx, cat.conn, 6, `
		SELECT n.nspname, c.relname, c.oid, CASE c.relkind WHEN 'v' THEN 'it is a view' WHEN 'm' THEN 'it is a view' WHEN 'f' THEN 'it is a foreign table' END,
			EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid AND conrelid <> c.oid AND confdeltype IN ('c', 'n', 'd')), a.attname
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
		LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey)
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND `+where+` ORDER BY c.oid, array_position(k.conkey, a.attnum)`)
	for _, row := range rows {
		t := database.Table{Name: database.Name{Schema: row[0], Table: row[1]}, Identity: row[2], ReadOnly: row[3], Cascades: row[4] == "t"}
		if len(tables) == 0 || tables[len(tables)-1].Name != t.Name { // A table has one row for each column of its key.
			tables = append(tables, t)
		}
		if last := &tables[len(tables)-1]; row[5] != "" {
			last.Key = append(last.Key, row[5])
		}
	}
	return tables, err
}

const mayRead = "has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"

func (cat catalog) List(ctx context.Context) ([]database.Table, error) {
	return cat.tables(ctx, "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND "+mayRead)
}

func named(name database.Name) string {
	return fmt.Sprintf("n.nspname = %s AND c.relname = %s", database.QuoteText(name.Schema), database.QuoteText(name.Table))
}

func (cat catalog) Has(ctx context.Context, name database.Name) (bool, error) {
	where := named(name)
	if cat.conn.purpose == database.Reading {
		where += " AND " + mayRead
	}
	found, err := database.Text(ctx, cat.conn, "SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE "+where)
	return found != "", err
}

func (cat catalog) Describe(ctx context.Context, name database.Name) (*database.Table, error) {
	tables, err := cat.tables(ctx, named(name))
	if len(tables) == 0 {
		return nil, err
	}
	t := &tables[0]
	rows, err := database.Texts(ctx, cat.conn, 9, `
		SELECT attname, format_type(atttypid, atttypmod), coalesce(e.oid, b.oid), e.oid IS NOT NULL, greatest(atttypmod, t.typtypmod),
			attnotnull OR t.typnotnull, atthasdef OR attidentity <> '' OR t.typdefault IS NOT NULL, attgenerated <> '', NOT collisdeterministic
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		JOIN pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
		LEFT JOIN pg_type e ON e.typarray = b.oid
		LEFT JOIN pg_collation o ON o.oid = attcollation
		WHERE attrelid = `+t.Identity+` AND attnum > 0 AND NOT attisdropped ORDER BY attnum`)
	for _, row := range rows {
		c := cat.types.columnOf(row[0], row[1], uint32(atoi(row[2])), atoi(row[4]), row[3] == "t")
		c.NotNull, c.Default, c.LooseEquality = row[5] == "t", row[6] == "t", c.LooseEquality || row[8] == "t"
		if row[7] == "t" {
			c.Wire = nil
		}
		t.Columns = append(t.Columns, c)
	}
	return t, err
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text) // The text is a number, or is empty for NULL, which counts as 0.
	return n
}
