// Package local is the connector for a folder on this machine. It reads CSV, Parquet, JSON,
// Excel, Iceberg and any other registered format as typed tables, lists and opens files, and
// changes them through effects. It needs no cgo.
//
// [Open] takes a [Config], which names the root folder and declares each [Table]. No path
// can lead outside the root. Importing the package also registers it as "local" for
// [connector.Load].
//
// To read, call [Conn.Begin] to start a Run. A Run pins its tables, which means that it sees
// them as they were when it began. Reading creates nothing under the root.
//
// To write, pass some effects to [Conn.Preview], show the plan to whoever approves it, and
// pass it to [Conn.Apply]. Each item of the plan happens once or not at all, and only if its
// files are still as Preview saw them. After a crash, [Conn.Reconcile] finds out which items
// happened, from the journal in .berth/ under the root.
//
// # How the package is built
//
// A table is stored in one of three ways: as one file, as a folder or glob of member files,
// or as the snapshots of a [formats.TableFormat] such as Iceberg.
//
// A Conn delegates to a few parts, each of which has its own file. The rootDir answers
// questions about paths. The catalog maps names to tables. The writePolicy says where effects
// may act. The optionStore keeps the types with which text files were written. The runner
// starts Runs, which pin files through package disk and open them through package filescan.
//
// At Preview, a planner (planner*.go) looks up the table of each effect, and a tableStager
// pins it and picks a writer: a fileWriter, a folderWriter or a snapshotWriter. Package rowedit
// works out which rows change, and the writer stages the new files in a [journal.PlanBuilder]. A
// fileStager does the same for effects on single files.
//
// At Apply, package journal does the work. It calls back into this package to check the write
// policy, and to check that each table is still as it was at Preview (basis.go).
package local
