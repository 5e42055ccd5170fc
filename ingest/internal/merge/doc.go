// Package merge decides which rows a table with a key keeps, of the stored rows and the incoming ones.
//
// A [Deduplicator] keeps one row for each key, and a [History] keeps every version of each key's row.
// To save memory, both hold only keys and no rows. The caller therefore passes the incoming rows
// twice, in the same order:
//
//  1. AddIncoming takes the incoming rows, and ranks them.
//  2. AddStored takes the stored rows that have the same keys. [Keys.Filter] selects those.
//  3. [Deduplicator.Winners] or [History.NewVersions] takes the incoming rows again, and returns
//     those that belong in the table.
//
// An [UndoLog] makes it possible to take back a row that came from a line which its writer had not finished.
//
// All batches have the schema of the table, and no incoming key is NULL.
package merge
