package duck

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	api "github.com/duckdb/duckdb-go-bindings"
)

const (
	// rowGroupSize is the number of rows that one thread of DuckDB scans and compresses at a time.
	rowGroupSize = 122_880

	rowNumbersTable = "temp.main._berth_numbers"
)

// Append inserts rows, and keeps their order. The argument insert is an INSERT statement
// without its query, such as "INSERT INTO t (a, b)".
//
// DuckDB inserts both in parallel and in order only from a source whose parts it can number,
// which rules out an appender and a table function. A large input therefore goes in by
// scanning a table of row numbers, through a function that returns the row for each number.
func (d *DB) Append(ctx context.Context, insert string, rows array.RecordReader) error {
	buffer := &rowBuffer{reader: rows, maxRows: rowGroupSize * min(runtime.GOMAXPROCS(0), 8)}
	defer buffer.release()
	if err := buffer.fill(); err != nil {
		return err
	}
	if buffer.atEnd && buffer.len() < rowGroupSize {
		return d.appendSerially(ctx, insert, rows.Schema(), buffer.batches)
	}
	rowType, err := carrierOf(arrow.StructOf(rows.Schema().Fields()...))
	if err != nil {
		return err
	}
	// A function cannot be removed from the database, so each call needs a new name.
	rowFunction := "_berth_row_" + strings.ToLower(rand.Text())
	err = d.AddFunction(rowFunction, rowType, func(_ context.Context, numbers arrow.Array) (arrow.Array, error) {
		return buffer.structs(rowType.(*arrow.StructType), numbers.(*array.Int32).Int32Values())
	})
	if err != nil {
		return err
	}
	err = d.insertBuffers(ctx, insert, rowFunction, buffer)
	return cmp.Or(err, d.Exec(ctx, "DROP TABLE "+rowNumbersTable))
}

// insertBuffers creates the table of row numbers, and runs one INSERT for each filling of the buffer.
func (d *DB) insertBuffers(ctx context.Context, insert, rowFunction string, buffer *rowBuffer) error {
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s AS SELECT range::INTEGER AS n FROM range(%d)", rowNumbersTable, buffer.maxRows)
	if err := d.Exec(ctx, create); err != nil {
		return err
	}
	for buffer.len() > 0 {
		query := fmt.Sprintf("SELECT r.* FROM (SELECT %s(n) AS r FROM %s WHERE n < %d)", rowFunction, rowNumbersTable, buffer.len())
		if err := d.Exec(ctx, insert+" "+query); err != nil {
			return err
		}
		d.evictBlocks()
		if err := buffer.fill(); err != nil {
			return err
		}
	}
	return nil
}

// fileStatements is read-locked by every running statement on a database file.
var fileStatements sync.RWMutex

// evictBlocks frees the blocks that have been written, which DuckDB would otherwise cache until
// memory is nearly full. The only way is to lower the memory limit for a moment. That could
// make another statement fail, so evictBlocks does nothing while one is running.
func (d *DB) evictBlocks() {
	if !fileStatements.TryLock() {
		return
	}
	defer fileStatements.Unlock()
	for _, sql := range []string{"SET memory_limit = '12MB'", "RESET memory_limit"} {
		var result api.Result
		api.Query(d.conn, sql, &result) // If too much is in use, this fails and changes nothing.
		api.DestroyResult(&result)
	}
}
