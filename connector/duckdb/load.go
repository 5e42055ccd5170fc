package duckdb

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector/internal/database"
)

// A loader is a [database.Loader] that hands Arrow batches to DuckDB.
type loader struct {
	conn      conn
	dialect   database.Dialect
	catalog   *catalog
	scratches []string // the temporary tables that Scratch has created
}

func (l *loader) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	return classify(l.conn.db.Append(ctx, fmt.Sprintf("INSERT INTO %s (%s)", into, database.Names(columns)), rows))
}

// Scratch first inserts and deletes one row, to avoid a bug in DuckDB 2.0.0. If a transaction's only earlier
// insert into a table was a query with no rows, DuckDB loses a later insert of a row group or more.
func (l *loader) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	l.scratches = append(l.scratches, layout.Name)
	if err := database.ExecAll(ctx, l.conn, layout.Statements("")...); err != nil || rows == nil && !layout.IsFilledLater {
		return err
	}
	if err := database.ExecAll(ctx, l.conn, "INSERT INTO "+layout.Name+" DEFAULT VALUES", "DELETE FROM "+layout.Name); err != nil || rows == nil {
		return err
	}
	return l.Load(ctx, layout.Name, layout.All(), rows)
}

// dropScratchTables drops the temporary tables that Scratch has created.
func (l *loader) dropScratchTables(ctx context.Context) error {
	for _, name := range l.scratches {
		if err := l.conn.Exec(ctx, "DROP TABLE IF EXISTS temp.main."+name); err != nil {
			return err
		}
	}
	l.scratches = nil
	return nil
}

// Values passes a long list as one constant, because the time that DuckDB takes to bind separate values is
// quadratic in their number.
func (*loader) Values(_ context.Context, c database.Column, texts []string) (string, error) {
	if len(texts) <= 16 {
		return c.Literals(texts), nil
	}
	list, err := json.Marshal(texts)
	return fmt.Sprintf(`SELECT %s FROM (SELECT unnest(from_json(%s, '["VARCHAR"]')) AS v)`, fmt.Sprintf(c.Literal, "v"), database.QuoteText(string(list))), err
}

var nextValue = regexp.MustCompile(`^"?nextval"?\(('(?:[^']|'')*')\)$`)

// AdvanceSequences acts on the integer columns whose default is a call of nextval.
func (l *loader) AdvanceSequences(ctx context.Context, name database.Name, columns []database.Column) error {
	defaults, err := database.Texts(ctx, l.conn, 2, "SELECT column_name, column_default FROM duckdb_columns() WHERE data_type LIKE '%INT%' AND "+l.catalog.aboutTable(name))
	if err != nil {
		return err
	}
	for _, row := range defaults {
		call := nextValue.FindStringSubmatch(row[1])
		if call == nil || !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Name == row[0] }) {
			continue
		}
		if err := l.advanceSequence(ctx, name, row[0], call[1]); err != nil {
			return err
		}
	}
	return nil
}

// advanceSequence moves one sequence past the values of a column. sequence is its name as an SQL string literal.
func (l *loader) advanceSequence(ctx context.Context, table database.Name, column, sequence string) error {
	rows, err := database.Texts(ctx, l.conn, 2, fmt.Sprintf(`
		SELECT q.qualified, CASE WHEN increment_by > 0 THEN max(v) ELSE min(v) END AS used
		FROM (SELECT %s AS v FROM %s), (SELECT *, format('"{}"."{}"', replace(schema_name, '"', '""'), replace(sequence_name, '"', '""')) AS qualified
			FROM duckdb_sequences() WHERE %s AND lower(replace(%s, '"', '')) IN (
				lower(schema_name || '.' || sequence_name), CASE WHEN schema_name IN (%s, 'main') THEN lower(sequence_name) END)
			ORDER BY schema_name = 'main' LIMIT 1) q
		WHERE v BETWEEN min_value AND max_value AND sign(increment_by) * (v::HUGEINT - coalesce(last_value, start_value)) >= 0
		GROUP BY q.qualified, increment_by`,
		database.Quote(column), l.dialect.Table(table), l.catalog.inThisDatabase(), sequence, database.QuoteText(table.Schema)))
	if err != nil || len(rows) == 0 {
		return err
	}
	used, err := strconv.ParseInt(rows[0][1], 10, 64)
	if err != nil {
		return err
	}
	return l.conn.Exec(ctx, fmt.Sprintf("SELECT setval(%s, %d)", database.QuoteText(rows[0][0]), used))
}
