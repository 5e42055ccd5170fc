package duck

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Check binds a query without running it. It returns the schema of the result, or nil for a
// PIVOT, whose columns depend on the rows.
func (d *DB) Check(ctx context.Context, sql string) (*arrow.Schema, error) {
	e, end := d.begin(ctx)
	defer end()
	s, err := d.prepareQuery(e, sql)
	if err != nil {
		return nil, err
	}
	defer api.DestroyPrepare(&s)
	if api.PreparedStatementType(s) == api.StatementTypeMulti {
		return nil, nil
	}
	schema, _, err := describeColumns(api.PreparedStatementColumnCount(s), func(i api.IdxT) (string, api.LogicalType) {
		return api.PreparedStatementColumnName(s, i), api.PreparedStatementColumnLogicalType(s, i)
	})
	return schema, err
}

// Types returns the closest Arrow type for each column of a query, or nil for a column that has none.
func (d *DB) Types(ctx context.Context, sql string) ([]arrow.DataType, error) {
	e, end := d.begin(ctx)
	defer end()
	s, err := d.prepareQuery(e, sql)
	if err != nil {
		return nil, err
	}
	defer api.DestroyPrepare(&s)
	types := make([]arrow.DataType, api.PreparedStatementColumnCount(s))
	for i := range types {
		if dec, err := decoderOf(api.PreparedStatementColumnLogicalType(s, api.IdxT(i))); err == nil {
			types[i] = dec.dt
		}
	}
	return types, nil
}

// prepareQuery is like prepare, but accepts only a query without placeholders.
func (d *DB) prepareQuery(e *execution, sql string) (api.PreparedStatement, error) {
	s, err := d.prepare(e, sql)
	if err != nil {
		return s, err
	}
	if kind := api.PreparedStatementType(s); kind != api.StatementTypeSelect && kind != api.StatementTypeMulti {
		err = errorOf("the statement is not a query")
	} else if api.NParams(s) > 0 {
		err = errorOf("a parameter needs a name, as in @name")
	}
	if err != nil {
		api.DestroyPrepare(&s)
	}
	return s, err
}

// describeColumns returns the schema of a result, with structs and maps, and a decoder for each column.
func describeColumns(columns api.IdxT, columnAt func(api.IdxT) (string, api.LogicalType)) (*arrow.Schema, []decoder, error) {
	fields, decoders := make([]arrow.Field, columns), make([]decoder, columns)
	taken := make(map[string]bool, columns)
	for i := range columns {
		original, logical := columnAt(i)
		name := original
		for n := 1; taken[name]; n++ { // Number a repeated name, as DuckDB does in a subquery.
			name = fmt.Sprintf("%s_%d", original, n)
		}
		taken[name] = true
		dec, err := decoderOf(logical)
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", name, err)
		}
		fields[i], decoders[i] = arrow.Field{Name: name, Type: dec.columnType(), Nullable: true}, dec
	}
	return arrow.NewSchema(fields, nil), decoders, nil
}

// A Result streams the rows of a query. DuckDB computes only a few rows ahead of Next.
type Result struct {
	// Schema is the schema of the batches. At first it has JSON in place of structs and maps.
	// Before the first call of Next, the caller may replace it with NestedSchema, or with
	// any other schema that the columns can be converted to.
	Schema *arrow.Schema

	// NestedSchema keeps structs and maps.
	NestedSchema *arrow.Schema

	*execution
	end       func()
	statement api.PreparedStatement
	result    api.Result
	decoders  []decoder
	mem       memory.Allocator

	// sleepsWhenIdle makes execute sleep, and not spin, while other threads have all the work. Spinning
	// would take a core from the Go code that feeds the scans. A database file has no such scans.
	sleepsWhenIdle bool
}

// Query starts a query. The DB is in use until the Result is closed.
func (d *DB) Query(ctx context.Context, sql string, mem memory.Allocator) (_ *Result, err error) {
	r := &Result{mem: mem, sleepsWhenIdle: !d.isFile}
	r.execution, r.end = d.begin(ctx)
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if r.statement, err = d.prepareQuery(r.execution, sql); err != nil {
		return nil, err
	}
	if err := r.execute(); err != nil {
		return nil, err
	}
	r.NestedSchema, r.decoders, err = describeColumns(api.ColumnCount(&r.result), func(i api.IdxT) (string, api.LogicalType) {
		return api.ColumnName(&r.result, i), api.ColumnLogicalType(&r.result, i)
	})
	if err != nil {
		return nil, err
	}
	flat, err := connector.ColumnsOf(r.NestedSchema)
	r.Schema = flat.Schema()
	return r, err
}

// execute runs the statement until its first rows are ready.
func (r *Result) execute() error {
	var pending api.PendingResult
	defer api.DestroyPending(&pending)
	if api.PendingPreparedStreaming(r.statement, &pending) != api.StateSuccess {
		return r.failure(api.PendingError(pending))
	}
	for {
		switch api.PendingExecuteTask(pending) {
		case api.PendingStateError:
			return r.failure(api.PendingError(pending))
		case api.PendingStateNoTasksAvailable:
			if r.sleepsWhenIdle {
				time.Sleep(100 * time.Microsecond)
			} else {
				runtime.Gosched()
			}
		case api.PendingStateResultReady:
			if api.ExecutePending(pending, &r.result) != api.StateSuccess {
				return r.failure(api.ResultError(&r.result))
			}
			return nil
		}
	}
}

// Next returns the next batch, which the caller releases, or [io.EOF] after the last one.
func (r *Result) Next() (_ arrow.RecordBatch, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	chunk := api.FetchChunk(r.result)
	defer api.DestroyDataChunk(&chunk)
	if message := api.ResultError(&r.result); message != "" || r.ctx.Err() != nil {
		return nil, r.failure(message)
	}
	if chunk.Ptr == nil {
		return nil, io.EOF
	}
	rows := int(api.DataChunkGetSize(chunk))
	columns := make([]arrow.Array, len(r.decoders))
	defer column.Release(columns)
	for i, dec := range r.decoders {
		if columns[i], err = dec.array(r.mem, api.DataChunkGetVector(chunk, api.IdxT(i)), rows, r.Schema.Field(i).Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", r.Schema.Field(i).Name, err)
		}
	}
	return array.NewRecordBatch(r.Schema, columns, int64(rows)), nil
}

// Close stops the query. It must not be called during Next. To end a running Next, cancel the query's context.
func (r *Result) Close() {
	r.end()
	api.DestroyResult(&r.result)
	api.DestroyPrepare(&r.statement)
}
