package database_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdriver "github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/mysql"
	"github.com/berthdata/berth/connector/postgres"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

const duckDB, postgreSQL, mySQL = "duckdb", "postgres", "mysql"

var everyKind, servers = []string{duckDB, postgreSQL, mySQL}, []string{postgreSQL, mySQL}

// A fixture is a new database, and a connection to it.
type fixture struct {
	*testing.T
	*database.Conn
	kind       string
	deployment string          // the name of the server; see deployments
	server     database.Server // for DuckDB, Database is the path
	schema     string

	// client opens a connection of another program, and returns what runs SQL on it.
	client func() func(sql string) error
	run    func(sql string) error
}

// each runs a test on some deployments. With mySQL, which is MariaDB, it also runs on MySQL 8.
func each(t *testing.T, names []string, test func(*fixture)) {
	t.Parallel()
	for _, name := range withSiblings(names) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFixture(t, name))
		})
	}
}

func newFixture(t *testing.T, name string) *fixture {
	deployment := deployments[name]
	f := &fixture{T: t, kind: deployment.kind, deployment: name, schema: "t_" + strings.ToLower(rand.Text())}
	f.server.Plans = t.TempDir()
	switch f.kind {
	case duckDB:
		f.schema, f.server.Database = "main", filepath.Join(t.TempDir(), "test.duckdb")
		f.client = f.duckClient
	case postgreSQL: // A new user has a schema of their name as the default, which is quicker than a database.
		at := deployment.server(t)
		admin := f.postgresClient(at)
		f.must(admin(fmt.Sprintf("CREATE ROLE %s LOGIN CREATEROLE PASSWORD '%s'; CREATE SCHEMA AUTHORIZATION %[1]s", f.schema, at.Password)))
		t.Cleanup(func() { f.must(admin(fmt.Sprintf("DROP OWNED BY %s CASCADE; DROP ROLE %[1]s", f.schema))) })
		at.User = f.schema
		f.locate(at, "postgres")
		f.client = func() func(string) error { return f.postgresClient(at) }
	case mySQL:
		at := deployment.server(t)
		admin := f.mysqlClient(at, "")
		f.must(admin("CREATE DATABASE " + f.schema + " CHARACTER SET utf8mb4"))
		t.Cleanup(func() { f.must(admin("DROP DATABASE " + f.schema)) })
		f.locate(at, f.schema)
		f.client = func() func(string) error { return f.mysqlClient(at, f.schema) }
	}
	f.Conn = f.open(f.server)
	return f
}

func (f *fixture) locate(at testenv.Server, name string) {
	f.server = via(f.server, at.Addr)
	f.server.Database, f.server.User, f.server.Password = name, at.User, connector.SecretText(at.Password)
	if deployments[f.deployment].encrypted {
		f.server.CA = at.CA()
	}
}

func via(s database.Server, addr string) database.Server {
	host, port, _ := net.SplitHostPort(addr)
	s.Host = host
	s.Port, _ = strconv.Atoi(port)
	return s
}

func open(kind string, s database.Server) (*database.Conn, error) {
	switch kind {
	case duckDB:
		return duckdb.Open(duckdb.Config{Path: s.Database, Plans: s.Plans, Tables: s.Tables, Log: s.Log, Logger: s.Logger})
	case postgreSQL:
		return postgres.Open(postgres.Config(s))
	}
	return mysql.Open(mysql.Config(s))
}

func (f *fixture) open(s database.Server) *database.Conn {
	conn, err := open(f.kind, s)
	f.must(err)
	f.Cleanup(func() { f.must(conn.Close()) })
	return conn
}

// through returns the fixture with another connection.
func (f *fixture) through(s database.Server) *fixture {
	other := *f
	other.server, other.Conn = s, f.open(s)
	return &other
}

func (f *fixture) duckClient() func(string) error {
	db, err := duck.OpenFile(duckdriver.GetInstanceCache(), f.server.Database)
	f.must(err)
	f.Cleanup(db.Close)
	return func(sql string) error { return db.Exec(context.Background(), sql) }
}

func (f *fixture) postgresConn(at testenv.Server, name string) *pgconn.PgConn {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", at.User, at.Password, at.Addr, name))
	f.must(err)
	f.Cleanup(func() { conn.Close(ctx) })
	return conn
}

func (f *fixture) postgresClient(at testenv.Server) func(string) error {
	conn := f.postgresConn(at, "postgres")
	return func(sql string) error { return conn.Exec(context.Background(), sql).Close() }
}

func (f *fixture) mysqlClient(at testenv.Server, name string) func(string) error {
	address := fmt.Sprintf("%s:%s@tcp(%s)/%s?sql_mode=ANSI_QUOTES", at.User, at.Password, at.Addr, name)
	if f.deployment == requiredKeys { // A test's own tables are as if from before keys were required.
		address += "&sql_require_primary_key=0"
	}
	db, err := sql.Open("mysql", address)
	f.must(err)
	db.SetMaxOpenConns(1)
	f.Cleanup(func() { db.Close() })
	return func(sql string) error {
		_, err := db.Exec(sql)
		return err
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// sql runs statements as another program.
func (f *fixture) sql(statements ...string) {
	f.Helper()
	if f.run == nil {
		f.run = f.client()
	}
	for _, sql := range statements {
		f.must(f.run(sql))
	}
}

// try previews an effect, and applies it.
func (f *fixture) try(effect effects.Effect) (*effects.Plan, error) {
	plan, err := f.Preview(f.Context(), effect)
	if err == nil {
		_, err = f.Apply(f.Context(), plan)
	}
	return plan, err
}

func (f *fixture) do(effect effects.Effect) effects.Item {
	f.Helper()
	plan, err := f.try(effect)
	f.must(err)
	return plan.Items[0]
}

func (f *fixture) preview(effect effects.Effect) *effects.Plan {
	f.Helper()
	plan, err := f.Preview(f.Context(), effect)
	f.must(err)
	return plan
}

func (f *fixture) wantRefused(effect effects.Effect, kind error, text string) {
	f.Helper()
	_, err := f.Preview(f.Context(), effect)
	f.wantError(err, kind, text)
}

func (f *fixture) wantError(err, kind error, text string) {
	f.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

func (f *fixture) begin() connector.Run {
	run, err := f.Begin(f.Context(), connector.RunOptions{Allocator: arrowtest.Allocator(f.T)})
	f.must(err)
	f.Cleanup(func() { f.must(run.Close()) })
	return run
}

// readIn returns sorted rows.
func (f *fixture) readIn(run connector.Run, scan connector.Scan) ([]string, error) {
	reader, err := run.Read(f.Context(), scan)
	if err != nil {
		return nil, err
	}
	rows, err := arrowtest.Rows(reader)
	slices.Sort(rows)
	return rows, err
}

func (f *fixture) read(scan connector.Scan) ([]string, error) {
	run := f.begin()
	defer run.Close()
	return f.readIn(run, scan)
}

func (f *fixture) wantRows(table string, want array.RecordReader) {
	f.Helper()
	got, err := f.read(connector.Scan{Source: table})
	f.must(err)
	arrowtest.EqualRows(f, f.sorted(want), got)
}

func (f *fixture) sorted(reader array.RecordReader) []string {
	rows, err := arrowtest.Rows(reader)
	f.must(err)
	slices.Sort(rows)
	return rows
}

// rows takes columns such as "id int64; name string", and rows as JSON arrays.
func (f *fixture) rows(columns string, rows ...string) array.RecordReader {
	f.Helper()
	var fields []arrow.Field
	for declared := range strings.SplitSeq(columns, "; ") {
		name, typeName, _ := strings.Cut(declared, " ")
		t, err := connector.ParseType(typeName)
		f.must(err)
		fields = append(fields, arrow.Field{Name: name, Type: t.Arrow(), Nullable: true})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, row := range rows {
		var cells []json.RawMessage
		f.must(json.Unmarshal([]byte("["+row+"]"), &cells))
		for i, cell := range cells {
			f.must(b.Field(i).UnmarshalJSON([]byte("[" + string(cell) + "]")))
		}
	}
	return arrowtest.Reader(f, b.Schema(), b.NewRecordBatch())
}

type person struct {
	ID   int64
	Name string
}

func people(rows ...person) array.RecordReader { return connector.FromSlice(rows) }

func crowd(n int) array.RecordReader {
	rows := make([]person, n)
	for i := range rows {
		rows[i] = person{int64(i), fmt.Sprintf("person %040d", i)}
	}
	return people(rows...)
}

var ada, bob, eve = person{1, "ada"}, person{2, "bob"}, person{3, "eve"}

func (f *fixture) createPeople() {
	f.Helper()
	f.do(effects.CreateTable{Table: "people", Rows: people(ada, bob), Key: []string{"id"}})
}

// Log is that of the test, and not of the connection.
func (f *fixture) Log(args ...any) { f.T.Log(args...) }
