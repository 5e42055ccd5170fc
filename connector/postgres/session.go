package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A session is a [database.Session] on one connection. It runs the transactions and takes the locks.
type session struct {
	*conn
	schema string // the default schema
	types  typeMapper
	loader *loader
}

func (s *session) Catalog() database.Catalog { return catalog{conn: s.conn, types: s.types} }
func (s *session) Loader() database.Loader   { return s.loader }

// A session keeps no state on the server from one transaction to the next. A pooler such as PgBouncer may run each
// transaction on a different server connection, and give the previous connection to another client.

// startupParameters are the only settings that last beyond a transaction. PgBouncer
// restores these for each client, and refuses a connection that names any other.
var startupParameters = map[string]string{
	"application_name": "berth", "client_encoding": "UTF8", "standard_conforming_strings": "on", "TimeZone": "UTC", "DateStyle": "ISO, YMD",
}

// localSettings make the text of values, and the order of rows, the same on any server.
const localSettings = `SET LOCAL IntervalStyle = 'postgres'; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off;
	SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off;
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';`

// withoutRowSecurity makes a statement fail if a row security policy would silently hide rows from it.
const withoutRowSecurity = " SET LOCAL row_security = off;"

var beginStatements = map[database.Purpose]string{
	database.Reading:    "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; " + localSettings + " SAVEPOINT idle",
	database.Previewing: "BEGIN ISOLATION LEVEL REPEATABLE READ; " + localSettings + withoutRowSecurity,
}

func dial(ctx context.Context, server database.Server, password string, secure *tls.Config) (database.Session, error) {
	cfg, err := pgconn.ParseConfig("host=localhost user=berth password=none sslmode=disable sslnegotiation=postgres target_session_attrs=any")
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the PG* environment variables are invalid: %v", errors.Unwrap(err))
	}
	cfg.Host, cfg.Port, cfg.Database, cfg.User, cfg.Password = server.Host, uint16(server.Port), server.Database, server.User, password
	cfg.TLSConfig, cfg.Fallbacks, cfg.ConnectTimeout = secure, nil, database.DialTimeout
	cfg.DialFunc, cfg.RuntimeParams = new(net.Dialer).DialContext, maps.Clone(startupParameters)
	s := &session{conn: new(conn)}
	s.loader = &loader{conn: s.conn}
	if s.pg, err = pgconn.ConnectConfig(ctx, cfg); err != nil {
		return nil, classify(ctx, err)
	}
	if s.schema, err = database.Text(ctx, s, "SELECT current_schema()"); err != nil {
		s.Close()
		return nil, err
	}
	s.schema, s.types.isUTF8 = cmp.Or(s.schema, "public"), s.pg.ParameterStatus("server_encoding") == "UTF8"
	return s, nil
}

func (s *session) Begin(ctx context.Context, purpose database.Purpose) error {
	s.purpose = purpose
	return s.Exec(ctx, beginStatements[purpose]) // Even an empty statement shows that the connection works.
}

func (s *session) Reset(ctx context.Context) error {
	if s.pg.TxStatus() == 'I' {
		return nil // Temporary tables have ended with their transaction.
	}
	return s.Exec(ctx, "ROLLBACK")
}

func (s *session) Lock(ctx context.Context, names ...database.Name) error {
	statements := []string{fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; %s
		SET LOCAL lock_timeout = '%ds'; SET LOCAL idle_in_transaction_session_timeout = '%ds'`, localSettings+withoutRowSecurity, database.LockSeconds, database.IdleSeconds)}
	for _, name := range names {
		statements = append(statements, "SELECT pg_advisory_xact_lock(hashtextextended("+database.QuoteText("berth "+quoteTable(name))+", 0))")
	}
	return s.Exec(ctx, strings.Join(statements, "; "))
}

func (s *session) Commit(ctx context.Context) error { return s.Exec(ctx, "COMMIT") }

// CheckReferences has nothing to do, since the catalog shows every foreign key to every user.
func (*session) CheckReferences(context.Context, database.Name) (bool, error) { return true, nil }
