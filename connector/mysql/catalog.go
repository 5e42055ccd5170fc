package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// A catalog is a [database.Catalog] that queries information_schema.
type catalog struct {
	conn  *conn
	types typeMapper
}

func (s *session) catalog() catalog { return catalog{conn: s.conn, types: s.types} }

// tables lists the tables that match an SQL condition on table_schema and table_name.
func (cat catalog) tables(ctx context.Context, where string) (tables []database.Table, err error) {
	rows, err := database.Texts(ctx, cat.conn, 4, `SELECT table_schema, table_name, table_comment, CASE WHEN table_type LIKE '%VIEW' THEN 'it is a view'
		WHEN engine NOT IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES') THEN CONCAT('its engine, ', engine, ', has no transactions') END
		FROM information_schema.tables WHERE `+where)
	if len(rows) == 0 {
		return nil, err
	}
	parts, err := database.Texts(ctx, cat.conn, 3, `SELECT table_schema, table_name, column_name FROM information_schema.statistics
		WHERE index_name = 'PRIMARY' AND `+where+` ORDER BY seq_in_index`)
	keys := map[database.Name][]string{}
	for _, part := range parts {
		name := database.Name{Schema: part[0], Table: part[1]}
		keys[name] = append(keys[name], part[2])
	}
	for _, row := range rows {
		t := database.Table{Name: database.Name{Schema: row[0], Table: row[1]}, ReadOnly: row[3], Comment: row[2]}
		if item, ours := strings.CutPrefix(row[2], commentMarker); ours {
			t.Identity, t.Comment, _ = strings.Cut(item, " ")
		}
		t.Key = keys[t.Name]
		tables = append(tables, t)
	}
	return tables, err
}

func (cat catalog) List(ctx context.Context) ([]database.Table, error) {
	tables, err := cat.tables(ctx, "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')")
	if err != nil {
		return nil, err
	}
	return tables, cat.dropHiddenKeys(ctx, tables)
}

func named(schemaColumn, tableColumn string, name database.Name) string {
	return fmt.Sprintf("%s = %s AND %s = %s", schemaColumn, database.QuoteText(name.Schema), tableColumn, database.QuoteText(name.Table))
}

// find returns a table without its columns, or nil.
func (cat catalog) find(ctx context.Context, name database.Name) (*database.Table, error) {
	tables, err := cat.tables(ctx, named("table_schema", "table_name", name))
	if len(tables) == 0 || err != nil {
		return nil, err
	}
	return &tables[0], nil
}

func (cat catalog) Has(ctx context.Context, name database.Name) (bool, error) {
	found, err := database.Text(ctx, cat.conn, "SELECT 1 FROM information_schema.tables WHERE "+named("table_schema", "table_name", name))
	return found != "", err
}

func (cat catalog) Describe(ctx context.Context, name database.Name) (*database.Table, error) {
	t, err := cat.find(ctx, name)
	if t == nil {
		return nil, err
	}
	rows, err := database.Texts(ctx, cat.conn, 11, `SELECT column_name, data_type, column_type, collation_name, column_comment,
		IF(data_type LIKE '%char', character_maximum_length, IFNULL(character_octet_length, numeric_precision)), IFNULL(numeric_scale, datetime_precision),
		is_nullable, column_default IS NOT NULL OR extra <> '', extra REGEXP '(VIRTUAL|STORED) GENERATED', extra
		FROM information_schema.columns WHERE `+named("table_schema", "table_name", name)+" ORDER BY ordinal_position")
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if isHiddenKey(t, row[0], row[10]) {
			t.Key, t.HasHiddenKey = nil, true
			continue
		}
		c := cat.types.columnOf(declaration{
			name: row[0], kind: row[1], native: row[2], collation: row[3], comment: row[4], size: atoi(row[5]), scale: atoi(row[6]),
		})
		c.NotNull, c.Default = row[7] == "NO", row[8] == "1"
		if isGenerated := row[9] == "1"; isGenerated {
			c.Wire = nil
		}
		t.Columns = append(t.Columns, c)
	}
	if cat.conn.purpose != database.Previewing {
		return t, nil
	}
	return t, cat.findCascades(ctx, t)
}

// findCascades looks for foreign keys that cascade from a table.
func (cat catalog) findCascades(ctx context.Context, t *database.Table) error {
	rules, err := database.Texts(ctx, cat.conn, 1, "SELECT delete_rule FROM information_schema.referential_constraints WHERE "+
		named("unique_constraint_schema", "referenced_table_name", t.Name))
	for _, rule := range rules {
		t.Cascades = t.Cascades || referentialActions[rule[0]] != database.Restrict
	}
	return err
}
