// Package split reads the rows of a text file as blocks of cells, on many goroutines.
//
// A [Body] describes where the rows of a file start and which [Syntax] they have. A [Reader]
// cuts the text into chunks, and returns for each chunk a job that splits it into a [raw.Block].
// The jobs may run concurrently.
//
// A quoted field can contain line ends, so it is impossible to know where a record ends without
// parsing all the text before it. The reader therefore speculates. It cuts at a likely end of
// a record, and each job splits its chunk as if that guess were right. The job then waits for
// the previous job to hand over the text that it could not split. That is nearly always nothing.
// Otherwise the job puts that text in front of its chunk and splits again. The blocks are
// always those that a single pass would give, and a wrong guess costs only time.
//
// A spreadsheet needs no splitting. It implements [Sheet], and supplies finished blocks.
package split
