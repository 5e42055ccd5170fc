package query

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// pendingRows are the rows that a table will have once some effects are applied. Each implementation but
// [storedRows] is a layer that applies one effect to the batches of the layer before it. A layer works from
// the very rows and values that Preview is given, and converts them in the same way, so that a statement
// reads what the earlier ones write even if they call random().
type pendingRows interface {
	// scan passes each batch to visit, which must not keep it. It stops at the first error.
	scan(ctx context.Context, scan pendingScan, visit func(arrow.RecordBatch) error) error
}

// A pendingScan says what to read of [pendingRows].
type pendingScan struct {
	columns []string
	nested  bool             // keep structs and maps, in place of converting them to JSON
	where   connector.Filter // the rows for which it is not true may be left out; nil keeps them all
}

// A tableLayout is what a layer knows of its table.
type tableLayout struct {
	columns  connector.Columns
	inferred map[string]inferred.Column
}

// schemaOf returns the schema of a scan's batches.
func (l tableLayout) schemaOf(scan pendingScan) *arrow.Schema {
	columns := pick(l.columns, scan.columns)
	if !scan.nested {
		columns = flatten(columns)
	}
	return columns.Schema()
}

// convert returns new values for a column as a scan will read them once they are stored.
func (l tableLayout) convert(values arrow.Array, field arrow.Field) (_ arrow.Array, err error) {
	// A struct column reshapes the values that it stores, unless it is only inferred from JSON text.
	if _, isInferred := l.inferred[field.Name]; !isInferred {
		if values, err = column.Convert(pool.Allocator, values, typeOf(l.columns, field.Name).Arrow()); err != nil {
			return nil, withColumn(err, field.Name)
		}
		defer values.Release()
	}
	converted, err := column.Convert(pool.Allocator, values, field.Type)
	return converted, withColumn(err, field.Name)
}

// withColumn names the column in the error of a conversion, which may be nil.
func withColumn(err error, name string) error {
	if valueErr, ok := errors.AsType[*column.ValueError](err); ok {
		valueErr.Column = name
	} else if err != nil {
		return connector.Errorf(connector.ErrInvalid, "column %q: %v", name, err)
	}
	return err
}

// read starts a scan of the table. The caller releases the Reader.
func (t *tableState) read(ctx context.Context, scan pendingScan) *connector.Reader {
	scan.nested = scan.nested && hasNested(pick(t.columns, scan.columns))
	ctx, cancel := context.WithCancel(ctx)
	next, stop := parallel.Pull2(func(yield func(arrow.RecordBatch, error) bool) {
		err := scanRows(ctx, t.rows, scan, func(batch arrow.RecordBatch) error {
			if !yield(batch, nil) {
				return io.EOF
			}
			return nil
		})
		if err != nil && err != io.EOF { //nolint:errorlint // Only the callback above returns it bare.
			yield(nil, err)
		}
	})
	var mu sync.Mutex // Calls of next and stop must not overlap.
	return feed.Reader(t.layout().schemaOf(scan), func() (arrow.RecordBatch, error) {
		mu.Lock()
		defer mu.Unlock()
		batch, err, ok := next()
		if !ok {
			return nil, io.EOF
		} else if err == nil {
			batch.Retain()
		}
		return batch, err
	}, func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		stop()
	})
}

// scanRows scans rows, which may be nil.
func scanRows(ctx context.Context, rows pendingRows, scan pendingScan, visit func(arrow.RecordBatch) error) error {
	if rows == nil {
		return nil
	}
	return rows.scan(ctx, scan, visit)
}

// visitColumns builds a batch with the array that columnOf returns for each field, and passes it to visit.
func visitColumns(schema *arrow.Schema, rows int64, columnOf func(arrow.Field) (arrow.Array, error), visit func(arrow.RecordBatch) error) (err error) {
	arrays := make([]arrow.Array, schema.NumFields())
	defer column.Release(arrays)
	for i, field := range schema.Fields() {
		if arrays[i], err = columnOf(field); err != nil {
			return err
		}
	}
	batch := array.NewRecordBatch(schema, arrays, rows)
	defer batch.Release()
	return visit(batch)
}

// columnNamed returns a column of a batch, or nil if it has none of that name.
func columnNamed(batch arrow.RecordBatch, name string) arrow.Array {
	if indices := batch.Schema().FieldIndices(name); len(indices) > 0 {
		return batch.Column(indices[0])
	}
	return nil
}

// storedRows are the rows of a table before the program.
type storedRows struct{ table *source }

func (r storedRows) scan(ctx context.Context, scan pendingScan, visit func(arrow.RecordBatch) error) error {
	table := *r.table
	table.scan.Nested = scan.nested
	readable := slices.DeleteFunc(append([]string{}, scan.columns...), func(name string) bool { return table.unreadable[name] != nil })
	rows, err := table.read(ctx, readable, scan.where)
	if err != nil {
		return err
	}
	defer rows.Release()
	return eachBatch(rows, func(batch arrow.RecordBatch) error {
		return visitAs(tableLayout{columns: table.columns}.schemaOf(scan), batch, visit)
	})
}

// visitAs passes a batch to visit with the columns of a schema. A column that the batch lacks is NULL.
func visitAs(schema *arrow.Schema, batch arrow.RecordBatch, visit func(arrow.RecordBatch) error) error {
	return visitColumns(schema, batch.NumRows(), func(field arrow.Field) (arrow.Array, error) {
		values := columnNamed(batch, field.Name)
		if values == nil {
			return column.Nulls(pool.Allocator, field.Type, int(batch.NumRows())), nil
		}
		converted, err := column.Convert(pool.Allocator, values, field.Type)
		return converted, withColumn(err, field.Name)
	}, visit)
}

// appendedRows are the rows of a table, followed by new ones.
type appendedRows struct {
	before pendingRows // may be nil
	table  tableLayout
	rows   *spool
}

func (r appendedRows) scan(ctx context.Context, scan pendingScan, visit func(arrow.RecordBatch) error) error {
	if err := scanRows(ctx, r.before, scan, visit); err != nil {
		return err
	}
	schema := r.table.schemaOf(scan)
	return r.rows.each(func(batch arrow.RecordBatch) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return visitColumns(schema, batch.NumRows(), func(field arrow.Field) (arrow.Array, error) {
			if values := columnNamed(batch, field.Name); values != nil {
				return r.table.convert(values, field)
			}
			return column.Nulls(pool.Allocator, field.Type, int(batch.NumRows())), nil
		}, visit)
	})
}

// alteredRows are the rows of a table whose columns have been altered.
type alteredRows struct {
	before     pendingRows // may be nil
	alteration *plans.Alteration
}

func (r alteredRows) scan(ctx context.Context, scan pendingScan, visit func(arrow.RecordBatch) error) error {
	earlier, oldNames := pendingScan{nested: scan.nested}, map[string]string{}
	var unchanged connector.Columns
	for _, c := range r.alteration.Columns {
		if c.Column == c.Was {
			unchanged = append(unchanged, c.Column)
		}
		if !c.IsAdded() && slices.Contains(scan.columns, c.Name) {
			earlier.columns, oldNames[c.Name] = append(earlier.columns, c.Was.Name), c.Was.Name
		}
	}
	if testsOnly(scan.where, unchanged) {
		earlier.where = scan.where
	}
	table := tableLayout{columns: r.alteration.After()}
	schema := table.schemaOf(scan)
	return scanRows(ctx, r.before, earlier, func(batch arrow.RecordBatch) error {
		return visitColumns(schema, batch.NumRows(), func(field arrow.Field) (arrow.Array, error) {
			oldName, existed := oldNames[field.Name]
			if !existed {
				return column.Nulls(pool.Allocator, field.Type, int(batch.NumRows())), nil
			}
			values := columnNamed(batch, oldName)
			if r.isWidened(field.Name) {
				return table.convert(values, field)
			}
			values.Retain()
			return values, nil
		}, visit)
	})
}

func (r alteredRows) isWidened(name string) bool {
	return slices.ContainsFunc(r.alteration.Columns, func(c plans.AlteredColumn) bool { return c.Name == name && c.Type != c.Was.Type })
}
