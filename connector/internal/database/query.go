package database

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Query is a SELECT of the Read forms of some columns.
type Query struct {
	SQL    string
	Schema *arrow.Schema // of its batches
	Mem    memory.Allocator

	// Of, if set, is the table as Describe returned it. The query must fail with connector.ErrChanged if the
	// table has since been changed by a statement that ignores snapshots, such as TRUNCATE.
	Of *Table
}

// Rows are the result of a [Query].
type Rows interface {
	// Next returns a batch that the caller then owns, or [io.EOF] after the last.
	Next() (arrow.RecordBatch, error)
	Close()
}

// Texts runs a query with n columns and a small result, and returns each cell as text. NULL becomes "".
func Texts(ctx context.Context, s Querier, n int, sql string) (all [][]string, err error) {
	fields := make([]arrow.Field, n)
	for i := range fields {
		fields[i] = arrow.Field{Type: arrow.BinaryTypes.String, Nullable: true}
	}
	err = eachBatch(ctx, s, sql, arrow.NewSchema(fields, nil), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			texts := make([]string, n)
			for i, arr := range batch.Columns() {
				if arr.IsValid(row) {
					texts[i] = string([]byte(arr.(*array.String).Value(row))) // A copy: the array is recycled.
				}
			}
			all = append(all, texts)
		}
		return nil
	})
	return all, err
}

// Text returns the first cell of a result, or "" if it has no rows.
func Text(ctx context.Context, s Querier, sql string) (string, error) {
	rows, err := Texts(ctx, s, 1, sql)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func eachBatch(ctx context.Context, s Querier, sql string, schema *arrow.Schema, use func(arrow.RecordBatch) error) error {
	rows, err := s.Query(ctx, Query{SQL: sql, Schema: schema, Mem: pool.Allocator})
	if err != nil {
		return err
	}
	defer rows.Close()
	return drain(rows, use)
}

func drain(rows Rows, use func(arrow.RecordBatch) error) error {
	for {
		batch, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		} else if err != nil {
			return err
		}
		err = use(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
}

// ExecAll runs statements until one fails.
func ExecAll(ctx context.Context, s Querier, statements ...string) error {
	for _, sql := range statements {
		if err := s.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
