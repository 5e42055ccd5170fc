// Package formats turns files into Arrow batches, and batches into files. It defines what
// a format implements, and has the code that all formats share. It knows nothing of
// connections, or of how a new file is published.
//
// # How a read works
//
// A format provides four things, each of which makes the next:
//
//	Format.Open  ->  Table.Scan  ->  Cursor.Next  ->  Job  ->  arrow.RecordBatch
//	once a file      once a read     once a batch     on any goroutine
//
// A [Format] is one kind of file, such as CSV. It opens a file by reading just enough to
// learn the columns: a footer, or a header and a sample of the rows.
//
// A [Table] is an opened file. Its [Layout] has the schema. Scanning it with a [Request],
// which names the fields to decode, gives a cursor.
//
// A [Cursor] splits one scan into jobs, in file order. It is called by one goroutine at a
// time, so it does only the work that has to be sequential, such as finding where the
// next chunk of lines ends.
//
// A [Job] decodes one batch. Jobs run in parallel, so they do the expensive work.
//
// [Read] drives them. It runs the jobs in parallel and puts their batches back in order.
// It also converts to the declared types, filters, projects and enforces the limits, so a
// format need not. A Request offers the filter for pushdown, but a format that ignores
// the offer still gives the right rows.
//
// # Adding a format
//
// Implement [Format], and pass it to [Register] from an init function. The simplest Open
// returns [FromBatches], which makes the table, the cursor and the jobs from an iterator
// over batches. Implement Table yourself to decode in parallel, or to skip parts of a file.
// Report a malformed file with a [connector.ParseError].
//
// Further abilities are small interfaces, all optional. Berth finds them by type assertion:
//
//   - [Editor]: rows can be appended to a file, updated and deleted. It also needs [Definition.Editable].
//   - [Styled]: a file that replaces another keeps its line ends and byte-order mark.
//   - [Reparser]: a column of text can be parsed in the type that its consumer needs.
//   - [Template]: many small files can be read without sampling each one.
//   - [UnusedValueChecker], [PartialReader], [SampledSchema] and [ReplaceChecker]: a file can hold data
//     outside its rows, which a delete must not overlook and a replacement must not lose.
//
// # Table formats
//
// A [TableFormat], such as Iceberg, keeps a table as a directory whose metadata says which
// files belong to it. It opens a [SnapshotTable], which is scanned like any other Table.
// [WritableFormat] explains how such a table is changed.
//
// In this package's comments, "must" marks what Berth relies on, and "may" marks a choice.
// The guide docs/extending.md has a complete example of each kind of format.
package formats
