// Package duck runs SQL on an embedded DuckDB, and converts between its vectors and Arrow arrays.
// It uses DuckDB's C API, because database/sql neither streams results nor moves whole vectors.
//
// A [DB] is sandboxed. It cannot load extensions or open files other than its own database,
// so it sees only its own tables and the tables and functions that Go code adds.
//
// # Data
//
// DuckDB works on chunks of up to 2,048 rows, with one vector for each column. An Arrow array
// on its way in is first converted to its carrier type, an Arrow type that has an exact
// counterpart in DuckDB (see [Carrier]). Then encode copies it into a vector. On the way out,
// a decoder for each column builds an Arrow array from the vector.
//
// # Callbacks
//
// DuckDB calls Go code from its own threads, to scan a [Table] or to call a [Function]. Three
// rules apply to every callback, and callback.go enforces them:
//
//   - No panic may unwind into C++.
//   - An error cancels the context of the running statement, with that error as the cause.
//     The statement therefore returns the original Go error, and not DuckDB's text for it.
//   - Code of a connector or of the host runs on an ordinary goroutine.
package duck
