package duck

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
)

// A Table is rows that DuckDB can scan, any number of times and also at once.
type Table struct {
	Columns connector.Columns
	Rows    int64 // a guess, for the order of joins

	// Open streams batches that start with the named columns, in that order.
	Open func(ctx context.Context, columns []string) (array.RecordReader, error)
}

type table struct {
	Table
	db       *DB
	carriers []arrow.DataType // of each column
}

func (*table) release() {}

// AddTable makes t the result of a table function with no arguments.
//
// Threads take its batches in turn. DuckDB cannot tell their order then, so where
// order matters it scans on one thread, and rows keep theirs.
func (d *DB) AddTable(name string, t Table) error {
	carriers := make([]arrow.DataType, len(t.Columns))
	for i, c := range t.Columns {
		carriers[i] = Carrier(c.Type)
		if err := d.addJSONCasts(c.Type); err != nil {
			return err
		}
	}
	f := api.CreateTableFunction()
	defer api.DestroyTableFunction(&f)
	api.TableFunctionSetName(f, name)
	api.TableFunctionSetExtraInfo(f, lend(&table{t, d, carriers}), onForget)
	api.TableFunctionSetBind(f, onBind)
	api.TableFunctionSetInit(f, onInit)
	api.TableFunctionSetLocalInit(f, onInitThread)
	api.TableFunctionSetFunction(f, onFill)
	api.TableFunctionSupportsProjectionPushdown(f, true)
	return registered(name, api.RegisterTableFunction(d.conn, f))
}

func (t *table) bind(info api.BindInfo) error {
	for i, c := range t.Columns {
		logical := logicalOf(t.carriers[i])
		api.BindAddResultColumn(info, c.Name, logical)
		api.DestroyLogicalType(&logical)
	}
	api.BindSetCardinality(info, api.IdxT(t.Rows), false)
	return nil
}

func (t *table) start(info api.InitInfo) error {
	s := &scan{table: t}
	for i := range api.InitGetColumnCount(info) {
		index := api.InitGetColumnIndex(info, i)
		c := t.Columns[index]
		if err := CheckColumn(c); err != nil {
			return err
		}
		s.fields = append(s.fields, arrow.Field{Name: c.Name, Type: t.carriers[index]})
	}
	api.InitSetInitData(info, lend(s), onForget)
	api.InitSetMaxThreads(info, api.IdxT(t.db.threads))
	return nil
}
