// Package syntax rewrites each statement of a program into one DuckDB query, and reports which tables
// the query reads and what happens to its rows. It evaluates nothing.
//
// It is not a full SQL parser. The lexer splits the program into tokens, and nests the
// contents of each pair of brackets in one token. The rewriter then copies the tokens to its
// output, and changes only what DuckDB must not see or does not know:
//
//   - A table, a path or a call such as read_csv(…) becomes a [Source] with a generated name.
//   - A parameter becomes a [Variable], so that its value is never part of the SQL text.
//   - A chain of pipe operators becomes nested SELECT statements.
//   - CREATE TABLE, INSERT and EFFECT are removed from the query, and returned as an [Effect].
//   - UPDATE and DELETE become a query for the rows that they change; see [RowChange].
//   - ALTER TABLE and DROP TABLE become an Effect with no query.
//
// For example,
//
//	FROM local.orders |> WHERE status = @status |> LIMIT 5
//
// becomes
//
//	SELECT * FROM berth_source_0 AS "orders" WHERE (status = (getvariable('status 1'))) LIMIT 5
//
// DuckDB reports all other mistakes in the SQL when it binds the query.
package syntax
