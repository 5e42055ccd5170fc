// Package localtest helps you test programs that use the local connector.
//
// [New] builds a temporary folder from a map of paths to content, and opens a connection to
// it. [Store] fills a table from a slice of structs. After your program has run, [WantRows]
// and [Fixture.WantFiles] compare the tables and files with what you expect.
//
// [Fixture.Crash] stops your program at a chosen point of an Apply, as if its process had been
// killed, so that you can test how it recovers. [EachCrash] does that at every possible point.
package localtest
