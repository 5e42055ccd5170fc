package postgres

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

func (s *session) Dialect() database.Dialect {
	return database.Dialect{
		Schema: s.schema, CheckName: checkName, Cast: database.StandardCast, Overriding: "OVERRIDING SYSTEM VALUE",
		Column: s.types.newColumn, RowSQL: rowSQL(),
		LockTable:  "LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE",
		Hash:       func(*database.Table) string { return "hashtext(t.xmin::text)" }, // the transaction that wrote the row
		HashValues: hashValues, HasPartitions: true,
		TableIDType: "regclass", // A dump writes a regclass as the table's name, so it survives a restore.
		Claim:       claimSQL, PrepareTable: alterer{s.conn}.prepareTable, MayAlter: alterer{s.conn}.mayAlter, AlterStatements: alterer{s.conn}.alterStatements,
	}
}

func hashValues(t *database.Table) string {
	return "hashtext(ROW(" + database.List(t.Columns, func(c database.Column) string { return "t." + database.Quote(c.Name) }) + ")::text)"
}

func rowSQL() database.RowSQL {
	return database.RowSQL{
		Text: func(_ database.Column, value string) string { return "((" + value + `)::text COLLATE "C")` },
		Digest: func(texts []string) string {
			return "sha256(textsend(ARRAY[" + strings.Join(texts, ", ") + "]::text))"
		},
		Same:    "(ARRAY[%s] = ARRAY[%s])", // IS NOT DISTINCT FROM cannot be joined by a hash, and arrays take NULL to equal NULL.
		Differs: "(%s IS DISTINCT FROM %s)", Analyze: "ANALYZE %s", HasSavepoints: true, RowID: []string{"tableoid", "ctid"},
		LockReferenced: "LOCK TABLE %s IN EXCLUSIVE MODE", // Readers continue, but a foreign key check has to wait.
	}
}

// claimSQL holds a claim as a transaction-level lock, which cannot outlive its client even behind a pooler. The
// transaction does not hold back vacuum, because it writes nothing and has no snapshot between its statements. The
// portal of Take would keep a snapshot, so the first heartbeat closes it.
var claimSQL = database.ClaimSQL{
	Begin: `BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0;
		SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) <> '0'`,
	Take:      "SELECT pg_try_advisory_xact_lock(hashtextextended('berth claim ' || %s, 0))::int",
	Heartbeat: "SELECT 'berth holds a claim'",
	Release:   "ROLLBACK",
}

// quoteTable returns the full name of a table as SQL.
func quoteTable(name database.Name) string { return database.Dialect{}.Table(name) }

func checkName(name string) error {
	if len(name) > 63 {
		return connector.Errorf(connector.ErrInvalid, "PostgreSQL would truncate the name %.100q to 63 bytes", name)
	}
	return nil
}
