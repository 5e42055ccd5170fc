// Package connector defines how a program reads typed tables and files, wherever they are kept.
// The same interfaces serve a local folder, a bucket and a database. Package effects has the
// interfaces for writing.
//
// # Reading
//
// A [Connector] is one configured connection. It offers sources: the tables that were declared for
// it and, if it has files, the listings [Files] and [Contents].
//
// All reading happens in a [Run], which is a consistent view of the connection. A Run pins each
// source, which means that it records the source's current version. From then on, every read of
// that source gives the rows of that version or fails with [ErrChanged]. It never gives newer
// data, or a mixture. The exception is a database table that has no snapshots, such as a MyISAM table.
//
// A [Scan] names a source, and may choose columns, a [Filter] and a limit. The Run answers with a
// [Reader], which streams Arrow record batches. [Rows] turns those into Go structs:
//
//	run, err := conn.Begin(ctx, connector.RunOptions{})
//	if err != nil {
//		return err
//	}
//	defer run.Close()
//
//	reader, err := run.Read(ctx, connector.Scan{Source: "orders", Where: connector.Eq("status", "open")})
//	if err != nil {
//		return err
//	}
//	for order, err := range connector.Rows[Order](reader) {
//		if err != nil {
//			return err
//		}
//		fmt.Println(order)
//	}
//
// [Collect] does the same in one call, and [Count] only counts the rows.
// [FromSlice] goes the other way, and turns structs into batches that can be written.
// A Reader also reports the [Origin] of its rows, so that a write can be made conditional on the
// source being unchanged since it was read.
//
// # Types and filters
//
// Each column has a [Type], which is the same whatever the source: a 32-bit integer in a Parquet
// file and a whole number in a CSV file are both [Int64]. No conversion in this package changes a
// value. One that does not fit is an error.
//
// Build a Filter in Go with [Eq], [And] and similar functions, or parse the text of an SQL WHERE
// clause with [ParseFilter]. A filter is exact: the Reader returns only the rows that match.
//
// # Errors
//
// An error matches exactly one sentinel, such as [ErrNotFound], with [errors.Is]. The exception is
// work that was interrupted by a canceled context, or by a failing disk, network or server: such an
// error matches none. An error from the caller's own callback is passed on, and gains no sentinel.
// A [ParseError] gives the line and column at which a file is malformed.
//
// # Configuration
//
// Each connector's package has an Open function. Alternatively, [Load] opens all the connections
// in a berth.json file. It knows the connectors whose packages the program imports.
//
// # Writing a connector
//
// For a new kind of file storage, implement [Remote]. The local connector then reads its files in
// every format. For any other source, implement Connector and Run. The comments on their methods
// are the contract, in which "must" marks a requirement and "may" a choice. Call [Register] to make
// the connector available to Load, and test it with package connectortest.
package connector
