package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A link is the driver's own connection. It is used directly, to avoid the automatic retries of database/sql.
type link interface {
	driver.Conn
	driver.ExecerContext
	driver.ConnPrepareContext
}

type session struct {
	link      link
	server    driver.Connector
	purpose   database.Purpose
	schema    string
	id        string
	isMariaDB bool
	binary    string // a collation that compares code points, with no padding
	settings  serverSettings

	lists      int            // how many temporary tables Values has created
	scratches  []string       // the temporary tables that Scratch has created
	isChecking bool           // a read has begun, and other queries must not release its lock
	swap       *swap          // what Commit has to finish
	altering   *database.Name // the table whose journal Commit has to replay
}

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
	conn, err := server.Connect(dialing)
	if err != nil {
		return nil, classify(ctx, err)
	}
	s := &session{link: conn.(link), server: server, purpose: database.Recovering}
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
	s.binary = "utf8mb4_0900_bin"
	if s.isMariaDB {
		s.binary = "utf8mb4_nopad_bin"
	}
	if s.settings, err = readSettings(ctx, s); s.settings.lowerCaseNames {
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
	if len(s.scratches) > 0 {
		statements, s.scratches = append(statements, "DROP TEMPORARY TABLE IF EXISTS "+strings.Join(s.scratches, ", ")), nil
	}
	for ; s.lists > 0; s.lists-- {
		statements = append(statements, "DROP TEMPORARY TABLE IF EXISTS "+listTable(s.lists))
	}
	s.swap, s.altering = nil, nil
	return database.ExecAll(ctx, s, statements...)
}

func (s *session) Dialect() database.Dialect {
	return database.Dialect{
		Schema: s.schema, CheckName: checkName, Comment: s.comment, JoinsFirst: true, LockRows: " FOR UPDATE", TableOptions: " ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
		CommitsDDL: true, Cast: cast, MayAlter: s.privileges().mayAlter, AlterStatements: alterPlanner{s}.alterStatements,
		PrepareTable: s.prepareTable, HiddenKey: s.hiddenKey(), LowerCaseNames: s.settings.lowerCaseNames, MaxStatement: s.settings.maxStatement,
		Claim: database.ClaimSQL{
			Begin: "SET wait_timeout = 2147483", // the most on Windows
			Take:  "SELECT GET_LOCK(CONCAT('_berth_claim_', CRC32(DATABASE()), '_', %s), 0)", Heartbeat: "DO 0", Release: "DO RELEASE_ALL_LOCKS()",
		},
		Hash: func(t *database.Table) string {
			return "CRC32(CONCAT_WS(',', " + database.List(t.Columns, hashCell) + "))"
		},
	}
}

func hashCell(c database.Column) string {
	cell := cmp.Or(c.Pending, "t."+database.Quote(c.Name))
	if strings.HasPrefix(c.Native, "float") { // Its text has only six digits.
		cell = "CAST(" + cell + " AS DOUBLE)"
	}
	return "IFNULL(CRC32(" + cell + "), '')"
}

func checkName(name string) error {
	if utf8.RuneCountInString(name) > 64 || strings.TrimRight(name, " \t\r\n") != name || strings.ContainsFunc(name, func(r rune) bool { return r > 0xffff }) {
		return connector.Errorf(connector.ErrInvalid, "MySQL cannot keep the name %.100q: it takes 64 characters up to U+FFFF, and no space at the end", name)
	}
	return nil
}

// classify wraps an error from the server in the matching sentinel of package connector.
func classify(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ok:
		return fmt.Errorf("MySQL: %w", err)
	}
	switch refusal.Number {
	case 1062:
		return database.Duplicate("MySQL: " + refusal.Message)
	case 1050, 1205, 1213: // the table exists, lock wait timeout, deadlock
		return connector.Errorf(connector.ErrConflict, "MySQL: %s", refusal.Message)
	case 1054, 1146, 1412: // a column or a table has been dropped or redefined since it was described
		return connector.Errorf(connector.ErrChanged, "MySQL: %s", refusal.Message)
	case 1021, 1030, 1053, 1114, 1180, 1317, 1927: // The server has failed, or was told to stop.
		return fmt.Errorf("MySQL: %s", refusal.Message)
	}
	return connector.Errorf(connector.ErrInvalid, "MySQL: %s", refusal.Message)
}

func (s *session) Exec(ctx context.Context, sql string) error {
	if err := s.checkLength(sql); err != nil {
		return err
	}
	_, err := s.link.ExecContext(ctx, sql, nil)
	return classify(ctx, err)
}

func (s *session) Close() { _ = s.link.Close() }
