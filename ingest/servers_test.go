package ingest_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/mysql"
	"github.com/berthdata/berth/connector/postgres"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func init() {
	destinations["postgres"] = func(t *testing.T) effects.Checkpointer { return newPostgres(t, "SELECT 1") }
	destinations["mysql"] = func(t *testing.T) effects.Checkpointer { return newMySQL(t, "SELECT 1") }
	destinations["mysql8"] = func(t *testing.T) effects.Checkpointer { return newMySQLAt(t, testenv.MySQL8(t), "SELECT 1") }
}

// newPostgres connects to a new schema, after running the setup statements in it.
func newPostgres(t *testing.T, setup string) effects.Checkpointer {
	return newPostgresAt(t, testenv.Postgres(t), setup)
}

func newPostgresAt(t *testing.T, at testenv.Server, setup string) effects.Checkpointer {
	name := uniqueName()
	admin, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", at.User, at.Password, at.Addr))
	must(t, err)
	t.Cleanup(func() { admin.Close(context.WithoutCancel(t.Context())) })
	administer(t, func(ctx context.Context, text string) ([]*pgconn.Result, error) {
		return admin.Exec(ctx, text).ReadAll()
	},
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; CREATE SCHEMA AUTHORIZATION %[1]s; SET ROLE %[1]s; %[3]s; RESET ROLE", name, at.Password, setup),
		fmt.Sprintf("DROP OWNED BY %s CASCADE; DROP ROLE %[1]s", name))
	at.User = name
	conn, err := postgres.Open(serverConfig(t, at, "postgres"))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// newMySQL connects to a new database, after running the setup statements in it.
func newMySQL(t *testing.T, setup string) effects.Checkpointer {
	return newMySQLAt(t, testenv.MySQL(t), setup)
}

func newMySQLAt(t *testing.T, at testenv.Server, setup string) effects.Checkpointer {
	name := uniqueName()
	admin, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/?multiStatements=true", at.User, at.Password, at.Addr))
	must(t, err)
	t.Cleanup(func() { admin.Close() })
	administer(t, func(ctx context.Context, text string) (sql.Result, error) { return admin.ExecContext(ctx, text) },
		fmt.Sprintf("CREATE DATABASE %s; USE %[1]s; %s", name, setup), "DROP DATABASE "+name)
	conn, err := mysql.Open(mysql.Config(serverConfig(t, at, name)))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func uniqueName() string { return "ingest" + strings.ToLower(rand.Text()[:12]) }

// administer runs one statement now, and another when the test ends.
func administer[T any](t *testing.T, exec func(context.Context, string) (T, error), first, last string) {
	_, err := exec(t.Context(), first)
	must(t, err)
	t.Cleanup(func() {
		_, err := exec(context.WithoutCancel(t.Context()), last)
		must(t, err)
	})
}

func hostAndPort(t *testing.T, at testenv.Server) (string, int) {
	host, port, err := net.SplitHostPort(at.Addr)
	must(t, err)
	number, err := strconv.Atoi(port)
	must(t, err)
	return host, number
}

func serverConfig(t *testing.T, at testenv.Server, database string) postgres.Config {
	host, port := hostAndPort(t, at)
	return postgres.Config{Host: host, Port: port, Database: database, User: at.User, Password: connector.SecretText(at.Password), Plans: t.TempDir()}
}
