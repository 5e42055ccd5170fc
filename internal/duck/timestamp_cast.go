package duck

/*
#include "cast.h"

bool berthCastTimestamps(void *info, uint64_t rows, void *from, void *to);
*/
import "C"

import (
	"math"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"
)

// addTimestampCast adds an implicit cast from TIMESTAMPTZ to TIMESTAMPTZ_NS. Without it, DuckDB
// refuses to compare a timestamp in microseconds, such as now(), with one in nanoseconds.
func (d *DB) addTimestampCast() error {
	from, to := api.CreateLogicalType(api.TypeTimestampTZ), api.CreateLogicalType(api.TypeTimestampTZNS)
	defer api.DestroyLogicalType(&from)
	defer api.DestroyLogicalType(&to)
	const cost = 1000 // It is high, so that a function with both overloads keeps to microseconds.
	return d.addCast(from, to, cost, C.berthCastTimestamps)
}

//export berthCastTimestamps
func berthCastTimestamps(info unsafe.Pointer, rows C.uint64_t, from, to unsafe.Pointer) C.bool {
	in, out := api.Vector{Ptr: from}, api.Vector{Ptr: to}
	validity, nanos, ok := validityOf(in), dataOf[int64](out, int(rows)), true
	for row, micros := range dataOf[int64](in, int(rows)) {
		switch {
		case !isValid(validity, row):
			setNull(writableValidity(out), row)
		case isInfinite(micros):
			nanos[row] = micros
		case micros > math.MaxInt64/1000 || micros < -math.MaxInt64/1000:
			message := C.CString("a timestamp that is combined with one in nanoseconds must lie between the years 1678 and 2261")
			C.duckdb_cast_function_set_row_error(info, message, C.uint64_t(row), to)
			C.free(unsafe.Pointer(message))
			ok = false
		default:
			nanos[row] = micros * 1000
		}
	}
	return C.bool(ok)
}
