package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

type session struct {
	conn    *pgconn.PgConn
	purpose database.Purpose
	schema  string
	isUTF8  bool // the database's encoding is UTF-8, so text compares by bytes as it does in a filter
	loads   int
}

// A session keeps no state on the server from one transaction to the next, because a pooler
// such as PgBouncer may run each on another connection, and give this one to another client.

// startupParameters are the only settings that last beyond a transaction. PgBouncer
// restores these for each client, and refuses a connection that names any other.
var startupParameters = map[string]string{
	"application_name": "berth", "client_encoding": "UTF8", "standard_conforming_strings": "on", "TimeZone": "UTC", "DateStyle": "ISO, YMD",
}

// localSettings make the text of values, and the order of rows, the same on any server.
const localSettings = `SET LOCAL IntervalStyle = 'postgres'; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off;
	SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off;
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';`

// withoutRowSecurity makes a statement fail where a policy would silently hide rows from it.
const withoutRowSecurity = " SET LOCAL row_security = off;"

var beginnings = map[database.Purpose]string{
	database.Reading:    "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; " + localSettings + " SAVEPOINT idle",
	database.Previewing: "BEGIN ISOLATION LEVEL REPEATABLE READ; " + localSettings + withoutRowSecurity,
}

// claimSQL holds a claim in a transaction, which cannot outlive its client even behind a pooler.
// The transaction does not hold back vacuum: it writes nothing, and between its statements it has
// no snapshot. The first heartbeat closes the portal of Take, which would keep one.
var claimSQL = database.ClaimSQL{
	Begin: `BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0;
		SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) <> '0'`,
	Take:      "SELECT pg_try_advisory_xact_lock(hashtextextended('berth claim ' || %s, 0))::int",
	Heartbeat: "SELECT 'berth holds a claim'",
	Release:   "ROLLBACK",
}

func dial(ctx context.Context, server database.Server, password string, secure *tls.Config) (database.Session, error) {
	cfg, err := pgconn.ParseConfig("host=localhost user=berth password=none sslmode=disable sslnegotiation=postgres target_session_attrs=any")
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the PG variables of the environment: %v", errors.Unwrap(err))
	}
	cfg.Host, cfg.Port, cfg.Database, cfg.User, cfg.Password = server.Host, uint16(server.Port), server.Database, server.User, password
	cfg.TLSConfig, cfg.Fallbacks, cfg.ConnectTimeout = secure, nil, database.DialTimeout
	cfg.DialFunc, cfg.RuntimeParams = new(net.Dialer).DialContext, maps.Clone(startupParameters)
	s := new(session)
	if s.conn, err = pgconn.ConnectConfig(ctx, cfg); err != nil {
		return nil, classify(ctx, err)
	}
	if s.schema, err = database.Text(ctx, s, "SELECT current_schema()"); err != nil {
		s.Close()
		return nil, err
	}
	s.schema, s.isUTF8 = cmp.Or(s.schema, "public"), s.conn.ParameterStatus("server_encoding") == "UTF8"
	return s, nil
}

func (s *session) Begin(ctx context.Context, purpose database.Purpose) error {
	s.purpose = purpose
	return s.Exec(ctx, beginnings[purpose]) // Even an empty statement shows that the connection works.
}

func (s *session) Reset(ctx context.Context) error {
	if s.conn.TxStatus() == 'I' {
		return nil // Temporary tables have ended with their transaction.
	}
	return s.Exec(ctx, "ROLLBACK")
}

func (s *session) Dialect() database.Dialect {
	return database.Dialect{
		Schema: s.schema, CheckName: checkName, Cast: database.StandardCast, Overriding: "OVERRIDING SYSTEM VALUE",
		LockTable:   "LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE",
		Hash:        func(*database.Table) string { return "hashtext(t.xmin::text)" }, // the transaction that wrote the row
		TableIDType: "regclass",                                                       // A dump writes a regclass as the table's name, so it survives a restore.
		Claim:       claimSQL, PrepareTable: s.prepareTable, MayAlter: alterer{s}.mayAlter, AlterStatements: alterer{s}.alterStatements,
	}
}

func checkName(name string) error {
	if len(name) > 63 {
		return connector.Errorf(connector.ErrInvalid, "PostgreSQL would cut the name %.100q to 63 bytes", name)
	}
	return nil
}

// classify wraps an error from the server in the matching sentinel of package connector.
func classify(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ok:
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	text := strings.TrimSuffix("PostgreSQL: "+refusal.Message+": "+refusal.Detail, ": ")
	if refusal.Hint != "" {
		text += " (" + refusal.Hint + ")"
	}
	switch code := refusal.Code; {
	case code == "23505" && refusal.SchemaName != "pg_catalog": // In the catalog, another writer has created the same table.
		return database.Duplicate(text)
	case code == "23505" || code == "42P07" || code == "55P03" || code == "40001" || code == "40P01":
		return connector.Errorf(connector.ErrConflict, "%s", text)
	case code == "42P01" || code == "42703": // Statements name only tables and columns that existed when they were described.
		return connector.Errorf(connector.ErrChanged, "%s", text)
	case strings.Contains("08 40 53 57 58 XX", code[:min(len(code), 2)]): // The server has failed.
		return errors.New(text)
	}
	return connector.Errorf(connector.ErrInvalid, "%s", text)
}

func (s *session) Exec(ctx context.Context, sql string) error {
	return classify(ctx, s.conn.Exec(ctx, sql).Close())
}

func (s *session) Lock(ctx context.Context, name database.Name) error {
	return s.Exec(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; %s
		SET LOCAL lock_timeout = '%ds'; SET LOCAL idle_in_transaction_session_timeout = '%ds';
		SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))`, localSettings+withoutRowSecurity, database.LockSeconds, database.IdleSeconds, database.QuoteText("berth "+s.Dialect().Table(name))))
}

func (s *session) Commit(ctx context.Context) error { return s.Exec(ctx, "COMMIT") }

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx)
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text) // The catalog has only numbers, and NULLs for 0.
	return n
}
