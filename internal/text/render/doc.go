// Package render formats the cells of any Arrow array as text or as JSON, in the forms that the text
// formats can read back.
//
// [Text] and [JSON] return a function that formats one cell.
//
// For whole files there is a faster way, which gives the same text. A [RecordTemplate] is the template of a
// record. It takes a tile of up to 64 rows at a time, and works in two steps:
//
//  1. It formats the tile's cells column by column, into one buffer, and records the span of each.
//     Common types have a bulk formatter, which uses AVX-512 where the processor has it. Any cell
//     that a bulk formatter declines goes to the function for one cell.
//  2. It joins the spans row by row, with the parts of the template between them.
package render
