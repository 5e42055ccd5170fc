//go:build !unix

package duckdb

// mayWrite always reports true, since on this platform only the file's mode is checked.
func mayWrite(string) bool { return true }
