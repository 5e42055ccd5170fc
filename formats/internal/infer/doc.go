// Package infer chooses the type of a column, and the format of its numbers or dates, from a
// sample of its cells.
//
// A [Profile] sees each sampled cell once. It counts how many cells look like numbers, dates,
// booleans and so on, and tracks which decimal marks and date layouts still fit all of them.
// [Profile.Result] then picks the narrowest type that loses nothing. If the cells allow two
// interpretations, as 1,234 and 01/02/2024 do, it does not guess: the column is read as text,
// and the result says which option would decide the matter.
//
// A column whose type is given is profiled too, because its decimal mark or date layout still
// has to be found. For such a column, an ambiguity is an error.
//
// Three further profiles take another pass over the sample, only where they are needed:
//
//   - [NestedProfile] finds a struct type for JSON objects.
//   - [Overflow] finds a wider type for values that do not fit the type of earlier files.
//   - [TrailingZeroSearch] finds version numbers, such as 1.1 and 1.10, in a numeric column.
package infer
