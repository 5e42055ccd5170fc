package duckdb

import (
	"context"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// checkRenames refuses the renames that DuckDB would, and those that would break a trigger.
func (al alterer) checkRenames(ctx context.Context, a *database.Alteration) error {
	renamed := slices.DeleteFunc(slices.Sorted(maps.Keys(a.Renames)), func(name string) bool { return a.Action(name) == database.Add })
	if len(a.Renames) == 0 {
		return nil
	}
	keys, err := al.catalog.ForeignKeys(ctx, a.Old.Name, false)
	if err != nil {
		return err
	} else if len(keys) > 0 {
		return a.Refuse("a foreign key of %q refers to it, and DuckDB can only add columns to such a table", keys[0].Child.Table)
	}
	where := " WHERE " + al.catalog.aboutTable(a.Old.Name)
	rows, err := database.Texts(ctx, al.conn, 2,
		`SELECT 'a foreign key', '"' || replace(unnest(constraint_column_names), '"', '""') || '"' FROM duckdb_constraints()`+where+" AND constraint_type = 'FOREIGN KEY'"+
			` UNION ALL SELECT 'the trigger "' || trigger_name || '"', sql FROM duckdb_triggers()`+where)
	for _, row := range rows {
		if used := ddl.Mentions(row[1], renamed); used != nil {
			return a.Refuse("DuckDB cannot rename the column %q while %s uses it", used[0], row[0])
		}
	}
	return err
}

// renameColumns carries out the renames of an alteration. DuckDB renames no column of a table that has an index, so
// the indexes are dropped, and then created again on the new names.
func (al alterer) renameColumns(ctx context.Context, a *database.Alteration) error {
	if len(a.Renames) == 0 {
		return nil
	}
	indexes, err := database.Texts(ctx, al.conn, 3, "SELECT index_name, sql, comment FROM duckdb_indexes() WHERE "+al.catalog.aboutTable(a.Old.Name))
	if err != nil {
		return err
	}
	var drops, creates []string
	for _, row := range indexes {
		index, statement, comment := al.dialect.Table(database.Name{Schema: a.Old.Schema, Table: row[0]}), row[1], row[2]
		drops, creates = append(drops, "DROP INDEX "+index), append(creates, ddl.RenameInIndex(statement, a.Renames))
		if comment != "" {
			creates = append(creates, "COMMENT ON INDEX "+index+" IS "+database.QuoteText(comment))
		}
	}
	return database.ExecAll(ctx, al.conn, slices.Concat(drops, database.RenameStatements(al.dialect.Table(a.New.Name), a.Renames), creates)...)
}
