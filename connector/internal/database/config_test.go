package database_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
)

func TestOpeningTouchesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "berth.json")
	server := fmt.Sprintf(`"host": %q, "database": "d", "user": "u", "password": {"path": "absent"}`, filepath.Join(dir, "no-socket"))
	f := &fixture{T: t}
	f.must(os.WriteFile(path, fmt.Appendf(nil, `{"connections": {"d": {"connector": "duckdb", "path": "sub/w.duckdb", "tables": {"t": {"key": ["id"]}}},
		"p": {"connector": "postgres", %s}, "m": {"connector": "mysql", %[1]s}}}`, server), 0o600))
	connections, err := connector.Load(path)
	f.must(err)
	defer connections.Close()
	f.Conn = connections["p"].(*database.Conn)
	_, err = f.read(connector.Scan{Source: "t"})
	f.wantError(err, connector.ErrInvalid, filepath.Join(dir, "absent"))

	f.Conn = connections["d"].(*database.Conn)
	_, err = f.read(connector.Scan{Source: "t"})
	f.wantError(err, connector.ErrNotFound, `no table "t"`)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder has %v", entries)
	}
	plan := f.preview(effects.AppendRows{Table: "t", Rows: people(ada)})
	if _, err := os.Stat(filepath.Join(dir, "sub/w.duckdb")); err == nil {
		t.Error("Preview has made the database")
	}
	_, err = f.Apply(t.Context(), plan)
	f.must(err)
	f.do(effects.CreateTable{Table: "public.other", Rows: people(bob)})
	f.wantRows("T", people(ada))
	f.wantRows("public.other", people(bob))
}

func TestDuckDBReachesNoOtherFile(t *testing.T) {
	f := newFixture(t, duckDB)
	csv := filepath.Join(t.TempDir(), "people.csv")
	f.must(os.WriteFile(csv, []byte("id\n1\n"), 0o600))
	for _, sql := range []string{"FROM read_csv('" + csv + "')", "INSTALL httpfs", "LOAD httpfs"} {
		f.wantError(f.client()(sql), connector.ErrInvalid, "disabled")
	}
	conn, err := duckdb.Open(duckdb.Config{Path: csv})
	f.must(err)
	defer conn.Close()
	if _, err := conn.Preview(t.Context(), effects.CreateTable{Table: "t", Rows: people(ada)}); err == nil {
		t.Error("a CSV file passes for a database")
	}
}

func TestNoSecretIsShown(t *testing.T) {
	each(t, servers, func(f *fixture) {
		password, _ := f.server.Password.Reveal()
		plan := f.preview(effects.CreateTable{Table: "t", Rows: people(ada)})
		outcomes, err := f.Apply(f.Context(), plan)
		f.must(err)
		saved, _ := json.Marshal([]any{plan, outcomes, f.server})
		shown := fmt.Sprintf("%s %s %+v %#[3]v %+v", saved, plan, f.server, f.Conn)

		plan = f.preview(effects.AppendRows{Table: "t", Rows: people(bob)})
		wrong, encrypted, inHost := f.server, f.server, f.server
		wrong.Password, encrypted.TLS, inHost.Host = connector.SecretText(password+"!"), "verify", "u:"+password+"@localhost"
		for _, server := range []database.Server{wrong, encrypted} { // The system does not trust the server, and there is no going without TLS.
			outcomes, err := f.open(server).Apply(f.Context(), plan)
			f.wantStatus(outcomes, effects.Failed)
			shown += fmt.Sprintf("%+v %#[1]v %v", err, outcomes)
		}
		_, err = open(f.kind, inHost)
		f.wantError(err, connector.ErrInvalid, "host")
		shown += err.Error()
		f.must(filepath.WalkDir(f.server.Plans, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path)
			shown += string(content)
			return err
		}))
		if strings.Contains(shown, password) {
			f.Errorf("the password is in %s", shown)
		}
	})
}
