package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

func (*session) RowSQL() database.RowSQL {
	return database.RowSQL{
		Text: func(_ database.Column, value string) string { return "(CAST(" + value + " AS VARCHAR) COLLATE C)" },
		Digest: func(texts []string) string {
			return "sha256(concat_ws(',', " + database.List(texts, func(text string) string {
				return "coalesce(strlen(" + text + ") || ':' || " + text + ", '')"
			}) + "))"
		},
		Differs: "(%s IS DISTINCT FROM %s)", RowID: []string{"rowid"}, UpdatesSlowly: true, ChecksEachRow: true,
	}
}

func (s *session) Modify(ctx context.Context, sql string) (int64, error) {
	changed, err := s.db.Modify(ctx, sql)
	return changed, classify(err)
}

// aboutTable returns the SQL condition that selects a table's rows from one of DuckDB's catalog functions.
func (s *session) aboutTable(name database.Name) string {
	return fmt.Sprintf("%s AND schema_name = %s AND table_name = %s", s.inThisDatabase(), database.QuoteText(name.Schema), database.QuoteText(name.Table))
}

// Traits lists the indexed and the nested columns as Guarded. DuckDB updates such a column by deleting the row
// and inserting it again, which it refuses for a row that a foreign key refers to.
func (s *session) Traits(ctx context.Context, t *database.Table) (traits database.Traits, _ error) {
	rows, err := database.Texts(ctx, s, 3, `
		SELECT constraint_type, to_json(constraint_column_names)::VARCHAR, '' FROM duckdb_constraints()
			WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') AND `+s.aboutTable(t.Name)+`
		UNION ALL SELECT 'index', expressions::VARCHAR, is_unique::VARCHAR FROM duckdb_indexes() WHERE `+s.aboutTable(t.Name)+`
		UNION ALL SELECT 'trigger', '', '' FROM duckdb_triggers() WHERE `+s.aboutTable(t.Name)+`
		UNION ALL SELECT 'default', column_name, column_default FROM duckdb_columns() WHERE column_default IS NOT NULL AND `+s.aboutTable(t.Name))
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
		case "index":
			columns, isPlain := indexedColumns(t, row[1])
			if traits.Guarded = append(traits.Guarded, columns...); isPlain && row[2] == "true" {
				traits.Unique = append(traits.Unique, columns)
			}
		default:
			var columns []string
			if err := json.Unmarshal([]byte(row[1]), &columns); err != nil {
				return traits, err
			}
			if traits.Guarded = append(traits.Guarded, columns...); kind != "FOREIGN KEY" {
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

// indexedColumns returns the columns that the expressions of an index name, and whether it has nothing else.
func indexedColumns(t *database.Table, expressions string) (columns []string, isPlain bool) {
	isPlain = strings.Trim(identifier.ReplaceAllString(expressions, ""), "[], '") == ""
	for _, word := range identifier.FindAllString(expressions, -1) {
		at := slices.IndexFunc(t.Columns, func(c database.Column) bool {
			return lowerASCII(c.Name) == lowerASCII(word) || lowerASCII(database.Quote(c.Name)) == lowerASCII(word)
		})
		if isPlain = isPlain && at >= 0; at >= 0 {
			columns = append(columns, t.Columns[at].Name)
		}
	}
	return columns, isPlain
}

// ForeignKeys names only the children and the columns, since no foreign key in DuckDB has an action.
func (s *session) ForeignKeys(ctx context.Context, name database.Name, _ bool) (keys []database.ForeignKey, _ error) {
	rows, err := database.Texts(ctx, s, 4, fmt.Sprintf(`
		SELECT schema_name, table_name, to_json(constraint_column_names)::VARCHAR, to_json(referenced_column_names)::VARCHAR FROM duckdb_constraints()
		WHERE %s AND schema_name = %s AND constraint_type = 'FOREIGN KEY' AND lower(referenced_table) = lower(%s)`,
		s.inThisDatabase(), database.QuoteText(name.Schema), database.QuoteText(name.Table)))
	for _, row := range rows {
		key := database.ForeignKey{Child: database.Name{Schema: row[0], Table: row[1]}}
		if err := errors.Join(json.Unmarshal([]byte(row[2]), &key.Columns), json.Unmarshal([]byte(row[3]), &key.Referenced)); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, err
}

var nextValue = regexp.MustCompile(`^"?nextval"?\(('(?:[^']|'')*')\)$`)

// AdvanceSequences acts on the integer columns whose default is a call of nextval.
func (s *session) AdvanceSequences(ctx context.Context, name database.Name, columns []database.Column) error {
	defaults, err := database.Texts(ctx, s, 2, "SELECT column_name, column_default FROM duckdb_columns() WHERE data_type LIKE '%INT%' AND "+s.aboutTable(name))
	if err != nil {
		return err
	}
	for _, row := range defaults {
		call := nextValue.FindStringSubmatch(row[1])
		if call == nil || !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Name == row[0] }) {
			continue
		}
		if err := s.advanceSequence(ctx, name, row[0], call[1]); err != nil {
			return err
		}
	}
	return nil
}

// advanceSequence takes the name of the sequence as a string literal.
func (s *session) advanceSequence(ctx context.Context, table database.Name, column, sequence string) error {
	rows, err := database.Texts(ctx, s, 2, fmt.Sprintf(`
		SELECT q.qualified, CASE WHEN increment_by > 0 THEN max(v) ELSE min(v) END AS used
		FROM (SELECT %s AS v FROM %s), (SELECT *, format('"{}"."{}"', replace(schema_name, '"', '""'), replace(sequence_name, '"', '""')) AS qualified
			FROM duckdb_sequences() WHERE %s AND lower(replace(%s, '"', '')) IN (
				lower(schema_name || '.' || sequence_name), CASE WHEN schema_name IN (%s, 'main') THEN lower(sequence_name) END)
			ORDER BY schema_name = 'main' LIMIT 1) q
		WHERE v BETWEEN min_value AND max_value AND sign(increment_by) * (v::HUGEINT - coalesce(last_value, start_value)) >= 0
		GROUP BY q.qualified, increment_by`,
		database.Quote(column), s.Dialect().Table(table), s.inThisDatabase(), sequence, database.QuoteText(table.Schema)))
	if err != nil || len(rows) == 0 {
		return err
	}
	used, err := strconv.ParseInt(rows[0][1], 10, 64)
	if err != nil {
		return err
	}
	return s.Exec(ctx, fmt.Sprintf("SELECT setval(%s, %d)", database.QuoteText(rows[0][0]), used))
}

// CheckReferences has nothing to do, since the catalog shows every foreign key to every user.
func (*session) CheckReferences(context.Context, database.Name) (bool, error) { return true, nil }
