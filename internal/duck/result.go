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

// Check binds a query and reads no row. It returns the schema of the result, or nil
// for a PIVOT, whose columns depend on the rows.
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
	schema, _, err := shapeOf(api.PreparedStatementColumnCount(s), func(i api.IdxT) (string, api.LogicalType) {
		return api.PreparedStatementColumnName(s, i), api.PreparedStatementColumnLogicalType(s, i)
	})
	return schema, err
}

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

// shapeOf returns the schema of some columns, in the types of [connector.NestedTypeOf], and their decoders.
func shapeOf(columns api.IdxT, at func(api.IdxT) (string, api.LogicalType)) (*arrow.Schema, []decoder, error) {
	fields, decoders := make([]arrow.Field, columns), make([]decoder, columns)
	taken := make(map[string]bool, columns)
	for i := range columns {
		given, logical := at(i)
		name := given
		for n := 1; taken[name]; n++ { // As DuckDB names the columns of a subquery.
			name = fmt.Sprintf("%s_%d", given, n)
		}
		taken[name] = true
		dec, err := decoderOf(logical)
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", name, err)
		}
		fields[i], decoders[i] = arrow.Field{Name: name, Type: dec.mapped(), Nullable: true}, dec
	}
	return arrow.NewSchema(fields, nil), decoders, nil
}

// A Result streams the rows of a query. DuckDB works only a little ahead of Next.
type Result struct {
	// Schema has JSON for structs and maps. Before the first call of Next, the caller may
	// replace it by NestedSchema, or any other with types that the columns convert to.
	Schema *arrow.Schema

	// NestedSchema keeps structs and maps.
	NestedSchema *arrow.Schema

	*execution
	end       func()
	statement api.PreparedStatement
	result    api.Result
	decoders  []decoder
	mem       memory.Allocator
	sleeps    bool
}

// Query starts a query. The DB is in use until the Result is closed.
func (d *DB) Query(ctx context.Context, sql string, mem memory.Allocator) (_ *Result, err error) {
	r := &Result{mem: mem, sleeps: !d.isFile}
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
	r.NestedSchema, r.decoders, err = shapeOf(api.ColumnCount(&r.result), func(i api.IdxT) (string, api.LogicalType) {
		return api.ColumnName(&r.result, i), api.ColumnLogicalType(&r.result, i)
	})
	if err != nil {
		return nil, err
	}
	flat, err := connector.ColumnsOf(r.NestedSchema)
	r.Schema = flat.Schema()
	return r, err
}

// execute works until the first rows are ready. It sleeps while all the work is on other
// threads, where DuckDB would spin and take a core from the readers, of which a file has none.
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
			if r.sleeps {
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

// Next returns a batch that the caller then owns, or [io.EOF].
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

// Close stops the query. It must not overlap Next, which cancelling cuts short.
func (r *Result) Close() {
	r.end()
	api.DestroyResult(&r.result)
	api.DestroyPrepare(&r.statement)
}
