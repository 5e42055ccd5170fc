package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"strconv"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A cursor reads the rows of a prepared statement. Prepared statements use the binary protocol, which sends
// floats exactly.
type cursor struct {
	*conn
	ctx       context.Context
	statement driver.Stmt
	rows      driver.Rows
	values    []driver.Value
	cells     [][]byte
	text      []byte
	ended     bool
	unlocks   bool
}

// Query first makes sure that the table q.Of, if there is one, has not been replaced since the snapshot was taken.
func (s *session) Query(ctx context.Context, q database.Query) (database.Rows, error) {
	if q.Of == nil {
		return s.conn.Query(ctx, q)
	}
	if err := s.checkLength(q.SQL); err != nil {
		return nil, err
	}
	s.isChecking = true
	// This takes a metadata lock, so the table cannot be renamed.
	err := s.Exec(ctx, "SELECT 1 FROM "+quoteTable(q.Of.Name)+" LIMIT 0")
	if err == nil {
		err = tableSwapper{s}.checkUnchanged(ctx, q.Of)
	}
	s.isChecking = false
	if err != nil {
		s.releaseReadLocks(ctx)
		return nil, err
	}
	return s.conn.Query(ctx, q)
}

func (cn *conn) Query(ctx context.Context, q database.Query) (database.Rows, error) {
	if err := cn.checkLength(q.SQL); err != nil {
		return nil, err
	}
	c := &cursor{conn: cn, ctx: ctx, unlocks: q.Of != nil || cn.purpose == database.Reading && !cn.isChecking}
	if err := classify(ctx, c.start(q.SQL)); err != nil {
		c.end()
		return nil, err
	}
	return &database.TextRows{Query: q, Row: c.row, End: c.end}, nil
}

// releaseReadLocks releases the metadata locks that reads have taken, and keeps the snapshot. If that fails, the
// next query fails too.
func (cn *conn) releaseReadLocks(ctx context.Context) { _ = cn.Exec(ctx, "ROLLBACK TO SAVEPOINT idle") }

func (c *cursor) start(sql string) (err error) {
	if c.statement, err = c.link.PrepareContext(c.ctx, sql); err != nil {
		c.statement = nil
		return err
	}
	rows, err := c.statement.(driver.StmtQueryContext).QueryContext(c.ctx, nil)
	if err == nil {
		c.rows, c.values, c.cells = rows, make([]driver.Value, len(rows.Columns())), make([][]byte, len(rows.Columns()))
	}
	return err
}

func (c *cursor) row() ([][]byte, error) {
	if err := c.rows.Next(c.values); err == io.EOF { //nolint:errorlint // A lost connection is another error.
		c.ended = true
		return nil, err
	} else if err != nil {
		c.ended = true
		return nil, classify(c.ctx, err)
	}
	c.text = c.text[:0]
	for i, value := range c.values {
		start := len(c.text)
		switch v := value.(type) {
		case nil:
			c.cells[i] = nil
			continue
		case []byte:
			if c.cells[i] = v; v == nil {
				c.cells[i] = []byte{}
			}
			continue
		case int64:
			c.text = strconv.AppendInt(c.text, v, 10)
		case float32:
			c.text = scalar.AppendFloat(c.text, float64(v))
		case float64:
			c.text = scalar.AppendFloat(c.text, v)
		default:
			c.text = fmt.Append(c.text, v)
		}
		c.cells[i] = c.text[start:]
	}
	return c.cells, nil
}

// end stops the query and releases its locks. If that fails, the session's next query fails too.
func (c *cursor) end() {
	if c.rows != nil {
		c.interrupt()
		_ = c.rows.Close()
	}
	if c.statement != nil {
		_ = c.statement.Close()
	}
	if c.unlocks {
		c.releaseReadLocks(c.ctx)
	}
}

// interrupt kills the query, so that Close need not read the rest of a long result. Killing needs a second
// connection, so it first reads some rows in case the result ends soon.
func (c *cursor) interrupt() {
	const fewRows = 10_000
	for n := 0; n < fewRows && !c.ended; n++ {
		c.ended = c.rows.Next(c.values) != nil
	}
	if c.ended {
		return
	}
	if other, err := open(c.ctx, c.server); err == nil {
		_ = other.Exec(c.ctx, "KILL QUERY "+c.id)
		other.Close()
	}
}
