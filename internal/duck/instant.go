package duck

/*
#include "cast.h"

bool berthCastInstants(void *info, uint64_t rows, void *from, void *to);
*/
import "C"

import (
	"math"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"
)

// addInstantCast lets an instant in microseconds, such as now(), be compared with
// one in nanoseconds, exactly. DuckDB would refuse that.
func (d *DB) addInstantCast() error {
	from, to := api.CreateLogicalType(api.TypeTimestampTZ), api.CreateLogicalType(api.TypeTimestampTZNS)
	defer api.DestroyLogicalType(&from)
	defer api.DestroyLogicalType(&to)
	const cost = 1000 // A function that takes either keeps to the first.
	return d.addCast(from, to, cost, C.berthCastInstants)
}

//export berthCastInstants
func berthCastInstants(info unsafe.Pointer, rows C.uint64_t, from, to unsafe.Pointer) C.bool {
	in, out := api.Vector{Ptr: from}, api.Vector{Ptr: to}
	validity, nanos, ok := validityOf(in), dataOf[int64](out, int(rows)), true
	for row, micros := range dataOf[int64](in, int(rows)) {
		switch {
		case !isValid(validity, row):
			setNull(writableValidity(out), row)
		case isInfinite(micros):
			nanos[row] = micros
		case micros > math.MaxInt64/1000 || micros < -math.MaxInt64/1000:
			message := C.CString("an instant beside one in nanoseconds must lie between the years 1678 and 2261")
			C.duckdb_cast_function_set_row_error(info, message, C.uint64_t(row), to)
			C.free(unsafe.Pointer(message))
			ok = false
		default:
			nanos[row] = micros * 1000
		}
	}
	return C.bool(ok)
}
