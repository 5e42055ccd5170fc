package local_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func (f fixture) list(run connector.Run, glob string) (entries []connector.Entry) {
	f.t.Helper()
	for entry, err := range connector.ListFiles(f.t.Context(), run, glob) {
		f.must(err)
		entries = append(entries, entry)
	}
	return entries
}

func TestVersionsOfFiles(t *testing.T) {
	then := time.Date(2024, 3, 25, 9, 45, 0, 123456789, time.UTC)
	for _, kind := range []string{"stat", "content"} {
		f := newFixture(t, local.Config{Version: kind}, map[string]string{"in/b.txt": "", "other.pdf": ""})
		entry := func(content string, modified time.Time) connector.Entry {
			f.write("in/a.pdf", content)
			f.must(os.Chtimes(f.path("in/a.pdf"), modified, modified))
			entries := f.list(f.begin(connector.RunOptions{}), "in/*.pdf")
			if len(entries) != 1 {
				t.Fatalf("listed %v", entries)
			}
			return entries[0]
		}
		first, touched, edited := entry("one", then), entry("one", then.Add(time.Second)), entry("two", then)
		if first.Path != "in/a.pdf" || first.Resource != first.Path || first.Size != 3 || !first.Modified.Equal(then) {
			t.Errorf("got %+v", first)
		}
		byContent := kind == "content"
		if (touched.Version == first.Version) != byContent || (edited.Version != first.Version) != byContent {
			t.Errorf("%s: first %s, touched %s, edited %s", kind, first.Version, touched.Version, edited.Version)
		}
		if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("one"))); byContent && first.Version != want {
			t.Errorf("got %s, want %s", first.Version, want)
		}
	}
}

func TestMediaTypes(t *testing.T) {
	f := newFixture(t, local.Config{MediaTypes: map[string]string{"LOG": "text/x-log", ".tar.gz": "application/x-gtar"}}, map[string]string{
		"a.CSV": "%PDF-1.7", "b.log": "", "c.tar.gz": "", "d.gz": "", "e": "%PDF-1.7", "f.unknown": "words", "g": "\x00\x01\x02",
	})
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: connector.Contents, Columns: []string{"media_type"}},
		"text/csv\ntext/x-log\napplication/x-gtar\napplication/gzip\napplication/pdf\ntext/plain\napplication/octet-stream")
}

func TestContentOpensAtItsVersionOnly(t *testing.T) {
	type row struct {
		Version string               `berth:"version"`
		Content connector.ContentRef `berth:"content"`
	}
	for _, kind := range []string{"stat", "content"} {
		f := newFixture(t, local.Config{Name: "inbox", Version: kind}, map[string]string{"a.txt": "hello"})
		run := f.begin(connector.RunOptions{})
		rows, err := run.Read(t.Context(), connector.Scan{Source: connector.Contents})
		f.must(err)
		var got row
		for got, err = range connector.Rows[row](rows) {
			f.must(err)
		}
		version := f.list(run, "")[0].Version
		if got != (row{version, connector.ContentRef{Connection: "inbox", Resource: "a.txt", Version: version}}) {
			t.Errorf("got %+v", got)
		}

		file, err := run.Open(t.Context(), got.Content)
		f.must(err)
		f.write("a.txt", "goodbye")
		_, err = file.Seek(1, io.SeekStart)
		f.must(err)
		if text, err := io.ReadAll(file); err != nil || string(text) != "ello" {
			t.Errorf("read %q, %v", text, err)
		}
		f.must(file.Close())

		_, err = run.Open(t.Context(), got.Content)
		f.wantKind(err, connector.ErrChanged, "a.txt")
		_, err = run.Open(t.Context(), connector.ContentRef{Connection: "other", Resource: "a.txt"})
		f.wantKind(err, connector.ErrInvalid, `"other"`)
	}
}

// A Run keeps what it has learnt of a file, so what it says after the files are
// gone shows which of them it had read.
func TestFilterOnPathSparesOtherFiles(t *testing.T) {
	f := newFixture(t, local.Config{}, map[string]string{"in/a": "%PDF-1.7", "in/b": "%PDF-1.7"})
	run := f.begin(connector.RunOptions{})
	scan := connector.Scan{Source: connector.Contents, Columns: []string{"media_type"}, Where: connector.Eq("path", "in/a")}
	f.wantRows(run, scan, "application/pdf")
	f.must(os.RemoveAll(f.path("in")))
	scan.Where = nil
	f.wantRows(run, scan, "application/pdf\napplication/octet-stream")
}

func TestAHostMayLockItsThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.parquet"}}}, map[string]string{"a.txt": "a"})
	f.storeRows("t", f.readSource(connector.Scan{Source: connector.Files, Columns: []string{"path"}}))
	arrowtest.Equal(t, connector.FromSlice([]struct{ Path string }{{"a.txt"}}), f.readSource(connector.Scan{Source: "t"}))
}
