package duck

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
)

// A Table is a source of rows. DuckDB may scan it any number of times, even concurrently.
type Table struct {
	Columns     connector.Columns
	RowEstimate int64 // an estimate, from which DuckDB chooses the order of joins

	// Open starts a scan. Its batches must start with the named columns, in that order.
	// Any further columns are ignored.
	Open func(ctx context.Context, columns []string) (array.RecordReader, error)
}

// A table is a registered [Table].
type table struct {
	Table
	db       *DB
	carriers []arrow.DataType // the carrier type of each column
}

func (*table) release() {}

// AddTable registers a table function with no arguments that scans t.
//
// DuckDB's threads take the batches in turn, so it cannot tell their order. A query that must
// keep the order of the rows therefore scans on one thread.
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
	api.TableFunctionSetExtraInfo(f, newHandle(&table{Table: t, db: d, carriers: carriers}), onRelease)
	api.TableFunctionSetBind(f, onBind)
	api.TableFunctionSetInit(f, onInit)
	api.TableFunctionSetLocalInit(f, onInitThread)
	api.TableFunctionSetFunction(f, onFill)
	api.TableFunctionSupportsProjectionPushdown(f, true)
	return registrationError(name, api.RegisterTableFunction(d.conn, f))
}

// bind tells DuckDB the table's columns and its estimated size.
func (t *table) bind(info api.BindInfo) error {
	for i, c := range t.Columns {
		logical := logicalTypeOf(t.carriers[i])
		api.BindAddResultColumn(info, c.Name, logical)
		api.DestroyLogicalType(&logical)
	}
	api.BindSetCardinality(info, api.IdxT(t.RowEstimate), false)
	return nil
}

// start creates a scan of the columns that DuckDB asks for.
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
	api.InitSetInitData(info, newHandle(s), onRelease)
	api.InitSetMaxThreads(info, api.IdxT(t.db.threads))
	return nil
}
