//go:build unix

package duckdb

import "golang.org/x/sys/unix"

// mayWrite does not open the path, since closing a database file would end DuckDB's lock on it.
func mayWrite(path string) bool { return unix.Access(path, unix.W_OK) == nil }
