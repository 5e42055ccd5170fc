package duckdb

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

func (s *session) Drop(ctx context.Context, a *database.Alteration) error {
	table := s.dialect.Table(a.Old.Name)
	if err := a.Recheck(); err != nil {
		return err
	}
	if err := s.Exec(ctx, "DROP TABLE "+table); err != nil {
		return err
	}
	if err := database.ForgetCheckpoint(ctx, s, a.Old.Name); err != nil {
		return err
	}
	return a.Fill(table)
}

// Dependents finds views by their text, since DuckDB does not record what a view uses.
func (cat *catalog) Dependents(ctx context.Context, t *database.Table) (dependents []database.Dependent, _ error) {
	keys, err := cat.ForeignKeys(ctx, t.Name, false)
	if err != nil {
		return nil, err
	}
	dependents = database.ForeignKeyDependents(t.Name, keys)
	rows, err := database.Texts(ctx, cat.conn, 3, "SELECT 'index', index_name, '' FROM duckdb_indexes() WHERE "+cat.aboutTable(t.Name)+
		" UNION ALL SELECT 'trigger', trigger_name, '' FROM duckdb_triggers() WHERE "+cat.aboutTable(t.Name)+
		" UNION ALL SELECT 'view', view_name, sql FROM duckdb_views() WHERE NOT internal AND "+cat.inThisDatabase()+" ORDER BY 1, 2")
	for _, row := range rows {
		kind, name, definition := row[0], row[1], row[2]
		if kind != "view" || ddl.ReadsTable(definition, t.Table, t.Schema, cat.dialect.Catalog) {
			dependents = append(dependents, database.Dependent{What: fmt.Sprintf("the %s %q", kind, name), Blocks: kind == "view"})
		}
	}
	return dependents, err
}
