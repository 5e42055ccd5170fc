// Package json reads and writes tables of JSON objects, either one object per line (JSON lines)
// or all in one array. Each key is a column, and a key that an object lacks is NULL.
//
// The columns are the keys that appear in a sample of the rows, in the order of their first
// appearance. A key that first appears later is an error if the read asks for all columns and
// none is declared. Otherwise it is left out, with a note.
//
// The parser is fast because rows nearly always have the same keys, in the same order and with
// the same spacing. It remembers the text between each value and the next, which it calls a key
// prefix, and merely compares that text in the following rows. A vector scan has already listed
// the offsets of all quotes, backslashes and control characters, which are called marks, so the
// parser does not have to search for the end of a value either. Where a row differs from the
// last, the parser falls back to ordinary parsing, and learns the new prefix.
package json
