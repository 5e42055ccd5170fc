// Package numfmt parses numbers as people write them in text files.
//
// Package scalar parses plain numbers. This package adds what depends on the column: the
// decimal mark, thousands separators, currencies and accounting signs. A [Format] holds those
// choices for one column.
//
// A Format also says how careful to be. If the user declared a column a number, 007 is 7.
// If the type was only inferred, 007 may be a code whose zeros matter, so parsing fails
// and the user is asked to choose.
package numfmt
