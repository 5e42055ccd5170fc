package duck

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// appendSerially inserts batches on one thread, through DuckDB's appender.
func (d *DB) appendSerially(ctx context.Context, insert string, schema *arrow.Schema, batches []arrow.RecordBatch) (err error) {
	const appended = "_berth_appended" // the name under which the INSERT reads the appended rows
	e, end := d.begin(ctx)
	defer end()
	fields := schema.Fields()
	types := make([]api.LogicalType, len(fields))
	for i, f := range fields {
		if fields[i].Type, err = carrierOf(f.Type); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		types[i] = logicalTypeOf(fields[i].Type)
		defer api.DestroyLogicalType(&types[i])
	}
	a := appender{execution: e, fields: fields}
	defer api.AppenderDestroy(&a.appender)
	if err := a.check(api.AppenderCreateQuery(d.conn, insert+" FROM "+appended, types, appended, nil, &a.appender)); err != nil {
		return err
	}
	defer api.AppenderClear(a.appender) // Otherwise destroying it would insert the rows that a failure has left in it.
	a.chunk = api.CreateDataChunk(types)
	defer api.DestroyDataChunk(&a.chunk)
	for _, batch := range batches {
		if err := cmp.Or(context.Cause(ctx), a.add(batch)); err != nil {
			return err
		}
	}
	return a.check(api.AppenderFlush(a.appender))
}

// An appender copies batches into DuckDB's appender, one chunk at a time.
type appender struct {
	*execution
	appender api.Appender
	chunk    api.DataChunk
	fields   []arrow.Field // with their carrier types
}

func (a *appender) check(state api.State) error {
	if state != api.StateSuccess {
		return a.failure(api.AppenderError(a.appender))
	}
	return nil
}

func (a *appender) add(batch arrow.RecordBatch) (err error) {
	arrays := make([]arrow.Array, len(a.fields))
	defer column.Release(arrays)
	for i, f := range a.fields {
		if arrays[i], err = toCarrier(batch.Column(i), f.Type); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	for first, total := 0, int(batch.NumRows()); first < total && err == nil; first += vectorSize {
		rows := min(total-first, vectorSize)
		api.DataChunkReset(a.chunk)
		for i, arr := range arrays {
			encode(api.DataChunkGetVector(a.chunk, api.IdxT(i)), arr.Data(), first, rows)
		}
		api.DataChunkSetSize(a.chunk, api.IdxT(rows))
		err = a.check(api.AppendDataChunk(a.appender, a.chunk))
	}
	return err
}
