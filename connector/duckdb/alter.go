package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// DuckDB can add a column to any table. It cannot retype or drop a column that is part of a constraint, or any
// column of a table that has an index or that a foreign key refers to. Such a table is dropped and created
// again inside the transaction, from its CREATE statements in the catalog.

// savedRows is the temporary table that holds a table's rows while the table is rebuilt.
const savedRows = "temp.main._berth_held"

// A rebuild is the definition of a table after an alteration.
type rebuild struct {
	columns     []ddl.Clause // one for each column of the new table, without NOT NULL and PRIMARY KEY
	constraints []string
	attached    []string // statements that recreate the indexes, triggers and comments
	copied      []database.Column
	losses      []string
	isNeeded    bool // DuckDB would refuse a plain ALTER TABLE
}

func (s *session) CheckAlter(ctx context.Context, a *database.Alteration) ([]string, error) {
	plan, err := s.alterer().planRebuild(ctx, a)
	if err != nil {
		return nil, err
	}
	if err := s.alterer().checkRenames(ctx, a); err != nil {
		return nil, err
	}
	views, err := a.BrokenViews(ctx, s, "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal AND "+s.catalog.inThisDatabase())
	return append(plan.losses, views...), err
}

func (s *session) Alter(ctx context.Context, a *database.Alteration) error {
	if err := a.CheckValues(ctx, s); err != nil {
		return err
	}
	if err := a.Recheck(); err != nil {
		return err
	}
	plan, err := s.alterer().planRebuild(ctx, a)
	if err != nil {
		return err
	}
	// Discarded values are NULL until the rows are written, so NOT NULL and the key have to wait for that.
	isDeferred := !a.Replaces && slices.ContainsFunc(a.New.Columns, func(c database.Column) bool { return c.Action == database.Discard && c.NotNull })
	values := database.List(plan.copied, func(c database.Column) string {
		if c.Pending != "" {
			return c.Pending + " AS " + database.Quote(c.Name)
		}
		return "t." + database.Quote(c.Name)
	})
	switch {
	case a.Replaces:
		err = s.alterer().rebuild(ctx, a.New, plan, "", true)
	case plan.isNeeded || isDeferred:
		err = s.alterer().rebuild(ctx, a.New, plan, values, !isDeferred)
	default:
		err = s.alterer().alterInPlace(ctx, a)
	}
	if err != nil {
		return err
	}
	if err := s.alterer().renameColumns(ctx, a); err != nil {
		return err
	}
	if err := a.Fill(s.Dialect().Table(a.New.Name)); err != nil || !isDeferred {
		return err
	}
	return s.alterer().rebuild(ctx, a.New, plan, database.Names(plan.copied), true)
}

// An alterer plans and runs the statements of an alteration.
type alterer struct {
	conn    conn
	dialect database.Dialect
	catalog *catalog
}

func (s *session) alterer() alterer {
	return alterer{conn: s.conn, dialect: s.dialect, catalog: s.catalog}
}

func (al alterer) alterInPlace(ctx context.Context, a *database.Alteration) error {
	alter := "ALTER TABLE " + al.dialect.Table(a.New.Name)
	var statements []string
	for _, c := range a.New.Columns {
		if c.Action == database.Add {
			statements = append(statements, alter+" ADD COLUMN "+database.Declare(c))
		} else if c.Action.Retypes() {
			value := "NULL"
			if old, _ := a.Old.Column(c.Name); c.Action == database.Convert {
				value = database.StandardCast(database.Quote(c.Name), old, c)
			}
			statements = append(statements, fmt.Sprintf("%s ALTER COLUMN %s TYPE %s USING %s", alter, database.Quote(c.Name), c.Native, value))
		}
	}
	if a.New.Comment != a.Old.Comment {
		statements = append(statements, al.dialect.Comment(a.New)...)
	}
	return database.ExecAll(ctx, al.conn, statements...)
}

// rebuild drops a table and creates it again. values is the select list that fills the copied columns from the
// old rows, or "" to keep no rows. Unless isStrict is set, the table gets no primary key and no NOT NULL
// constraints.
func (al alterer) rebuild(ctx context.Context, t *database.Table, plan rebuild, values string, isStrict bool) error {
	name := al.dialect.Table(t.Name)
	var parts []string
	for i, clause := range plan.columns {
		if c := t.Columns[i]; isStrict && c.NotNull {
			clause = slices.Concat(clause, ddl.Clause{"NOT NULL"})
		}
		parts = append(parts, clause.String())
	}
	if isStrict && len(t.Key) > 0 {
		parts = append(parts, database.PrimaryKey(t.Key))
	}
	statements := []string{"DROP TABLE " + name, "CREATE TABLE " + name + " (" + strings.Join(append(parts, plan.constraints...), ", ") + ")"}
	if values != "" {
		// An empty table is not copied. See Scratch for what inserting no rows would do.
		hasRows, err := database.Text(ctx, al.conn, "SELECT 1 FROM "+name+" LIMIT 1")
		if err != nil {
			return err
		}
		if hasRows != "" {
			statements = slices.Concat([]string{"CREATE TEMPORARY TABLE " + savedRows + " AS SELECT " + values + " FROM " + name + " t"}, statements,
				[]string{"INSERT INTO " + name + " BY NAME SELECT * FROM " + savedRows, "DROP TABLE " + savedRows})
		}
	}
	if t.Comment != "" {
		statements = append(statements, al.dialect.Comment(t)...)
	}
	return database.ExecAll(ctx, al.conn, append(statements, plan.attached...)...)
}

// planRebuild works out what a table keeps and loses. If it only gains columns, the plan is empty.
func (al alterer) planRebuild(ctx context.Context, a *database.Alteration) (plan rebuild, _ error) {
	var names, changed []string
	for _, c := range a.Old.Columns {
		names = append(names, c.Name)
		if a.Action(c.Name) != database.Keep {
			changed = append(changed, c.Name)
		}
	}
	if changed == nil && !a.Replaces {
		return plan, nil
	}
	entry, err := al.catalog.find(ctx, false, a.Old.Name)
	if err != nil {
		return plan, err
	}
	// The statement has the columns first, in their order, and then the constraints.
	clauses := ddl.Clauses(entry.sql)
	if len(clauses) < len(names) {
		return plan, a.Refuse("its definition could not be read from DuckDB's catalog")
	}
	plan.isNeeded = a.Breaks(changed, false) || a.RetypesAny(a.Old.Key)
	if err := plan.addColumns(a, names, clauses); err != nil {
		return plan, err
	}
	if err := al.planConstraints(ctx, a, &plan); err != nil {
		return plan, err
	}
	return plan, al.planAttached(ctx, a, names, &plan)
}

func (plan *rebuild) addColumns(a *database.Alteration, names []string, clauses []ddl.Clause) error {
	for _, c := range a.New.Columns {
		clause := ddl.Clause{database.Quote(c.Name), c.Native}
		if c.Action == database.Add {
			plan.columns, plan.copied = append(plan.columns, clause), append(plan.copied, c)
			continue
		}
		// Strip the constraints, which are read from duckdb_constraints() instead.
		old := clauses[slices.Index(names, c.Name)][1:].Without("NOT", 1).Without("PRIMARY", 1).Without("UNIQUE", 0)
		switch at := old.Index("DEFAULT"); {
		case old.Has("GENERATED"):
			for _, used := range ddl.Mentions(old[old.Index("GENERATED")+2:].String(), names) {
				if a.Breaks([]string{used}, true) {
					return a.Refuse("the generated column %q uses the column %q; drop it first", c.Name, used)
				}
			}
			plan.isNeeded, clause = true, slices.Concat(clause[:1], old)
			if c.Action.Retypes() {
				return a.Refuse("the column %q is generated; change it with ALTER TABLE", c.Name)
			} else if !a.Replaces {
				plan.columns = append(plan.columns, clause)
				continue
			}
			clause = ddl.Clause{database.Quote(c.Name), c.Native}
			plan.losses = append(plan.losses, fmt.Sprintf("the expression that generates the column %q", c.Name))
		case c.Action == database.Keep:
			clause = slices.Concat(clause[:1], old)
		case at >= 0 && a.ChangesFamily(c.Name):
			plan.isNeeded, plan.losses = true, append(plan.losses, fmt.Sprintf("the default of the column %q", c.Name))
		case at >= 0:
			clause = append(clause, old[at])
		}
		plan.columns, plan.copied = append(plan.columns, clause), append(plan.copied, c)
	}
	return nil
}

func (al alterer) planConstraints(ctx context.Context, a *database.Alteration, plan *rebuild) error {
	rows, err := database.Texts(ctx, al.conn, 5, `SELECT constraint_index, constraint_type, constraint_text, referenced_table, unnest(constraint_column_names)
		FROM duckdb_constraints() WHERE `+al.catalog.aboutTable(a.Old.Name)+" AND constraint_type NOT IN ('PRIMARY KEY', 'NOT NULL') ORDER BY constraint_index")
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		id, kind, text, parent := rows[0][0], rows[0][1], rows[0][2], rows[0][3]
		var columns []string
		for ; len(rows) > 0 && rows[0][0] == id; rows = rows[1:] {
			columns = append(columns, rows[0][4])
		}
		isForeign, isRetyped := kind == "FOREIGN KEY", a.RetypesAny(columns)
		plan.isNeeded = plan.isNeeded || isRetyped
		switch {
		case isForeign && database.LowerASCII(parent) == database.LowerASCII(a.Old.Table) && (!a.Replaces || a.ChangesKey()):
			return a.Refuse("its %s refers to the table itself, and DuckDB can only add columns to such a table", text)
		case isForeign && isRetyped && !a.Replaces:
			return a.Refuse("a column of its %s would get another type than the one it refers to", text)
		case a.Breaks(columns, kind == "CHECK"), isForeign && isRetyped:
			plan.losses = append(plan.losses, "the constraint "+text)
		case isForeign: // A foreign key stays within one schema, which its text does not always name.
			brackets := ddl.Clauses("(" + text + ")")[0]
			referred := brackets[len(brackets)-1]
			keys := database.List(ddl.Clauses(referred), ddl.Clause.String)
			plan.constraints = append(plan.constraints, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s.%s (%s)",
				database.List(columns, database.Quote), database.Quote(a.Old.Schema), database.Quote(parent), keys))
		default:
			plan.constraints = append(plan.constraints, text)
		}
	}
	child, err := database.Text(ctx, al.conn, fmt.Sprintf("SELECT table_name FROM duckdb_constraints() WHERE %s AND schema_name = %s AND lower(referenced_table) = lower(%s) AND table_name <> %[3]s",
		al.catalog.inThisDatabase(), database.QuoteText(a.Old.Schema), database.QuoteText(a.Old.Table)))
	if child != "" {
		return a.Refuse("a foreign key of %q refers to it, and DuckDB can only add columns to such a table", child)
	}
	return err
}

// planAttached carries over the indexes, the triggers, and the comments of columns and indexes.
func (al alterer) planAttached(ctx context.Context, a *database.Alteration, names []string, plan *rebuild) error {
	where, d := " WHERE "+al.catalog.aboutTable(a.Old.Name), al.dialect
	rows, err := database.Texts(ctx, al.conn, 4, "SELECT 'index', index_name, sql, comment FROM duckdb_indexes()"+where+
		" UNION ALL SELECT 'trigger', trigger_name, sql, NULL FROM duckdb_triggers()"+where+
		" UNION ALL SELECT 'column', column_name, NULL, comment FROM duckdb_columns()"+where+" AND comment IS NOT NULL ORDER BY 1, 2")
	for _, row := range rows {
		kind, name, statement, comment := row[0], row[1], row[2], row[3]
		commented := "COLUMN " + d.Table(a.Old.Name) + "." + database.Quote(name)
		switch kind {
		case "column":
			if _, stays := a.New.Column(name); !stays {
				continue
			}
		case "index":
			plan.isNeeded, commented = true, "INDEX "+d.Table(database.Name{Schema: a.Old.Schema, Table: name})
			if slices.ContainsFunc(ddl.Clauses(statement), func(key ddl.Clause) bool { return breaksIndexKey(a, key.String(), names) }) {
				plan.losses = append(plan.losses, fmt.Sprintf("the index %q", name))
				continue
			}
			plan.attached = append(plan.attached, statement)
		case "trigger":
			if a.Breaks(ddl.Mentions(statement, names), false) {
				return a.Refuse("the trigger %q names a column that would be dropped; change the trigger first", name)
			}
			plan.isNeeded, plan.attached = true, append(plan.attached, statement)
		}
		if comment != "" {
			plan.attached = append(plan.attached, "COMMENT ON "+commented+" IS "+database.QuoteText(comment))
		}
	}
	return err
}

// breaksIndexKey reports whether the alteration makes one key of an index, a column or an expression, invalid.
// DuckDB cannot index arrays or structs.
func breaksIndexKey(a *database.Alteration, key string, names []string) bool {
	c, isColumn := a.New.Column(ddl.Unquote(key))
	_, depth := database.Innermost(c.Type)
	return a.Breaks(ddl.Mentions(key, names), !isColumn) || depth > 0 || c.Nested.IsNested()
}
