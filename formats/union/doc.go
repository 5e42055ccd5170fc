// Package union reads many files as one [formats.Table]. Each file is a member of the table.
// The caller lists and opens the files, so they may be on a disk or in a bucket.
//
// # Finding the schema
//
// [Open] inspects a sample of the members, and gives each column the type that holds the values
// of all of them. Hive-style folders named key=value add partition columns. The fields of a
// table are numbered in this order:
//
//	stored columns | partition columns | _file | _line
//
// Stored columns are read from the files. Partition columns and _file come from a member's path,
// so a filter on them skips whole files. _file and _line are virtual: they are not in the schema,
// and are read only when a scan names them.
//
// # Scanning
//
// A scan opens each member when its turn comes. It checks the member's columns against the
// table's, which gives a column mapping, and converts the member's batches to the table's types.
// A member outside the sample that does not fit the schema is an error, never a changed value.
//
// A large member supplies its own jobs. Small members would make many tiny batches, so several
// of them are bundled into one job, which concatenates their rows. A small text file whose header
// equals that of a sampled member is read with that member as a template, and is not sampled.
package union
