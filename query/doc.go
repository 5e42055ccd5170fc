// Package query runs SQL and pipe programs over the sources of any connections.
//
//	rows, err := query.Read(ctx, `
//		FROM local.orders
//		|> WHERE status = @status
//		|> AGGREGATE SUM(amount) AS total GROUP BY customer_id`,
//		query.Options{Connections: conns, Params: query.Params{"status": "open"}})
//
// The dialect and the engine are DuckDB's, so the package needs cgo. DuckDB itself
// reads no file: every row comes from a [connector.Run], with the same types,
// limits and confinement as in Go. A program that ends in an effect yields a plan
// through [Preview], and changes nothing until that plan is applied.
//
// # How a program is prepared
//
// [Prepare] takes four steps for each statement:
//
//  1. It rewrites the statement into one DuckDB query, in which each reference to a
//     table is replaced by a generated name.
//  2. It finds the connection of each table, pins the table's version and asks for its
//     columns. All tables of one connection share one Run.
//  3. It has DuckDB plan the query over empty placeholder tables with those columns.
//     The plan shows which columns and filters can be pushed down to each scan, and
//     how the query uses nested values.
//  4. It replaces each placeholder with a view that scans the real table.
//
// # How it runs
//
// [Program.Rows] and [Program.Effects] start the query. DuckDB then pulls Arrow batches
// from the Runs on its own threads, and the result streams to the caller.
//
// Before it reads the first row, the caller may ask for a result column in another type,
// with [connector.RequestTypes]. The request is passed on to the parsers of the files that
// feed the column, and steps 3 and 4 are repeated. That is how the CSV cell 1.10 can reach
// a string column unchanged, although the query first saw it as a number.
//
// # Statements that change rows
//
// An UPDATE or a DELETE with constants and a plain condition becomes an effect with no rows.
// Any other becomes a query for the rows that change, which the effect finds again by their
// values. INSERT … ON CONFLICT becomes an upsert, or else such an UPDATE and an append.
//
// A Run shows every table as it was before the program. A statement that reads a table which an
// earlier statement of its transaction changes therefore scans it through one layer for each earlier
// effect, which applies that effect to the batches. A statement that would reach the changed rows
// in any other way, such as by their path, is refused.
package query
