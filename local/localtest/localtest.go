package localtest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// Files maps paths under the root, separated by slashes, to content.
type Files = map[string]string

// A Fixture is a connection to a folder that lasts as long as a test. An error in one of
// its own methods fails that test.
type Fixture struct {
	*local.Conn

	t      testing.TB
	config local.Config
}

// New creates a temporary folder that holds files, and opens a connection with it as the root.
// config.Root must be empty.
func New(t testing.TB, config local.Config, files Files) *Fixture {
	t.Helper()
	if config.Root != "" {
		t.Fatalf("localtest makes a folder of its own, and cannot use the root %q", config.Root)
	}
	config.Root = t.TempDir()
	f := &Fixture{t: t, config: config}
	f.Write(files)
	conn, err := local.Open(config)
	f.must(err)
	f.Conn = conn
	t.Cleanup(func() { f.must(f.Close()) })
	return f
}

// Write creates or overwrites files as another program would, with no plan and no lock.
func (f *Fixture) Write(files Files) {
	f.t.Helper()
	root, err := os.OpenRoot(f.config.Root)
	f.must(err)
	defer root.Close()
	for name, content := range files {
		f.must(root.MkdirAll(filepath.Dir(name), 0o777))
		f.must(root.WriteFile(name, []byte(content), 0o666))
	}
}

// Store replaces the rows of a declared table, in every format, including Iceberg. It converts
// rows as [connector.FromSlice] does. It applies an effect, which shows in the log, but it
// ignores [local.Config.Writable].
func Store[T any](f *Fixture, table string, rows []T) {
	f.t.Helper()
	declared, err := f.Table(table)
	f.must(err)
	conn, err := local.Open(local.Config{Root: f.Root(), Tables: map[string]local.Table{table: declared}})
	f.must(err)
	defer conn.Close()
	reader := connector.FromSlice(rows)
	var effect effects.Effect = effects.StoreRows{Table: table, Rows: reader}
	sources, err := conn.Sources(f.t.Context())
	f.must(err)
	if slices.ContainsFunc(sources, func(s connector.Source) bool { return s.Name == table && s.StoreAppends }) {
		// StoreRows would append to this table, as it does in Iceberg.
		effect = effects.CreateTable{Table: table, Rows: reader, Replace: true}
	}
	plan, err := conn.Preview(f.t.Context(), effect)
	f.must(err)
	_, err = conn.Apply(f.t.Context(), plan)
	f.must(err)
}

// Reopen closes the connection and puts a new one in its place, as a restart would.
func (f *Fixture) Reopen() {
	f.t.Helper()
	f.must(f.Close())
	conn, err := local.Open(f.config)
	f.must(err)
	f.Conn = conn
}

func (f *Fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}
