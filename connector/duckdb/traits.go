package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// Traits lists the indexed and the nested columns as Guarded. DuckDB updates such a column by deleting the row
// and inserting it again, which it refuses for a row that a foreign key refers to.
func (cat *catalog) Traits(ctx context.Context, t *database.Table) (traits database.Traits, _ error) {
	rows, err := database.Texts(ctx, cat.conn, 3, `
		SELECT constraint_type, to_json(constraint_column_names)::VARCHAR, '' FROM duckdb_constraints()
			WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') AND `+cat.aboutTable(t.Name)+`
		UNION ALL SELECT 'index', expressions::VARCHAR, is_unique::VARCHAR FROM duckdb_indexes() WHERE `+cat.aboutTable(t.Name)+`
		UNION ALL SELECT 'trigger', '', '' FROM duckdb_triggers() WHERE `+cat.aboutTable(t.Name)+`
		UNION ALL SELECT 'table', sql, '' FROM duckdb_tables() WHERE sql LIKE '%GENERATED%' AND `+cat.aboutTable(t.Name)+`
		UNION ALL SELECT 'default', column_name, column_default FROM duckdb_columns() WHERE column_default IS NOT NULL AND `+cat.aboutTable(t.Name))
	if err != nil {
		return traits, err
	}
	traits.Defaults = map[string]string{}
	for _, row := range rows {
		switch kind := row[0]; kind {
		case "trigger":
			traits.HasTriggers = true
		case "default": // The default of a generated column is its expression.
			name, expression := row[1], row[2]
			if c, exists := t.Column(name); exists && !database.IsVolatile(expression) {
				traits.Defaults[name] = "CAST(" + expression + " AS " + c.Native + ")"
			} else if database.IsBookkeeping(t, name, expression) {
				traits.Bookkeeping = append(traits.Bookkeeping, name)
			}
		case "table":
			for _, clause := range ddl.Clauses(row[1]) {
				if clause.Has("GENERATED") {
					traits.Recomputed = append(traits.Recomputed, ddl.Unquote(clause[0]))
				}
			}
		case "index":
			columns, isPlain := indexedColumns(t, row[1])
			traits.Guarded = append(traits.Guarded, columns...)
			if isPlain && row[2] == "true" {
				traits.Unique = append(traits.Unique, columns)
			}
		default:
			var columns []string
			if err := json.Unmarshal([]byte(row[1]), &columns); err != nil {
				return traits, err
			}
			traits.Guarded = append(traits.Guarded, columns...)
			if kind != "FOREIGN KEY" {
				traits.Unique = append(traits.Unique, columns)
			}
		}
	}
	for _, c := range t.Columns {
		if len(traits.Unique) > 0 && (strings.ContainsAny(c.Native, "[") || c.Nested.IsNested()) {
			traits.Guarded = append(traits.Guarded, c.Name)
		}
	}
	return traits, nil
}

var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[\pL_][\pL\pN_$]*`)

// indexedColumns returns the columns that the expressions of an index mention, and whether the index consists of
// plain columns only.
func indexedColumns(t *database.Table, expressions string) (columns []string, isPlain bool) {
	isPlain = strings.Trim(identifier.ReplaceAllString(expressions, ""), "[], '") == ""
	for _, word := range identifier.FindAllString(expressions, -1) {
		at := slices.IndexFunc(t.Columns, func(c database.Column) bool {
			return database.LowerASCII(c.Name) == database.LowerASCII(word) || database.LowerASCII(database.Quote(c.Name)) == database.LowerASCII(word)
		})
		isPlain = isPlain && at >= 0
		if at >= 0 {
			columns = append(columns, t.Columns[at].Name)
		}
	}
	return columns, isPlain
}

// ForeignKeys sets only the child table and the columns of each key, since DuckDB has no referential actions.
func (cat *catalog) ForeignKeys(ctx context.Context, name database.Name, _ bool) (keys []database.ForeignKey, _ error) {
	rows, err := database.Texts(ctx, cat.conn, 4, fmt.Sprintf(`
		SELECT schema_name, table_name, to_json(constraint_column_names)::VARCHAR, to_json(referenced_column_names)::VARCHAR FROM duckdb_constraints()
		WHERE %s AND schema_name = %s AND constraint_type = 'FOREIGN KEY' AND lower(referenced_table) = lower(%s)`,
		cat.inThisDatabase(), database.QuoteText(name.Schema), database.QuoteText(name.Table)))
	for _, row := range rows {
		key := database.ForeignKey{Child: database.Name{Schema: row[0], Table: row[1]}}
		if err := errors.Join(json.Unmarshal([]byte(row[2]), &key.Columns), json.Unmarshal([]byte(row[3]), &key.Referenced)); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, err
}
