package duck

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Function maps each value of an array to one of another, which the caller then owns.
type Function func(ctx context.Context, in arrow.Array) (arrow.Array, error)

type function struct {
	db      *DB
	returns arrow.DataType
	run     Function
}

func (*function) release() {}

// AddFunction adds a function of one struct, which DuckDB calls once for each row,
// on any thread. What it returns is a column type, or a struct of such.
func (d *DB) AddFunction(name string, returns arrow.DataType, run Function) error {
	returns, err := carrierOf(returns)
	if err != nil {
		return err
	}
	f := api.CreateScalarFunction()
	defer api.DestroyScalarFunction(&f)
	in, out := api.CreateLogicalType(api.TypeAny), logicalOf(returns)
	defer api.DestroyLogicalType(&in)
	defer api.DestroyLogicalType(&out)
	api.ScalarFunctionSetName(f, name)
	api.ScalarFunctionAddParameter(f, in)
	api.ScalarFunctionSetReturnType(f, out)
	api.ScalarFunctionSetVolatile(f)
	api.ScalarFunctionSetSpecialHandling(f)
	api.ScalarFunctionSetExtraInfo(f, lend(&function{d, returns, run}), onForget)
	api.ScalarFunctionSetFunction(f, onCall)
	return registered(name, api.RegisterScalarFunction(d.conn, f))
}

func (f *function) call(ctx context.Context, chunk api.DataChunk, to api.Vector) error {
	from, rows := api.DataChunkGetVector(chunk, 0), int(api.DataChunkGetSize(chunk))
	dec, err := decoderOf(api.VectorGetColumnType(from))
	if err != nil {
		return err
	}
	in, err := dec.array(pool.Allocator, from, rows, dec.dt)
	if err != nil {
		return err
	}
	defer in.Release()
	var result arrow.Array
	if err := apart(func() (err error) { result, err = f.run(ctx, in); return err }); err != nil {
		return err
	}
	defer result.Release()
	out, err := admit(result, f.returns)
	if err != nil {
		return err
	}
	defer out.Release()
	encode(to, out.Data(), 0, rows)
	return nil
}
