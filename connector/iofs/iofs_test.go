package iofs_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/connector/iofs"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zipBytes(t *testing.T, fsys fs.FS) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	check(t, errors.Join(w.AddFS(fsys), w.Close()))
	return archive.Bytes()
}

func unzip(archive []byte) fs.FS {
	return must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
}

// A streamFS has only the methods that every file system must have.
type streamFS struct{ fsys fs.FS }

func (s streamFS) Open(name string) (fs.File, error) {
	file, err := s.fsys.Open(name)
	if _, isDir := file.(fs.ReadDirFile); isDir || err != nil {
		return file, err
	}
	return struct{ fs.File }{file}, nil
}

// kinds turn files into each kind of file system.
var kinds = map[string]func(*testing.T, fstest.MapFS) fs.FS{
	"map":    func(_ *testing.T, files fstest.MapFS) fs.FS { return files },
	"stream": func(_ *testing.T, files fstest.MapFS) fs.FS { return streamFS{files} },
	"zip":    func(t *testing.T, files fstest.MapFS) fs.FS { return unzip(zipBytes(t, files)) },
	"dir": func(t *testing.T, files fstest.MapFS) fs.FS {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, files))
		return os.DirFS(dir)
	},
}

func mapOf(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func begin(t *testing.T, fsys fs.FS, tables map[string]iofs.Table, opts connector.RunOptions) (*iofs.Conn, connector.Run) {
	conn := must(iofs.Open(fsys, iofs.Config{Tables: tables}))
	t.Cleanup(func() { conn.Close() })
	return conn, must(conn.Begin(t.Context(), opts))
}

func TestConformance(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			connectortest.Capabilities{Files: true}.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
				fsys := kind(t, mapOf(setup.Files))
				return func() (connector.Connector, error) { return iofs.Open(fsys, iofs.Config{}) }
			})
		})
	}
}

// writtenByEffects returns a folder in which a local connection has appended twice to each table.
func writtenByEffects(t *testing.T, tables map[string]iofs.Table) fstest.MapFS {
	conn := must(local.Open(local.Config{Root: t.TempDir(), Tables: tables}))
	defer conn.Close()
	for table := range tables {
		for n := range int64(2) {
			must(effects.Do(t.Context(), conn, func(context.Context, connector.Run) (effects.Effect, error) {
				return effects.AppendRows{Table: table, Rows: connector.FromSlice([]struct{ N int64 }{{n}})}, nil
			}))
		}
	}
	files, dir := fstest.MapFS{}, os.DirFS(conn.Root())
	check(t, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = &fstest.MapFile{Data: must(fs.ReadFile(dir, name))}
		}
		return err
	}))
	return files
}

func TestTables(t *testing.T) {
	tables := map[string]iofs.Table{
		"csv": {Path: "a [1]/t.csv.gz"}, "parquet": {Path: "t.parquet"}, "glob": {Path: "parts/*.jsonl"}, "iceberg": {Path: "lake/ice", Format: "iceberg"},
	}
	files := writtenByEffects(t, tables)
	tables["folder"], tables["detected"] = iofs.Table{Path: "parts"}, iofs.Table{Path: "lake/ice"}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			conn, run := begin(t, kind(t, files), tables, connector.RunOptions{})
			for table, config := range tables {
				for _, scan := range []connector.Scan{{Source: table}, {Path: config.Path}} {
					rows, err := connector.Collect[int64](t.Context(), run, scan)
					count, countErr := connector.Count(t.Context(), run, scan)
					if got := fmt.Sprint(rows, err, count, countErr); got != "[0 1] <nil> 2 <nil>" {
						t.Errorf("%+v: got %s", scan, got)
					}
				}
			}
			var described []string
			for _, source := range must(conn.Sources(t.Context())) {
				described = append(described, fmt.Sprint(source.Name, ":", source.Format, source.Effects))
			}
			const want = "contents:[] csv:csv[] detected:iceberg[] files:[] folder:[] glob:jsonl[] iceberg:iceberg[] parquet:parquet[]"
			if got := strings.Join(described, " "); got != want {
				t.Errorf("the sources are %s", got)
			}
			first := must(conn.Snapshots(t.Context(), "detected"))[0]
			past := connector.Scan{Path: "lake/ice", Options: fmt.Appendf(nil, `{"snapshot": %d}`, first.ID)}
			if rows, err := connector.Collect[int64](t.Context(), run, past); len(rows) != 1 {
				t.Errorf("the first snapshot has %v, %v", rows, err)
			}
			for entry, err := range connector.ListFiles(t.Context(), run, "") {
				if err != nil || strings.Contains(entry.Path, ".berth") {
					t.Errorf("listed %v, %v", entry, err)
				}
			}
			for path, want := range map[string]error{
				"missing.csv": connector.ErrNotFound, "t.parquet/a.csv": connector.ErrNotFound, "../t.csv": connector.ErrOutsideRoot,
				".berth/a.csv": connector.ErrOutsideRoot, "lake/ice/data": connector.ErrUnsupported, "s3://lake/a.csv": connector.ErrOutsideRoot,
			} {
				if _, err := run.Describe(t.Context(), connector.Scan{Path: path}); !errors.Is(err, want) {
					t.Errorf("%s: got %v, want %v", path, err, want)
				}
			}
		})
	}
}

func TestVersionsFollowTheContent(t *testing.T) {
	scan, tables := connector.Scan{Source: "t"}, map[string]iofs.Table{"t": {Path: "t.csv"}}
	for name, kind := range kinds {
		version := func(content string) string {
			_, run := begin(t, kind(t, mapOf(map[string]string{"t.csv": content})), tables, connector.RunOptions{})
			return must(run.Describe(t.Context(), scan)).Origin.Version
		}
		if first := version("n\n1\n"); first == version("n\n2\n") || first != version("n\n1\n") {
			t.Errorf("%s: the version %s does not follow the content", name, first)
		}
	}
	for _, name := range []string{"map", "stream"} {
		files := mapOf(map[string]string{"t.csv": "n\n1\n"})
		_, run := begin(t, kinds[name](t, files), tables, connector.RunOptions{})
		files["t.csv"].Data = []byte("n\n2\n")
		if rows, err := connector.Collect[int64](t.Context(), run, scan); !errors.Is(err, connector.ErrChanged) {
			t.Errorf("%s: a pinned table that has changed gave %v, %v", name, rows, err)
		}
	}
}

func TestAFileThatChangesWhileItIsOpen(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("old"), 0o666))
	_, run := begin(t, os.DirFS(dir), nil, connector.RunOptions{})
	content := must(run.Open(t.Context(), connector.ContentRef{Resource: "a"}))
	check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("newer"), 0o666))
	if got, err := io.ReadAll(content); !errors.Is(err, connector.ErrChanged) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLargeAndDamagedArchives(t *testing.T) {
	const numRows = 300_000
	archive, scan := zipBytes(t, mapOf(map[string]string{"t.csv": "a,b\n" + strings.Repeat("1,2\n", numRows)})), connector.Scan{Path: "t.csv"}
	_, run := begin(t, unzip(archive), nil, connector.RunOptions{})
	if count, err := connector.Count(t.Context(), run, scan); count != numRows {
		t.Errorf("got %d, %v", count, err)
	}
	_, run = begin(t, unzip(archive), nil, connector.RunOptions{Limits: connector.Limits{Bytes: 1 << 20}})
	if _, err := connector.Count(t.Context(), run, scan); !errors.Is(err, connector.ErrLimit) {
		t.Errorf("with a limit: got %v", err)
	}
	archive[len(archive)/2] ^= 0x55
	_, run = begin(t, unzip(archive), nil, connector.RunOptions{})
	if count, err := connector.Count(t.Context(), run, scan); !errors.Is(err, connector.ErrParse) {
		t.Errorf("with damage: got %d, %v", count, err)
	}
}

func TestBadConfigs(t *testing.T) {
	for name, table := range map[string]iofs.Table{"files": {Path: "a.csv"}, "t": {}, "u": {Path: "a", Format: "nothing"}} {
		if _, err := iofs.Open(embedded, iofs.Config{Tables: map[string]iofs.Table{name: table}}); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	conn, _ := begin(t, embedded, nil, connector.RunOptions{})
	if _, err := conn.Begin(t.Context(), connector.RunOptions{Sources: []string{"t"}}); !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("an unknown source gave %v", err)
	}
}
