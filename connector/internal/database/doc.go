// Package database implements the connector for SQL databases. Everything that differs
// between DuckDB, PostgreSQL and MySQL is behind the interface [Session].
//
// A Session has four parts with one job each. A [Querier] runs SQL, a [Catalog] reads the
// definitions of tables, a [Loader] sends rows in bulk, and a [Dialect] describes the
// database's SQL and types. The Session itself runs transactions, takes locks, and creates
// and alters tables.
//
// # Reading
//
// A Run is one snapshot transaction. A scan becomes a SELECT, into which the filter is
// pushed down as far as the database can evaluate it exactly (where.go). Berth applies
// the rest of the filter to the result.
//
// # Writing
//
// Package outbox keeps the plans, and calls this package at three points:
//
//   - Prepare converts the rows of an effect to the table's types and stages them in a
//     local file. It changes nothing in the database. It counts the stored rows that the
//     effect would update or delete, takes a digest of them, and lists what else would be
//     lost, such as child rows that a foreign key would delete.
//   - Commit locks the table, and takes the digest again. If the digest differs, another
//     writer has changed the rows, and the item fails with a conflict. Otherwise Commit writes
//     the rows, checks that each statement changed as many as were counted, and adds the
//     item to the [Ledger], all in one transaction.
//   - Inspect tells, after a crash or a lost connection, whether an item was applied. It was
//     if the ledger has it.
//
// To compare staged rows with stored ones, both Prepare and Commit load the staged rows
// into a scratch table, which is a temporary table with the column types of the real one.
//
// # Transactions and diffs
//
// An effects.Transaction is a list of changes, which Commit runs in one transaction
// (steps.go). Prepare must show each change as the earlier ones leave the database, and
// yet may not write to a user's table. So it plays them in a [rehearsal], on temporary
// copies of the rows that they select (shadow.go). Diff rehearses an item in the same
// way, and compares those copies with the stored rows.
package database
