package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A link is the driver's own connection. It is used directly, to avoid the automatic retries of database/sql.
type link interface {
	driver.Conn
	driver.ExecerContext
	driver.ConnPrepareContext
}

// A conn is a [database.Querier] for one connection to the server.
type conn struct {
	link      link
	server    driver.Connector // opens further connections to the same server
	id        string           // the server's ID for the connection
	isMariaDB bool
	settings  serverSettings

	purpose    database.Purpose // what the connection is being used for
	isChecking bool             // a read has begun, and other queries must not release its lock
}

func (cn *conn) Exec(ctx context.Context, sql string) error {
	if err := cn.checkLength(sql); err != nil {
		return err
	}
	_, err := cn.link.ExecContext(ctx, sql, nil)
	return classify(ctx, err)
}

// Modify counts the rows that an UPDATE matches, whether or not they change, because the connection sets
// ClientFoundRows.
func (cn *conn) Modify(ctx context.Context, sql string) (int64, error) {
	if err := cn.checkLength(sql); err != nil {
		return 0, err
	}
	result, err := cn.link.ExecContext(ctx, sql, nil)
	if err != nil {
		return 0, classify(ctx, err)
	}
	return result.RowsAffected()
}

func (cn *conn) Close() { _ = cn.link.Close() }

// classify wraps an error from the server in the matching sentinel of package connector.
func classify(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ok:
		return fmt.Errorf("MySQL: %w", err)
	}
	switch refusal.Number {
	case 1062:
		return database.Duplicate("MySQL: " + refusal.Message)
	case 1050, 1205, 1213: // the table exists, lock wait timeout, deadlock
		return connector.Errorf(connector.ErrConflict, "MySQL: %s", refusal.Message)
	case 1054, 1146, 1412: // a column or a table has been dropped or redefined since it was described
		return connector.Errorf(connector.ErrChanged, "MySQL: %s", refusal.Message)
	case 1021, 1030, 1053, 1114, 1180, 1317, 1927: // The server has failed, or was told to stop.
		return fmt.Errorf("MySQL: %s", refusal.Message)
	}
	return connector.Errorf(connector.ErrInvalid, "MySQL: %s", refusal.Message)
}
