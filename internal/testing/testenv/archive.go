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
	must(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	must(t, err)
	content, err := io.ReadAll(reader)
	must(t, err)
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
		must(t, err)
		target := filepath.Join(root, header.Name)
		if header.Typeflag == tar.TypeDir {
			must(t, os.MkdirAll(target, 0o777))
			continue
		}
		content, err := io.ReadAll(archive)
		must(t, err)
		must(t, os.WriteFile(target, content, 0o666))
		must(t, os.Chtimes(target, header.ModTime, header.ModTime))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
