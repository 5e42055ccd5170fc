// Package ingest loads files into tables as they arrive, each exactly once.
//
// A [Load] names files on one connection and a table on another. [Run] classifies the files as new,
// updated, unchanged or deleted, reads only what it must, and returns a [Report]. A run is idempotent,
// and may be killed at any point: the next run ends with the table that an undisturbed one would have made.
//
// Besides the columns of its files, a table has tracking columns such as [FileColumn], which tell where
// each row came from.
//
// # Load state
//
// All the state of a load is in its destination. The log is a second table, with an entry for what
// became of each file, and [ReadLog] reads it. Each table also has a checkpoint, which is committed
// together with its rows. It holds the schema that the load has learned, and names the last log entry
// whose rows are in the table. The log is written ahead of each commit, so after a crash the
// checkpoint tells which of its entries count.
//
// # How a run works
//
// Each step names the unexported type that carries it out. A job is one run, and has a tableLoader
// for each table, which calls the other types in turn.
//
//  1. List the files (source). If nothing has changed since the last run, stop.
//  2. Read the log (loadLog), and replay it to learn which files each table holds (loadState).
//  3. Recognize the files that were renamed or rotated (renameMatcher).
//  4. Wait until the files are stable, and decide which rows of which files to load (planner).
//  5. Infer the columns and types, and evolve the table's schema if that is allowed (schemaInferrer).
//  6. Parse the files (fileReader), and work out what the mode does with their rows (changeBuilder).
//  7. Commit that change (committer). If the destination refuses it, find the files at fault
//     (refusalSearch), and go back to step 5 with the others.
//  8. Archive the loaded files (archiver), and maintain the tables (maintenance).
//
// # Terms
//
//   - A delivery is the content that was loaded from one path. It stays one delivery while its file grows.
//   - A stamp is the _file and _loaded_at that the rows of one file and one run share.
//   - The body of a file is its decompressed content, up to the end of its last row. A fingerprint
//     identifies the body. It also records which earlier bodies were found at the start of the file.
//   - A file is pending while the run has yet to decide what becomes of it.
//   - The arrival path of a file is the path at which it was first found, even if it is now in the archive.
//   - A line is unfinished if it ends its file with no line break. It was cut short if it later goes on.
//   - The live name of a rotated log file is the name that it had while it was written.
//
// # Concurrency
//
// The steps run one after another, and so do the tables. Within a step, files are opened and fingerprinted
// in parallel, and each goroutine modifies only its own file. The destination may also read the streams of
// one commit at the same time. See rowChange for what those may share.
package ingest
