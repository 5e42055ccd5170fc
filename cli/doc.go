// Package cli is the berth command, as a library. To build a berth command that knows your own
// formats and connectors, import their packages and call [Main]:
//
//	package main
//
//	import (
//		"github.com/berthdata/berth/cli"
//
//		_ "example.com/acme/fixedwidth"             // calls formats.Register
//		_ "github.com/berthdata/berth/connector/s3" // calls connector.Register
//	)
//
//	func main() { cli.Main() }
//
// The built-in formats and the connectors local and duckdb are always included. A registered
// format works wherever a built-in one does. Its own options are given with --set KEY=VALUE,
// and in SQL with read_NAME(path, KEY = 'VALUE').
//
// # How it works
//
// Each subcommand is a struct whose fields are its flags and arguments. The kong library fills
// it in and calls its Run method with an app, which has four parts:
//
//   - The console prints, escapes control codes from files, draws the progress bar and asks questions.
//   - The workspace opens the connections, and finds the one that a path or a URL belongs to.
//   - The table resolver decides whether an argument is the name of a table or a path.
//   - The run tracker begins the Runs through which a command reads, and ends them.
//
// A command that changes data builds effects, and hands them to previewAndApply. That shows the
// plan, and then applies, saves or discards it as the user says.
//
// The exit code is 0 for success, 1 for a failure, 2 for wrong usage, 3 for a conflict with
// another writer, and 4 if the outcome of a change is unknown.
package cli
