package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A hidden key is an invisible AUTO_INCREMENT column that is a table's primary key only because
// the server wants every table to have one. Berth treats such a table as having neither the
// column nor a key.
const (
	ownKeyColumn       = "_berth_row_id"
	generatedKeyColumn = "my_row_id" // added by sql_generate_invisible_primary_key
)

// hiddenKey returns the definition of the hidden key for a table that has no primary key, or "" if the server needs
// none. It is also used if the server would generate a key, since the rows may have a column with that key's name.
// The column is invisible in MariaDB, and in MySQL from 8.0.23.
func (s serverSettings) hiddenKey() string {
	if !s.requiresKeys && !s.generatesKeys {
		return ""
	}
	return database.Quote(ownKeyColumn) + " bigint unsigned NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */ /*M! INVISIBLE */ PRIMARY KEY"
}

// isHiddenKey reports whether a column is a hidden key, given its "extra" from information_schema.
func isHiddenKey(t *database.Table, column, extra string) bool {
	isGenerated := column == generatedKeyColumn && strings.Contains(extra, "auto_increment") && strings.Contains(extra, "INVISIBLE")
	return (isGenerated || column == ownKeyColumn) && slices.Equal(t.Key, []string{column})
}

// dropHiddenKeys clears the Key of each table whose key is hidden. It is for tables that were listed without
// their columns.
func (cat catalog) dropHiddenKeys(ctx context.Context, tables []database.Table) error {
	candidates := map[database.Name]*database.Table{}
	for i, t := range tables {
		if slices.Contains(t.Key, ownKeyColumn) || slices.Contains(t.Key, generatedKeyColumn) {
			candidates[t.Name] = &tables[i]
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	rows, err := database.Texts(ctx, cat.conn, 4, "SELECT table_schema, table_name, column_name, extra FROM information_schema.columns WHERE column_name IN ("+
		database.List([]string{ownKeyColumn, generatedKeyColumn}, database.QuoteText)+")")
	for _, row := range rows {
		if t := candidates[database.Name{Schema: row[0], Table: row[1]}]; t != nil && isHiddenKey(t, row[2], row[3]) {
			t.Key, t.HasHiddenKey = nil, true
		}
	}
	return err
}

// prepareTable is [database.Dialect.PrepareTable]. A table that Berth created before the server
// began to require keys gets a hidden one, without which it could not be altered or copied.
func (s *session) prepareTable(ctx context.Context, t *database.Table, primaryKey []string) error {
	var addition string
	switch {
	case len(primaryKey) > 0:
		addition = database.PrimaryKey(primaryKey)
	case s.settings.requiresKeys && t.Identity != "":
		addition = "COLUMN " + s.settings.hiddenKey()
	default:
		return nil
	}
	return database.ExecAll(ctx, s, "ALTER TABLE "+quoteTable(t.Name)+" ADD "+addition, "START TRANSACTION")
}

// checkHasRequiredKey refuses a [redefinition] of a table that the server would not alter, because it has no primary
// key. A table that Berth created passes, since prepareTable gives it one.
func (cn *conn) checkHasRequiredKey(t *database.Table) error {
	if !cn.settings.requiresKeys || cn.isMariaDB || len(t.Key) > 0 || t.HasHiddenKey || t.Identity != "" {
		return nil
	}
	return connector.Errorf(connector.ErrUnsupported, "%q has no primary key, and with sql_require_primary_key MySQL runs no ALTER TABLE on such a table, "+
		"which Berth needs to alter or drop it; add a primary key first", t.Table)
}
