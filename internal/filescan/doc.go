// Package filescan reads files as tables, wherever they are stored. It is the part that the
// local connector shares with the connectors for buckets and file servers.
//
// # Runs
//
// A [Run] is one consistent view of a connection's files. It pins each file, listing and snapshot
// the first time that it uses it, and afterwards either sees the same version or fails with
// connector.ErrChanged. All the runs of a connection belong to one [RunGroup], which remembers the
// types that were inferred for its tables.
//
// A run reaches files through a [Storage]. Each URL leads to the storage of a connector.Remote,
// which is implemented here, in the remote_*.go files. Every other path leads to the connection's
// [RootStorage], which the local connector implements for a directory on disk. [New] makes a whole
// read-only connector from a Remote.
//
// # From a scan to a table
//
// A scan names a declared table or a path. Either becomes a [TableConfig], which has the path and
// the options for reading it. The storage finds and pins what is at that path, and then calls
// back into the run to open it:
//
//   - [Run.OpenFile] opens one file, in the format that its [FileType] gives.
//   - [Run.OpenFolder] opens the files of a folder or a glob as one table. A [FileFilter] chooses the
//     files, and a [ManagedFileChecker] refuses files that belong to an Iceberg or a Delta table.
//   - [Run.OpenSnapshot] opens a table that has a table format, such as Iceberg.
//
// The result goes to formats.Read, which decodes the rows. The sources "files" and "contents",
// whose rows are the files themselves, come from [NewListing].
//
// # Text files
//
// A text file does not record its types. The type of a column comes from the first of these that
// has one: the table's declaration, the [StoredOptions] that an effect recorded when it wrote the file,
// what the connection inferred earlier for the table, and a sample of the file.
//
// When a text file is replaced, its [Dialect] makes the new file look like the old one.
package filescan
