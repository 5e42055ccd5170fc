package structmap

import (
	"fmt"
	"reflect"
	"unsafe"
)

// cells holds the address of one column's Go value in each row. A nil address stands for a NULL,
// or for a row that is to be skipped.
type cells []unsafe.Pointer

// asIntegers returns the same memory as integers, so that addresses can be written to it without
// the garbage collector's write barrier. That is safe because heap objects never move, and because
// whatever a cell points to, before or after, is either kept alive by the rows or no longer needed.
func (c cells) asIntegers() []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(c))), len(c))
}

// pointAtField fills c with the address of the field that lies offset bytes into each of rows,
// and returns the part of c that it filled.
func (c cells) pointAtField(rows cells, offset uintptr) cells {
	addresses := c.asIntegers()[:len(rows)]
	for i, row := range rows {
		addresses[i] = uintptr(row) + offset
	}
	return c[:len(rows)]
}

// pointAtElements fills c with the addresses of the elements of an array, and returns c.
func (c cells) pointAtElements(first unsafe.Pointer, size uintptr) cells {
	addresses := c.asIntegers()
	for i := range addresses {
		addresses[i] = uintptr(first) + uintptr(i)*size
	}
	if len(c) > 0 {
		// Escape analysis sees only this store. It keeps the array off the stack, which can move.
		c[0] = first
	}
	return c
}

// newArray allocates n zero values of type t, and returns the address of the first.
func newArray(t reflect.Type, n int) unsafe.Pointer {
	return reflect.MakeSlice(reflect.SliceOf(t), n, n).UnsafePointer()
}

// sliceHeader is the memory layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// A cellError says why the value in one cell cannot be converted.
type cellError struct {
	row    int // the index of the cell
	reason string
}

// forField returns the error that a user sees. rowsBefore is the number of rows before the first cell.
func (e *cellError) forField(f structField, rowsBefore int64) error {
	return fmt.Errorf("row %d: column %q, field %s: %s", rowsBefore+int64(e.row)+1, f.column, f.goName, e.reason)
}
