package duck

/*
#include "cast.h"

bool berthCastToJSON(void *info, uint64_t rows, void *from, void *to);
*/
import "C"

import (
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// addCast registers a C function as the implicit cast between two types. Among the overloads of
// a function, DuckDB chooses the one whose casts have the lowest cost.
func (d *DB) addCast(from, to api.LogicalType, cost int64, function unsafe.Pointer) error {
	cast := C.duckdb_create_cast_function()
	defer C.duckdb_destroy_cast_function(&cast)
	C.duckdb_cast_function_set_source_type(cast, from.Ptr)
	C.duckdb_cast_function_set_target_type(cast, to.Ptr)
	C.duckdb_cast_function_set_implicit_cast_cost(cast, C.int64_t(cost))
	C.duckdb_cast_function_set_function(cast, function)
	return registrationError("a cast", api.State(C.duckdb_register_cast_function(d.conn.Ptr, cast)))
}

// addJSONCasts replaces DuckDB's cast to JSON for a nested type, and for each nested type inside it.
//
// The operators -> and ->> cast a struct to JSON first. With this cast they see the text
// that a scan without Nested gives: ISO 8601 timestamps, exact decimals and base64 bytes.
// DuckDB's own cast would format those differently, and round decimals to doubles.
func (d *DB) addJSONCasts(t connector.Type) error {
	if !t.IsNested() || d.jsonCasts[t] {
		return nil
	}
	if d.jsonCasts == nil {
		d.jsonCasts = map[connector.Type]bool{}
	}
	d.jsonCasts[t] = true
	if t.Kind() == connector.KindArray {
		if err := d.addJSONCasts(t.Elem()); err != nil {
			return err
		}
	}
	for _, field := range t.Fields() {
		if err := d.addJSONCasts(field.Type); err != nil {
			return err
		}
	}
	from, to := logicalTypeOf(Carrier(t)), logicalTypeOf(connector.JSON.Arrow())
	defer api.DestroyLogicalType(&from)
	defer api.DestroyLogicalType(&to)
	const cost = 100 // An overload that takes the value without a cast must cost less.
	return d.addCast(from, to, cost, C.berthCastToJSON)
}

//export berthCastToJSON
func berthCastToJSON(info unsafe.Pointer, rows C.uint64_t, from, to unsafe.Pointer) C.bool {
	err := castToJSON(api.Vector{Ptr: from}, api.Vector{Ptr: to}, int(rows))
	if err == nil {
		return true
	}
	message := C.CString(err.Error())
	defer C.free(unsafe.Pointer(message))
	for row := range rows {
		C.duckdb_cast_function_set_row_error(info, message, row, to)
	}
	return false
}

func castToJSON(from, to api.Vector, rows int) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err) // No panic may unwind into C++.
	dec, err := decoderOf(api.VectorGetColumnType(from))
	if err != nil {
		return err
	}
	documents, err := dec.array(pool.Allocator, from, rows, connector.JSON.Arrow())
	if err != nil {
		return err
	}
	defer documents.Release()
	encode(to, documents.Data(), 0, rows)
	return nil
}
