// Package decode converts a column of text cells to an Arrow array.
//
// A [Format] gives the type of the column and the way its values are written. [Column] picks
// a loop for that type, which parses each cell straight into the Arrow buffer. A cell that does
// not fit never stops the loop: it becomes NULL, and its row is reported to the caller.
//
// Numbers and dates go through up to three parsers, each slower and more tolerant than the last:
//
//  1. Package simd parses the plain values, eight at a time, if the processor allows.
//  2. A scalar parser tries each remaining cell just as it stands.
//  3. The cell is unescaped and trimmed, its thousands separators and its currency are removed,
//     and it is parsed again.
//
// Arrays and structs are written as JSON. They are decoded by gathering their elements, or the
// values of each key, into a column of their own and decoding that column.
package decode
