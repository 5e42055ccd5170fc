package postgres

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// fetchRows is the size of one FETCH, and so the most rows that an abandoned read has to discard.
const fetchRows = 32768

// A cursor reads the rows of a query. A query on a table uses a server-side cursor, so that it can be abandoned
// without canceling the transaction and losing the snapshot.
type cursor struct {
	*conn
	ctx        context.Context
	sql        string
	isDeclared bool // sql fetches from a server-side cursor
	formats    []int16
	result     *pgconn.ResultReader
}

func (cn *conn) Query(ctx context.Context, q database.Query) (database.Rows, error) {
	c := &cursor{conn: cn, ctx: ctx, sql: q.SQL, formats: make([]int16, q.Schema.NumFields())}
	for i, f := range q.Schema.Fields() {
		if f.Type.ID() == arrow.BINARY {
			c.formats[i] = 1
		}
	}
	if q.Of != nil {
		c.sql, c.isDeclared = fmt.Sprint("FETCH ", fetchRows, " FROM berth"), true
		err := cn.Exec(ctx, "DECLARE berth NO SCROLL CURSOR FOR "+q.SQL)
		if err == nil {
			err = cn.checkUnchanged(ctx, q.Of)
		}
		if err != nil {
			c.end()
			return nil, err
		}
	}
	return &database.TextRows{Query: q, Row: c.row, End: c.end}, nil
}

// checkUnchanged fails if a table has been rewritten since the snapshot was taken. After a TRUNCATE, for
// example, the table would look empty in the snapshot. It compares the snapshot's catalog with functions that
// read the current catalog.
func (cn *conn) checkUnchanged(ctx context.Context, t *database.Table) error {
	name := quoteTable(t.Name)
	result := cn.pg.ExecParams(ctx, `SELECT FROM pg_class c WHERE oid = $1::oid AND oid = to_regclass($2)
		AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
			AND (pg_identify_object_as_address('pg_class'::regclass, c.oid, attnum)).object_names[3] <> attname)
		AND NOT EXISTS (SELECT FROM pg_class p WHERE p.relfilenode <> 0 AND p.relfilenode IS DISTINCT FROM pg_relation_filenode(p.oid)
			AND p.oid IN (SELECT c.oid UNION SELECT relation FROM pg_locks WHERE pid = pg_backend_pid()))`,
		[][]byte{[]byte(t.Identity), []byte(name)}, nil, nil, nil).Read()
	if result.Err == nil && result.CommandTag.RowsAffected() == 0 {
		return connector.Errorf(connector.ErrChanged, "%s was truncated, altered or replaced after the Run began", name)
	}
	return classify(ctx, result.Err)
}

func (c *cursor) row() ([][]byte, error) {
	for {
		if c.result == nil {
			c.result = c.pg.ExecParams(c.ctx, c.sql, nil, nil, nil, c.formats)
		}
		if c.result.NextRow() {
			return c.result.Values(), nil
		}
		tag, err := c.result.Close()
		if c.result = nil; err != nil {
			return nil, classify(c.ctx, err)
		} else if !c.isDeclared || tag.RowsAffected() < fetchRows {
			return nil, io.EOF
		}
	}
}

// end closes the cursor and releases its locks. If that fails, the session's next query fails too.
func (c *cursor) end() {
	if c.result != nil {
		_, _ = c.result.Close()
	}
	if c.purpose == database.Reading && (c.isDeclared || c.pg.TxStatus() == 'E') {
		_ = c.Exec(c.ctx, "ROLLBACK TO SAVEPOINT idle")
	}
}
