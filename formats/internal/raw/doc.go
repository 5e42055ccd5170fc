// Package raw holds the rows of a text file after they have been split into cells and
// before the cells are parsed.
//
// A [Block] is a run of whole records. It keeps their text in one buffer and describes
// each cell as an offset and a length in that buffer, so splitting copies nothing:
//
//	Text:   1,"Ann"\n2,\n
//	Rows:   {0 8} {8 11}
//	Cells:  {0 1} {3 3|Quoted}
//	        {8 1} {10 0}
//
// The cells form a grid in row order. A [Column] is a view of one column of the grid,
// and is what type inference and decoding work on. A record that cannot be read gets no
// row in the grid. It is listed as a [Fault] instead, and the reader decides later
// whether to fail or to skip it.
//
// A [Record] is a slower and more convenient form of one row, with its values as strings.
// It is used only for the few rows that are searched for a header or a footer.
package raw
