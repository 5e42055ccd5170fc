package duck

import (
	"math"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"
)

// vectorSize is the maximum number of rows in a chunk.
const vectorSize = 2048

// dataOf returns the first n values of a flat vector.
func dataOf[T any](v api.Vector, n int) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(api.VectorGetData(v)), n)
}

// A validity is a vector's bitmap of the rows that are not NULL, laid out as in
// Arrow. It is nil if all are valid.
type validity *byte

func validityOf(v api.Vector) validity { return validity(api.VectorGetValidity(v)) }

func writableValidity(v api.Vector) validity {
	api.VectorEnsureValidityWritable(v)
	return validityOf(v)
}

func bitmap(v validity, rows int) []byte { return unsafe.Slice((*byte)(v), (rows+7)/8) }

func isValid(v validity, row int) bool { return v == nil || bitmap(v, row+1)[row/8]>>(row%8)&1 != 0 }

func setNull(v validity, row int) { bitmap(v, row+1)[row/8] &^= 1 << (row % 8) }

// A vectorString is DuckDB's string_t. A string of up to 12 bytes is stored inline, in prefix and
// address, padded with zeros. A longer one has its first 4 bytes in prefix, and a pointer in address.
type vectorString struct {
	length  uint32
	prefix  [4]byte
	address uintptr
}

const inlineBytes = 12

func (c *vectorString) bytes() []byte {
	if c.length <= inlineBytes {
		return unsafe.Slice(&c.prefix[0], c.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&c.address)), c.length)
}

// A listEntry is DuckDB's list_entry_t: the position of one list's elements in the child vector.
type listEntry struct{ offset, length uint64 }

// An int128 is a 128-bit integer. It has the same layout in DuckDB and in Arrow.
type int128 struct {
	low  uint64
	high int64
}

// isInfinite reports whether a timestamp is DuckDB's infinity or -infinity.
func isInfinite(ticks int64) bool { return ticks == math.MaxInt64 || ticks == -math.MaxInt64 }
