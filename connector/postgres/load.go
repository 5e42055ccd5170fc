package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector/internal/database"
)

// A loader is a [database.Loader] that uses COPY.
type loader struct {
	conn       *conn
	textTables int // how many temporary tables of text Load has created
}

// Load inserts rows with a binary COPY. If a column's type has no binary encoder here, the rows go into a
// temporary table of text first, and are cast from there.
func (l *loader) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	if !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Tag == 0 }) {
		_, err := l.copy(ctx, into, columns, rows)
		return err
	}
	texts := slices.Clone(columns)
	for i, c := range texts {
		if c.Tag != 0 {
			continue
		}
		if texts[i].Tag, texts[i].Native = oidText, "text"; c.Wire.ID() == arrow.LIST {
			texts[i].Native = "text[]"
		}
	}
	l.textTables++
	via := fmt.Sprint("_berth_text_", l.textTables)
	if err := l.conn.Exec(ctx, "CREATE TEMPORARY TABLE "+via+" ("+database.List(texts, database.Declare)+") ON COMMIT DROP"); err != nil {
		return err
	}
	copied, err := l.copy(ctx, via, texts, rows)
	if err != nil {
		return err
	}
	casts := database.List(columns, func(c database.Column) string { return database.Quote(c.Name) + "::" + c.Native })
	inserted, err := l.conn.Modify(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", into, database.Names(columns), casts, via))
	return cmp.Or(err, database.CheckAffected(into, "inserted", inserted, copied))
}

// copy runs one COPY and returns the number of rows. It fails if a trigger has skipped any.
func (l *loader) copy(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) (int64, error) {
	counted := &countedRows{RecordReader: rows}
	data := newCopyData(columns, counted)
	tag, err := l.conn.pg.CopyFrom(ctx, data, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", into, database.Names(columns)))
	if err := cmp.Or(data.stop(), classify(ctx, err)); err != nil {
		return 0, err
	}
	return counted.rows, database.CheckAffected(into, "inserted", tag.RowsAffected(), counted.rows)
}

type countedRows struct {
	array.RecordReader
	rows int64
}

func (c *countedRows) Next() bool {
	more := c.RecordReader.Next()
	if more {
		c.rows += c.RecordBatch().NumRows()
	}
	return more
}

func (l *loader) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	if err := database.ExecAll(ctx, l.conn, layout.Statements("ON COMMIT DROP")...); err != nil {
		return err
	}
	if rows != nil {
		if err := l.Load(ctx, layout.Name, layout.All(), rows); err != nil {
			return err
		}
	}
	if len(layout.Key) == 0 {
		return nil
	}
	return l.conn.Exec(ctx, "ANALYZE "+layout.Name+" ("+database.Names(layout.Key)+")")
}

func (*loader) Values(_ context.Context, c database.Column, texts []string) (string, error) {
	return c.Literals(texts), nil
}

// AdvanceSequences skips a sequence unless the user may both read and set it.
func (l *loader) AdvanceSequences(ctx context.Context, name database.Name, columns []database.Column) error {
	table := quoteTable(name)
	sequences, err := database.Texts(ctx, l.conn, 5, `
		SELECT attname, seqrelid::regclass, seqincrement > 0, seqmin, seqmax FROM pg_attribute LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
		JOIN pg_sequence ON seqrelid IN (
			SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i'
			UNION SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND pg_get_expr(adbin, adrelid) ~ '^nextval\([^()]*\)$')
		WHERE attrelid = `+database.QuoteText(table)+`::regclass AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype)
			AND has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE')`)
	if err != nil {
		return err
	}
	for _, row := range sequences {
		column, sequence, extreme, beyond := row[0], row[1], "max", ">="
		if !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Name == column }) {
			continue
		} else if row[2] != "t" {
			extreme, beyond = "min", "<="
		}
		err := l.conn.Exec(ctx, fmt.Sprintf(`SELECT setval(%s, used::bigint) FROM (SELECT %s(%s) AS used FROM %s WHERE %[3]s BETWEEN %[5]s AND %s) t, %s WHERE used %s last_value`,
			database.QuoteText(sequence), extreme, database.Quote(column), table, row[3], row[4], sequence, beyond))
		if err != nil {
			return err
		}
	}
	return nil
}
