// Package structmap converts between Go values and Arrow batches. It implements connector.Rows
// and connector.FromSlice, whose comments state the rules that users see.
//
// # Planning
//
// Reflection is used mostly once, before any row is touched. [NewDecoder] and [NewEncoder] list
// the fields of the row type, pair each with a column, and choose a function that converts that
// Go type from or to that column type. A pair that has no such function is an error. Values are
// never rounded or truncated, unless a tag gives the digits of a second: one that does not fit is an error
// that names its row.
//
// # Converting
//
// The work is then done a column at a time. A conversion function is given cells: the address of
// the Go value in each row, or nil for a NULL. Because it works on addresses, the same loop serves
// a plain field, the target of a pointer and the elements of a slice. The functions for pointers,
// sql.Null and slices only rewrite the addresses, and then call the function for the inner type.
//
// # Column types
//
// Package connector imports this one, so this one cannot use connector.Type. It gets what it needs
// to know of a type as a [ColumnType], from the [TypeSystem] that its caller passes in.
package structmap
