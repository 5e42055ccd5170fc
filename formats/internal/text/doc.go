// Package text implements [formats.Table] for the formats whose cells are text: CSV, JSON and
// Excel. Those packages supply only their syntax.
//
// A format examines the start of a file and describes it in a [Source]: where the rows begin,
// what the fields are called, and how to split them. [Open] matches the declared columns to
// those fields, infers the remaining types from a sample, and returns a [Table].
//
// A scan of the table then runs this pipeline, one job for each block of the file:
//
//	bytes ─textio─▶ UTF-8 ─split─▶ raw.Block ─decode─▶ arrow.RecordBatch
//
// Only the columns that are needed get decoded. A rewrite splits the file in the same way, but
// copies the text of every row that it does not change, byte for byte.
//
// Each step is a package of its own next to this one:
//
//   - raw has the blocks and cells that the other packages exchange.
//   - textio decompresses files and converts their character sets.
//   - split cuts the text into blocks, and splits them in parallel.
//   - sniff finds the header, and recognizes footers and second tables.
//   - infer chooses the types and formats of the columns from a sample.
//   - decode converts cells to Arrow, with the parsers in numfmt, datefmt and simd.
//   - encode writes Arrow batches as text.
package text
