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

// Load inserts rows with a binary COPY. If a column's type has no binary encoder here, the rows go into a
// temporary table of text first, and are cast from there.
func (s *session) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	if !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Tag == 0 }) {
		_, err := s.copy(ctx, into, columns, rows)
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
	s.loads++
	via := fmt.Sprint("_berth_text_", s.loads)
	if err := s.Exec(ctx, "CREATE TEMPORARY TABLE "+via+" ("+database.List(texts, database.Declare)+") ON COMMIT DROP"); err != nil {
		return err
	}
	copied, err := s.copy(ctx, via, texts, rows)
	if err != nil {
		return err
	}
	casts := database.List(columns, func(c database.Column) string { return database.Quote(c.Name) + "::" + c.Native })
	inserted, err := s.Modify(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", into, database.Names(columns), casts, via))
	return cmp.Or(err, database.CheckAffected(into, "inserted", inserted, copied))
}

// copy runs one COPY and returns the number of rows. It fails if a trigger has skipped any.
func (s *session) copy(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) (int64, error) {
	counted := &countedRows{RecordReader: rows}
	data := newCopyData(columns, counted)
	tag, err := s.conn.CopyFrom(ctx, data, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", into, database.Names(columns)))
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

func (s *session) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	if err := database.ExecAll(ctx, s, layout.Statements("ON COMMIT DROP")...); err != nil {
		return err
	}
	if rows != nil {
		if err := s.Load(ctx, layout.Name, layout.All(), rows); err != nil {
			return err
		}
	}
	if len(layout.Key) == 0 {
		return nil
	}
	return s.Exec(ctx, "ANALYZE "+layout.Name+" ("+database.Names(layout.Key)+")")
}
