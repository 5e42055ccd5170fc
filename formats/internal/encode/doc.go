// Package encode writes Arrow batches as a text file.
//
// A format describes its syntax in an [Encoder], and calls [Write]. That cuts the batches into
// jobs of similar size, which run on all cores. Each job takes three steps:
//
//  1. A [Formatter] converts the columns that the file writes in a special way, such as dates
//     under date_format, to strings.
//  2. The Encoder renders the records.
//  3. A [textio.Packer] applies the character set and the compression.
//
// The results are written in order.
//
// Whatever is written must read back as the same value under the same options. A value that
// would not, such as a number that null_values lists, is an error.
package encode
