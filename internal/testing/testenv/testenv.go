// Package testenv gives tests what they need from outside the repository: public test files, other
// implementations to compare with, and servers. Each is named by an environment variable.
//
// If that variable is not set, the test is skipped. Under .ci/run it fails instead, because a skip
// there would hide a failure.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Corpus returns a path in the folder of public test files.
func Corpus(t testing.TB, path string) string {
	t.Helper()
	return filepath.Join(requireEnv(t, "BERTH_CORPUS", "the folder of public test files"), path)
}

// Python returns an interpreter that has the other implementations to check against.
func Python(t testing.TB) string {
	t.Helper()
	return requireEnv(t, "BERTH_PYTHON", "a Python with pyarrow, polars, duckdb and pyiceberg")
}

// Spark returns an interpreter that has pyspark, with Java beside it.
func Spark(t testing.TB) string {
	t.Helper()
	return requireEnv(t, "BERTH_SPARK", "the Python of a conda environment with pyspark and openjdk")
}

// IcebergJava returns a conda environment that has a JDK and the jars of Iceberg's Java library.
func IcebergJava(t testing.TB) string {
	t.Helper()
	return requireEnv(t, "BERTH_ICEBERG_JAVA", "the folder of a conda environment with trino-server and openjdk")
}

func requireEnv(t testing.TB, variable, what string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		stop := t.Skipf
		if noSkip() {
			stop = t.Fatalf
		}
		stop("set %s to %s", variable, what)
	}
	return value
}
