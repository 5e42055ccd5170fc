package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// A catalog is a [database.Catalog] that queries DuckDB's catalog functions.
type catalog struct {
	conn          conn
	dialect       database.Dialect
	isPlaceholder bool // the file does not exist, so there are no tables

	internalTables map[database.Name]bool // Berth's own tables that this transaction has found to exist
}

// An entry is a table in the catalog, with its CREATE statement.
type entry struct {
	database.Table
	sql string
}

// entries lists the tables, or the views, that match an SQL condition on their name. It leaves their Key empty:
// each of DuckDB's catalog functions takes a millisecond, and a join of them takes several.
func (cat *catalog) entries(ctx context.Context, views bool, where string) (entries []entry, err error) {
	query, readOnly := "SELECT schema_name, table_name AS name, comment, sql FROM duckdb_tables() WHERE ", ""
	if views {
		query, readOnly = "SELECT schema_name, view_name AS name, '', '' FROM duckdb_views() WHERE NOT internal AND ", "it is a view"
	}
	rows, err := database.Texts(ctx, cat.conn, 4, query+cat.inThisDatabase()+" AND "+where)
	for _, row := range rows {
		entries = append(entries, entry{database.Table{Name: database.Name{Schema: row[0], Table: row[1]}, ReadOnly: readOnly, Comment: row[2]}, row[3]})
	}
	return entries, err
}

func (cat *catalog) inThisDatabase() string {
	return "database_name = " + database.QuoteText(cat.dialect.Catalog)
}

// keys returns the primary keys of the tables that match an SQL condition.
func (cat *catalog) keys(ctx context.Context, where string) (map[database.Name][]string, error) {
	rows, err := database.Texts(ctx, cat.conn, 3, "SELECT schema_name, table_name AS name, unnest(constraint_column_names) FROM duckdb_constraints() WHERE "+
		cat.inThisDatabase()+" AND constraint_type = 'PRIMARY KEY' AND "+where)
	keys := map[database.Name][]string{}
	for _, row := range rows {
		name := database.Name{Schema: row[0], Table: row[1]}
		keys[name] = append(keys[name], row[2])
	}
	return keys, err
}

func (cat *catalog) List(ctx context.Context) (tables []database.Table, _ error) {
	keys, err := cat.keys(ctx, "true")
	for _, views := range []bool{false, true} {
		entries, failure := cat.entries(ctx, views, "true")
		for _, e := range entries {
			e.Key = keys[e.Name]
			tables = append(tables, e.Table)
		}
		err = cmp.Or(err, failure)
	}
	return tables, err
}

func named(name database.Name) string {
	return "lower(name) = lower(" + database.QuoteText(name.Table) + ")"
}

// find returns a table or a view, or nil if there is none. The same query also finds out whether the ledger and
// the checkpoints table exist, since callers ask that next.
func (cat *catalog) find(ctx context.Context, view bool, name database.Name) (found *entry, _ error) {
	if cat.isPlaceholder {
		return nil, nil
	}
	entries, err := cat.entries(ctx, view, "("+named(name)+" OR name IN ("+database.List([]string{database.Ledger, database.Checkpoints}, database.QuoteText)+"))")
	for _, e := range entries {
		if database.LowerASCII(e.Schema) == database.LowerASCII(name.Schema) && database.LowerASCII(e.Name.Table) == database.LowerASCII(name.Table) {
			found = &e
		} else if !view && e.Schema == name.Schema {
			cat.internalTables[e.Name] = true
		}
	}
	return found, err
}

func (cat *catalog) Has(ctx context.Context, name database.Name) (bool, error) {
	if cat.internalTables[name] {
		return true, nil
	}
	e, err := cat.find(ctx, false, name)
	return e != nil, err
}

func (cat *catalog) Describe(ctx context.Context, name database.Name) (*database.Table, error) {
	e, err := cat.find(ctx, false, name)
	if e == nil && err == nil {
		e, err = cat.find(ctx, true, name)
	}
	if e == nil || err != nil {
		return nil, err
	}
	t := &e.Table
	t.Identity = t.Comment // The comment has the table's ID, if there is one.
	if strings.Contains(e.sql, "PRIMARY KEY") {
		keys, err := cat.keys(ctx, named(name))
		if t.Key = keys[t.Name]; err != nil {
			return nil, err
		}
	}
	types, err := cat.conn.db.Types(ctx, "SELECT * FROM "+cat.dialect.Table(t.Name))
	if err != nil {
		return nil, err
	}
	rows, err := database.Texts(ctx, cat.conn, 4, `SELECT column_name, column_type, "null", "default" FROM (DESCRIBE `+cat.dialect.Table(t.Name)+")")
	if err != nil {
		return nil, err
	}
	for n, row := range rows {
		c := columnOf(row[0], row[1], types[n])
		c.NotNull, c.Default = row[2] == "NO", row[3] != ""
		c.LooseEquality = c.LooseEquality || c.Indexed && strings.Contains(e.sql, "COLLATE")
		t.Columns = append(t.Columns, c)
	}
	return t, nil
}

// aboutTable returns the SQL condition that selects a table's rows from one of DuckDB's catalog functions.
func (cat *catalog) aboutTable(name database.Name) string {
	return fmt.Sprintf("%s AND schema_name = %s AND table_name = %s", cat.inThisDatabase(), database.QuoteText(name.Schema), database.QuoteText(name.Table))
}
