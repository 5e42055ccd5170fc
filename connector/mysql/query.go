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
	*session
	ctx       context.Context
	statement driver.Stmt
	rows      driver.Rows
	values    []driver.Value
	cells     [][]byte
	text      []byte
	ended     bool
	unlocks   bool
}

func (s *session) Query(ctx context.Context, q database.Query) (_ database.Rows, err error) {
	c := &cursor{session: s, ctx: ctx, unlocks: q.Of != nil || s.purpose == database.Reading && !s.isChecking}
	if err := s.checkLength(q.SQL); err != nil {
		return nil, err
	}
	if q.Of != nil {
		s.isChecking = true
		// This takes a metadata lock, so the table cannot be renamed.
		if err = s.Exec(ctx, "SELECT 1 FROM "+s.Dialect().Table(q.Of.Name)+" LIMIT 0"); err == nil {
			err = tableSwapper{s}.checkUnchanged(ctx, q.Of)
		}
		s.isChecking = false
	}
	if err == nil {
		err = classify(ctx, c.start(q.SQL))
	}
	if err != nil {
		c.end()
		return nil, err
	}
	return &database.TextRows{Query: q, Row: c.row, End: c.end}, nil
}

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
		_ = c.Exec(c.ctx, "ROLLBACK TO SAVEPOINT idle")
	}
}

// interrupt kills the query, so that Close need not read the rest of a long result. That takes a second
// connection.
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
