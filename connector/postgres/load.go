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

// Load copies rows in binary, by way of a table of text if a column has no binary form here.
func (s *session) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	if !slices.ContainsFunc(columns, func(c database.Column) bool { return c.Tag == 0 }) {
		return s.copy(ctx, into, columns, rows)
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
	if err := s.copy(ctx, via, texts, rows); err != nil {
		return err
	}
	casts := database.List(columns, func(c database.Column) string { return database.Quote(c.Name) + "::" + c.Native })
	return s.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", into, database.Names(columns), casts, via))
}

func (s *session) copy(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	data := newCopyData(columns, rows)
	_, err := s.conn.CopyFrom(ctx, data, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", into, database.Names(columns)))
	return cmp.Or(data.stop(), classify(ctx, err))
}

func (s *session) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	if err := database.ExecAll(ctx, s, layout.Statements("ON COMMIT DROP")...); err != nil {
		return err
	}
	if err := s.Load(ctx, database.ScratchTable, layout.All(), rows); err != nil {
		return err
	}
	return s.Exec(ctx, "ANALYZE "+database.ScratchTable)
}
