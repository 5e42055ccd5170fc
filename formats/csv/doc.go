// Package csv reads and writes CSV, TSV and other delimited text.
//
// An empty field is NULL, and "" is the empty string. Anything that the options do not specify,
// such as the separator, the line of the header and the types of the columns, is detected from
// the start of the file. The table's notes report each detection that could be a surprise.
//
// To detect the separator, [Format.Open] parses the first records with each candidate and keeps
// the one that gives the most consistent table. If two are equally good, it fails and asks for
// the option.
//
// The parser works in two passes over each block of text. The first uses vector instructions to
// list the offsets of all separators, quotes and control characters, which are called marks.
// The second steps from mark to mark, and never looks at the bytes in between.
//
// [Format.Write] quotes a field only if it would otherwise read back as a different value.
package csv
