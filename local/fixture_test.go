package local_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

// A fixture is a connection to a folder of its own.
type fixture struct {
	*local.Conn
	t *testing.T
}

func newFixture(t *testing.T, config local.Config, files map[string]string) fixture {
	t.Helper()
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	config.Root = t.TempDir()
	conn, err := local.Open(config)
	f := fixture{conn, t}
	f.must(err)
	t.Cleanup(func() { f.must(conn.Close()) })
	for name, content := range files {
		f.write(name, content)
	}
	return f
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) path(name string) string { return filepath.Join(f.Root(), name) }

func (f fixture) write(name, content string) {
	f.t.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o600))
}

// begin starts a Run that must have freed all its batches when the test ends.
func (f fixture) begin(opts connector.RunOptions) connector.Run {
	f.t.Helper()
	opts.Allocator = arrowtest.Allocator(f.t)
	run, err := f.Begin(f.t.Context(), opts)
	f.must(err)
	f.t.Cleanup(func() { f.must(run.Close()) })
	return run
}

// rows returns the cells of a scan without their quotes, a row on each line.
func (f fixture) rows(run connector.Run, scan connector.Scan) (string, error) {
	reader, err := run.Read(f.t.Context(), scan)
	if err != nil {
		return "", err
	}
	rows, err := arrowtest.Rows(reader)
	return strings.ReplaceAll(strings.Join(rows, "\n"), `"`, ""), err
}

func (f fixture) wantRows(run connector.Run, scan connector.Scan, want string) {
	f.t.Helper()
	if got, err := f.rows(run, scan); err != nil || got != want {
		f.t.Errorf("%+v: got %q, %v; want %q", scan, got, err, want)
	}
}

// wantKind checks that err matches kind and no other sentinel, and mentions text.
func (f fixture) wantKind(err, kind error, text string) {
	f.t.Helper()
	for _, sentinel := range []error{
		connector.ErrNotFound, connector.ErrExists, connector.ErrConflict, connector.ErrChanged, connector.ErrOutsideRoot,
		connector.ErrInvalid, connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported,
	} {
		if errors.Is(err, sentinel) != errors.Is(kind, sentinel) || !strings.Contains(fmt.Sprint(err), text) {
			f.t.Errorf("got %v; want only %q, with %q", err, kind, text)
			return
		}
	}
}

// wantUntouched fails the test if anything under the root changes before it ends.
func (f fixture) wantUntouched() {
	state := func() (entries []string) {
		f.must(filepath.WalkDir(f.Root(), func(path string, _ fs.DirEntry, _ error) error {
			info, err := os.Lstat(path)
			entries = append(entries, fmt.Sprint(path, info.Size(), info.ModTime()))
			return err
		}))
		return entries
	}
	before := state()
	f.t.Cleanup(func() {
		if diff := cmp.Diff(before, state()); diff != "" {
			f.t.Errorf("the disk changed:\n%s", diff)
		}
	})
}

// encoded returns and releases rows as a file of the format that name calls for.
func encoded(t testing.TB, name string, rows array.RecordReader) string {
	t.Helper()
	defer rows.Release()
	var file bytes.Buffer
	codec, options, err := local.Table{Path: name}.Codec()
	if err == nil {
		_, err = codec.Write(t.Context(), formats.Output{Writer: &file, Options: options}, rows)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.String()
}

type numbered struct {
	ID   int64  `berth:"id"`
	Name string `berth:"name"`
}

func numberedRows(n int) array.RecordReader {
	rows := make([]numbered, n)
	for i := range rows {
		rows[i] = numbered{int64(i + 1), fmt.Sprint("n", i+1)}
	}
	return connector.FromSlice(rows)
}
