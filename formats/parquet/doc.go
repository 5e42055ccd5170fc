// Package parquet reads and writes Apache Parquet files. Give [Format] to [formats.Open] to read
// a file, and call [Format.Write] to write one.
//
// # The format
//
// A file is divided into row groups. A row group has one column chunk for each leaf column of
// the schema, and a column chunk is a sequence of separately compressed pages. The footer lists
// the schema, and the position and statistics of every chunk.
//
//	"PAR1"
//	row group 0
//	    column chunk 0:  [dictionary page]  data page  data page ...
//	    column chunk 1:  ...
//	    [bloom filters]
//	row group 1 ...
//	[column indexes]     the statistics of each page
//	[offset indexes]     the position of each page
//	FileMetaData         the footer, in Thrift's compact protocol
//	footer length        4 bytes, little-endian
//	"PAR1"
//
//	data page:  PageHeader | repetition levels | definition levels | values
//
// A page stores only the values that are not NULL. The two levels say where NULLs, empty lists
// and list boundaries fall (see levels.go). This package calls one pair of levels an entry: an
// entry stands for a value, a NULL or an empty list. The specification counts entries as
// num_values.
//
// # Reading
//
// Open reads the footer and maps the schema to Arrow (footer.go, schema*.go). A scan first
// prunes row groups and pages by their statistics and bloom filters (prune*.go). Its cursor then
// cuts the remaining rows into batches of about 8 MiB, and returns one job for each batch
// (scan*.go). A job decodes the columns of the filter first, and then the other columns only
// for the rows that can match. Beneath a job, a pageReader fetches and decompresses pages, a
// chunkReader decodes their levels and values, and an assembler builds Arrow arrays (read*.go).
//
// The file is not trusted. Every size and count is checked before memory is allocated for it.
// A corrupt page or footer is a [connector.ParseError], and a corrupt index is ignored.
//
// # Writing
//
// A write regroups its batches into row groups, shreds each field into leaf columns, encodes
// these as pages in parallel, and appends the row groups to the file in order (write*.go).
// A rewrite applies deletes, updates and appends to an existing file. It copies unchanged row
// groups byte for byte, and decodes and encodes only the others (rewrite*.go).
//
// # Why not arrow-go's pqarrow
//
// This package decodes pages straight into Arrow buffers, and encodes them straight from those.
// On a Snappy file of 3 million rows and 9 mixed columns, reading and writing each take less than
// a third of the CPU time that pqarrow takes. BenchmarkAgainstPqarrow repeats the comparison.
package parquet
