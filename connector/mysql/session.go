package mysql

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A session is a [database.Session] on one connection. It runs the transactions and takes the locks.
type session struct {
	*conn
	schema string // the default schema
	types  typeMapper
	loader *loader

	swap       *swap          // what Commit has to finish
	redefining *redefinition  // the statement that Commit has to run
	altering   *database.Name // the table whose journal Commit has to replay
}

func (s *session) Catalog() database.Catalog { return s.catalog() }
func (s *session) Loader() database.Loader   { return s.loader }

// settings make the session use standard SQL quoting, and fail on a value that it would otherwise adjust.
const settings = `SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_safe_updates = 0, sql_select_limit = 18446744073709551615,
	sql_auto_is_null = 0, net_write_timeout = 86400, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'`

func dial(ctx context.Context, server database.Server, password string, secure *tls.Config) (database.Session, error) {
	cfg := mysql.NewConfig()
	cfg.Net, cfg.Addr, cfg.DBName, cfg.User, cfg.Passwd = "tcp", server.Addr(), server.Database, server.User, password
	cfg.TLS, cfg.Logger = secure, &mysql.NopLogger{}
	cfg.MaxAllowedPacket = 0   // The driver asks the server.
	cfg.ClientFoundRows = true // An UPDATE counts the rows that already had their new values.
	if server.IsSocket() {
		cfg.Net, cfg.Addr = "unix", server.Host
	}
	if err := cfg.Apply(mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	dialer, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return open(ctx, dialer)
}

func open(ctx context.Context, server driver.Connector) (database.Session, error) {
	dialing, cancel := context.WithTimeout(ctx, database.DialTimeout)
	defer cancel()
	driverConn, err := server.Connect(dialing)
	if err != nil {
		return nil, classify(ctx, err)
	}
	cn := &conn{link: driverConn.(link), server: server, purpose: database.Recovering}
	s := &session{conn: cn, loader: &loader{conn: cn}}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) start(ctx context.Context) error {
	if err := database.ExecAll(ctx, s, settings, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	rows, err := database.Texts(ctx, s, 3, "SELECT DATABASE(), CONNECTION_ID(), VERSION() LIKE '%MariaDB%'")
	if err != nil {
		return err
	}
	s.schema, s.id, s.isMariaDB = rows[0][0], rows[0][1], rows[0][2] == "1"
	s.types.binary = "utf8mb4_0900_bin"
	if s.isMariaDB {
		s.types.binary = "utf8mb4_nopad_bin"
	}
	s.settings, err = readSettings(ctx, s)
	if s.settings.lowerCaseNames {
		s.schema = strings.ToLower(s.schema)
	}
	return err
}

func (s *session) Begin(ctx context.Context, purpose database.Purpose) error {
	switch s.purpose = purpose; purpose {
	case database.Reading:
		return database.ExecAll(ctx, s, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", "SAVEPOINT idle")
	case database.Previewing:
		return s.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	return s.Exec(ctx, fmt.Sprintf("SET wait_timeout = %d, lock_wait_timeout = %d", database.IdleSeconds, database.LockSeconds))
}

func (s *session) Reset(ctx context.Context) error {
	statements := []string{"ROLLBACK"}
	if s.purpose != database.Reading {
		statements = append(statements, "DO RELEASE_ALL_LOCKS()", "SET wait_timeout = @@GLOBAL.wait_timeout")
	}
	statements = append(statements, s.loader.takeCleanup()...)
	s.swap, s.redefining, s.altering = nil, nil, nil
	return database.ExecAll(ctx, s, statements...)
}
