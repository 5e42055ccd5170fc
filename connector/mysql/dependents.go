package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// viewsOf returns the FROM and WHERE clauses for the views that read a table, in any schema. The server stores the
// definition of a view with the full names of its tables.
func viewsOf(name database.Name) string {
	backquote := func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
	fullName := backquote(name.Schema) + "." + backquote(name.Table)
	return "FROM information_schema.views WHERE LOCATE(CAST(" + database.QuoteText(fullName) + " AS BINARY), CAST(view_definition AS BINARY)) > 0"
}

// Dependents lists what the user may see. The server itself refuses to drop a table that a hidden foreign key refers to.
func (cat catalog) Dependents(ctx context.Context, t *database.Table) (dependents []database.Dependent, _ error) {
	if err := cat.conn.checkHasRequiredKey(t); err != nil {
		return nil, err
	}
	keys, err := cat.ForeignKeys(ctx, t.Name, false)
	if err != nil {
		return nil, err
	}
	dependents = database.ForeignKeyDependents(t.Name, keys)
	for _, source := range []struct{ kind, query string }{
		{"view", "SELECT table_name " + viewsOf(t.Name)},
		{"index", "SELECT DISTINCT index_name FROM information_schema.statistics WHERE index_name <> 'PRIMARY' AND " + named("table_schema", "table_name", t.Name)},
		{"trigger", "SELECT trigger_name FROM information_schema.triggers WHERE " + named("event_object_schema", "event_object_table", t.Name)},
	} {
		rows, err := database.Texts(ctx, cat.conn, 1, source.query+" ORDER BY 1")
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			dependents = append(dependents, database.Dependent{What: fmt.Sprintf("the %s %q", source.kind, row[0]), Blocks: source.kind == "view"})
		}
	}
	return dependents, nil
}
