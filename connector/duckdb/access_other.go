//go:build !unix

package duckdb

// mayWrite knows no more here than the file's mode tells.
func mayWrite(string) bool { return true }
