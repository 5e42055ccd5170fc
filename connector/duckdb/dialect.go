package duckdb

import (
	"github.com/berthdata/berth/connector/internal/database"
)

// newDialect returns the dialect for the database that DuckDB has attached under the given name.
func newDialect(databaseName string) database.Dialect {
	d := database.Dialect{
		Schema: "main", Catalog: databaseName, MakesSchemas: true, IgnoresCase: true, CheckOrder: checkOrder,
		Column: newColumn, Cast: database.StandardCast, RowSQL: rowSQL(),
		CheckName: func(string) error { return nil },
		Hash: func(t *database.Table) string {
			return "hash(" + database.List(t.Columns, func(c database.Column) string { return "t." + database.Quote(c.Name) }) + ")"
		},
	}
	d.Comment = func(t *database.Table) []string {
		return []string{"COMMENT ON TABLE " + d.Table(t.Name) + " IS " + database.QuoteText(t.Comment)}
	}
	return d
}

func rowSQL() database.RowSQL {
	return database.RowSQL{
		Text: func(_ database.Column, value string) string { return "(CAST(" + value + " AS VARCHAR) COLLATE C)" },
		Digest: func(texts []string) string {
			return "sha256(concat_ws(',', " + database.List(texts, func(text string) string {
				return "coalesce(strlen(" + text + ") || ':' || " + text + ", '')"
			}) + "))"
		},
		Differs: "(%s IS DISTINCT FROM %s)", Same: "(%s IS NOT DISTINCT FROM %s)",
		RowID: []string{"rowid"}, UpdatesSlowly: true, ChecksEachRow: true,
	}
}
