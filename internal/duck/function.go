package duck

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Function returns an array with one value for each value of its input. The caller releases the result.
type Function func(ctx context.Context, in arrow.Array) (arrow.Array, error)

// A function is a registered [Function].
type function struct {
	db      *DB
	returns arrow.DataType
	run     Function
}

func (*function) release() {}

// AddFunction registers a scalar function of one argument of any type. DuckDB evaluates it once
// for each row, a chunk at a time and on any thread. The result type must be a Berth type, or a
// list, struct or map of those.
func (d *DB) AddFunction(name string, returns arrow.DataType, run Function) error {
	returns, err := carrierOf(returns)
	if err != nil {
		return err
	}
	f := api.CreateScalarFunction()
	defer api.DestroyScalarFunction(&f)
	in, out := api.CreateLogicalType(api.TypeAny), logicalTypeOf(returns)
	defer api.DestroyLogicalType(&in)
	defer api.DestroyLogicalType(&out)
	api.ScalarFunctionSetName(f, name)
	api.ScalarFunctionAddParameter(f, in)
	api.ScalarFunctionSetReturnType(f, out)
	api.ScalarFunctionSetVolatile(f)        // Never fold or share its calls.
	api.ScalarFunctionSetSpecialHandling(f) // Call it for NULL too.
	api.ScalarFunctionSetExtraInfo(f, newHandle(&function{db: d, returns: returns, run: run}), onRelease)
	api.ScalarFunctionSetFunction(f, onCall)
	return registrationError(name, api.RegisterScalarFunction(d.conn, f))
}

// call evaluates the function for one chunk, and writes the results to a vector.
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
	if err := onNewGoroutine(func() (err error) { result, err = f.run(ctx, in); return err }); err != nil {
		return err
	}
	defer result.Release()
	out, err := toCarrier(result, f.returns)
	if err != nil {
		return err
	}
	defer out.Release()
	encode(to, out.Data(), 0, rows)
	return nil
}
