//go:build unix

package duckdb

import "golang.org/x/sys/unix"

// mayWrite reports whether the process may write to a path. It must not open the path, because closing any
// descriptor of a database file releases DuckDB's POSIX lock on it.
func mayWrite(path string) bool { return unix.Access(path, unix.W_OK) == nil }
