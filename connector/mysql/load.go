package mysql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/text/render"
)

// A loader is a [database.Loader] that uses INSERT statements with many rows.
type loader struct {
	conn      *conn
	lists     int      // how many temporary tables Values has created
	scratches []string // the temporary tables that Scratch has created
}

// takeCleanup returns the statements that drop the loader's temporary tables, and forgets those tables.
func (l *loader) takeCleanup() (statements []string) {
	if len(l.scratches) > 0 {
		statements = append(statements, "DROP TEMPORARY TABLE IF EXISTS "+strings.Join(l.scratches, ", "))
		l.scratches = nil
	}
	for ; l.lists > 0; l.lists-- {
		statements = append(statements, "DROP TEMPORARY TABLE IF EXISTS "+listTable(l.lists))
	}
	return statements
}

// statementBytes returns the size of one INSERT, unless a single row is larger. LOAD DATA LOCAL is not used:
// most servers forbid it, and it turns errors into warnings.
func (l *loader) statementBytes() int { return min(512<<10, l.conn.settings.maxStatement) }

func (l *loader) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) (err error) {
	sql := fmt.Appendf(nil, "INSERT INTO %s (%s) VALUES ", into, database.Names(columns))
	head, limit := len(sql), l.statementBytes()
	// flush inserts the rows before end, and keeps the rest for the next statement.
	flush := func(end int) error {
		statement := string(sql[:end-1])
		sql = append(sql[:head], sql[end:]...)
		return l.conn.Exec(ctx, statement)
	}
	literals := make([]render.Func, len(columns))
	for rows.Next() {
		batch := rows.RecordBatch()
		for i, arr := range batch.Columns() {
			if literals[i], err = literalsOf(arr); err != nil {
				return err
			}
		}
		for row := range int(batch.NumRows()) {
			rowStart := len(sql)
			if sql = appendRow(sql, batch.Columns(), literals, row); len(sql) <= limit || rowStart == head {
				continue
			}
			if err := flush(rowStart); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil || len(sql) == head {
		return err
	}
	return flush(len(sql))
}

func appendRow(sql []byte, columns []arrow.Array, literals []render.Func, row int) []byte {
	sql = append(sql, '(')
	for i, arr := range columns {
		if arr.IsNull(row) {
			sql = append(sql, "NULL,"...)
		} else {
			sql = append(literals[i](sql, row), ',')
		}
	}
	return append(sql[:len(sql)-1], "),"...)
}

func literalsOf(arr arrow.Array) (render.Func, error) {
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return literalsOf(arr.Storage())
	case *array.String:
		return func(dst []byte, row int) []byte { return appendQuoted(dst, arr.Value(row)) }, nil
	case *array.Binary:
		return func(dst []byte, row int) []byte {
			return append(hex.AppendEncode(append(dst, "X'"...), arr.Value(row)), '\'')
		}, nil
	case *array.Float32: // MySQL parses a number without an exponent as a decimal.
		return func(dst []byte, row int) []byte {
			return strconv.AppendFloat(dst, float64(arr.Value(row)), 'e', -1, 64)
		}, nil
	case *array.Float64:
		return func(dst []byte, row int) []byte { return strconv.AppendFloat(dst, arr.Value(row), 'e', -1, 64) }, nil
	case *array.Date32, *array.Time64, *array.Timestamp:
		text, err := render.Text(arr)
		return func(dst []byte, row int) []byte {
			return append(bytes.TrimSuffix(text(append(dst, '\''), row), []byte{'Z'}), '\'')
		}, err
	}
	return render.Text(arr)
}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '\'')
	for {
		before, after, found := strings.Cut(text, "'")
		if dst = append(append(dst, before...), '\''); !found {
			return dst
		}
		dst, text = append(dst, '\''), after
	}
}

// Scratch creates the table in one statement, since an ALTER TABLE would commit the transaction.
func (l *loader) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	var parts []string
	for _, c := range layout.Declared() {
		parts = append(parts, database.Declare(c))
	}
	if len(layout.Key) > 0 {
		parts = append(parts, "KEY ("+database.List(layout.Key, func(c database.Column) string {
			if most := min(keyChars/len(layout.Key), 255); max(c.Chars, c.Bytes) >= most || strings.HasPrefix(c.Native, "long") {
				return fmt.Sprintf("%s(%d)", database.Quote(c.Name), most)
			}
			return database.Quote(c.Name)
		})+")")
	}
	if l.conn.settings.hiddenKey() != "" {
		parts = append(parts, l.conn.settings.hiddenKey())
	}
	declared := ""
	if parts != nil {
		declared = "(" + strings.Join(parts, ", ") + ")"
	}
	l.scratches = append(l.scratches, layout.Name)
	if err := l.conn.Exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s %s ENGINE = InnoDB %s", layout.Name, declared, layout.Like)); err != nil || rows == nil {
		return err
	}
	return l.Load(ctx, layout.Name, layout.All(), rows)
}

// AdvanceSequences has nothing to do, since AUTO_INCREMENT follows the values that are inserted.
func (*loader) AdvanceSequences(context.Context, database.Name, []database.Column) error { return nil }
