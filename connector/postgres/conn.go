package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A conn is a [database.Querier] for one connection to the server.
type conn struct {
	pg      *pgconn.PgConn
	purpose database.Purpose // what the connection is being used for
}

func (cn *conn) Exec(ctx context.Context, sql string) error {
	return classify(ctx, cn.pg.Exec(ctx, sql).Close())
}

func (cn *conn) Modify(ctx context.Context, sql string) (int64, error) {
	result := cn.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	return result.CommandTag.RowsAffected(), classify(ctx, result.Err)
}

// queryJSON runs a query whose result is one JSON value, and decodes that value.
func (cn *conn) queryJSON(ctx context.Context, into any, query string) error {
	text, err := database.Text(ctx, cn, query)
	if err != nil || text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

func (cn *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = cn.pg.Close(ctx)
}

// classify wraps an error from the server in the matching sentinel of package connector.
func classify(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ok:
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	text := strings.TrimSuffix("PostgreSQL: "+refusal.Message+": "+refusal.Detail, ": ")
	if refusal.Hint != "" {
		text += " (" + refusal.Hint + ")"
	}
	switch code := refusal.Code; {
	case code == "23505" && refusal.SchemaName != "pg_catalog": // In the catalog, another writer has created the same table.
		return database.Duplicate(text)
	case code == "23505" || code == "42P07" || code == "55P03" || code == "40001" || code == "40P01":
		return connector.Errorf(connector.ErrConflict, "%s", text)
	case code == "42P01" || code == "42703": // Statements name only tables and columns that existed when they were described.
		return connector.Errorf(connector.ErrChanged, "%s", text)
	case strings.Contains("08 40 53 57 58 XX", code[:min(len(code), 2)]): // The server has failed.
		return errors.New(text)
	}
	return connector.Errorf(connector.ErrInvalid, "%s", text)
}
