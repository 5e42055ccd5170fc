package testenv

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// Gunzip returns the decompressed content of a gzip file.
func Gunzip(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	check(t, err)
	content, err := io.ReadAll(reader)
	check(t, err)
	return content
}

// Untar extracts a .tar.gz file into a new temporary folder, and returns that
// folder. Unlike a Git checkout, it keeps modification times and empty folders.
func Untar(t testing.TB, path string) string {
	t.Helper()
	root, archive := t.TempDir(), tar.NewReader(bytes.NewReader(Gunzip(t, path)))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return root
		}
		check(t, err)
		target := filepath.Join(root, header.Name)
		if header.Typeflag == tar.TypeDir {
			check(t, os.MkdirAll(target, 0o777))
			continue
		}
		content, err := io.ReadAll(archive)
		check(t, err)
		check(t, os.WriteFile(target, content, 0o666))
		check(t, os.Chtimes(target, header.ModTime, header.ModTime))
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
