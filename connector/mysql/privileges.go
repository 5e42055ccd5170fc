package mysql

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
)

// information_schema hides triggers and foreign keys from a user who lacks certain privileges. The functions here
// report whether the user would see them if they existed. They count only privileges that are granted to the user
// directly. A privilege through a role is treated as missing, which is the safe side.

// isGrantedToUser selects the current user's rows in the privilege tables of information_schema.
const isGrantedToUser = `REPLACE(grantee, '''', '') = CURRENT_USER()`

// privileges finds out what the user of a session may see and do.
type privileges struct{ conn *conn }

func (cn *conn) privileges() privileges { return privileges{cn} }

// hasGlobalPrivileges reports whether the user has all of some privileges ON *.*.
func (p privileges) hasGlobalPrivileges(ctx context.Context, privileges ...string) (bool, error) {
	count, err := database.Text(ctx, p.conn, fmt.Sprintf("SELECT count(DISTINCT privilege_type) FROM information_schema.user_privileges WHERE privilege_type IN (%s) AND %s",
		database.List(privileges, database.QuoteText), isGrantedToUser))
	return atoi(count) == len(privileges), err
}

// seesAllForeignKeys reports whether the user has a privilege on every table of the server.
func (p privileges) seesAllForeignKeys(ctx context.Context) (bool, error) {
	return p.hasGlobalPrivileges(ctx, "REFERENCES")
}

// maySwapTables reports whether the user is shown every trigger and every foreign key of the
// server, and may lock tables. Only then is it known that a swap leaves nothing behind.
func (p privileges) maySwapTables(ctx context.Context) (bool, error) {
	// With partial_revokes, which only MySQL has, a global privilege may leave out some schemas.
	partial, err := database.Text(ctx, p.conn, "SHOW VARIABLES WHERE variable_name = 'partial_revokes' AND value = 'ON'")
	if partial != "" || err != nil {
		return false, err
	}
	return p.hasGlobalPrivileges(ctx, "TRIGGER", "LOCK TABLES", "REFERENCES")
}

// hasVisibleTrigger reports whether the user is shown a trigger on a table.
func (p privileges) hasVisibleTrigger(ctx context.Context, name database.Name) (bool, error) {
	found, err := database.Text(ctx, p.conn, "SELECT 1 FROM information_schema.triggers WHERE "+named("event_object_schema", "event_object_table", name))
	return found != "", err
}

// mayHaveTrigger reports whether a table has a trigger, or could have one that the user is not shown.
// MariaDB lists a table's triggers to whoever may write to it, but MySQL only with the TRIGGER privilege.
func (p privileges) mayHaveTrigger(ctx context.Context, name database.Name) (bool, error) {
	if found, err := p.hasVisibleTrigger(ctx, name); found || err != nil || p.conn.isMariaDB {
		return found, err
	}
	const hasPrivilege = "privilege_type = 'TRIGGER' AND " + isGrantedToUser
	granted, err := database.Text(ctx, p.conn, fmt.Sprintf(`SELECT 1 FROM information_schema.user_privileges WHERE %[1]s
		UNION ALL SELECT 1 FROM information_schema.schema_privileges WHERE %[1]s AND CAST(%[2]s AS BINARY) LIKE CAST(table_schema AS BINARY) ESCAPE '\'
		UNION ALL SELECT 1 FROM information_schema.table_privileges WHERE %[1]s AND %[3]s`,
		hasPrivilege, database.QuoteText(name.Schema), named("table_schema", "table_name", name)))
	return granted == "", err
}
