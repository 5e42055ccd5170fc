// Package column selects rows from Arrow arrays, and converts arrays between types without loss.
//
// [Take] selects rows. [Convert] finds a kernel for a pair of types and runs it. A kernel never rounds a value
// or turns it into NULL: it fails with a [*ValueError] at the first value that would change. [Wider] and its
// variants find a type that holds the values of two others.
//
// Inputs may be slices of larger arrays, the allocator need not zero memory, and the caller owns every array
// that is returned.
package column
