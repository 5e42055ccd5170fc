// Package ingest loads files into tables as they arrive, each exactly once.
//
// A [Load] names files on one connection and a table on another. [Run] classes
// the files as new, updated, unchanged or deleted, reads only what it must, and
// returns a [Report]. It may be killed at any moment: the next run ends with the
// table that an undisturbed one would have made.
//
// Beside the columns of its files, a table has [FileColumn] and the others that
// tell where a row came from. A second table, which [ReadLog] reads, has what
// became of each file.
package ingest

// A run (run.go, job.go) lists the files (match.go), and ends there if they are as
// it last left them (digest.go). Otherwise it reads the log (logbook.go) for what
// each table holds (recall.go, delivery.go), follows the files that have moved
// (moved.go), classes them (classify.go), and commits them (sync.go, commit.go).
// A commit finds the columns (survey.go), works out what the mode does (change.go,
// keyed.go), and streams the rows (read.go, draft.go). Last, files are archived
// (archive.go).
