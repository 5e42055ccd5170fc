package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestValuesUnderAVolatileDefaultAreLossesUnlessBookkeeping(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		random, inUTC := "uuid DEFAULT gen_random_uuid()", "timestamp DEFAULT (now() AT TIME ZONE 'UTC')"
		counter, touched := "serial", "timestamptz(3) DEFAULT clock_timestamp()"
		switch f.kind {
		case mySQL:
			random, inUTC = "varchar(36) DEFAULT (uuid())", "datetime DEFAULT (utc_timestamp())"
			counter, touched = "bigint AUTO_INCREMENT UNIQUE", "datetime(3) DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP(3)"
		case duckDB:
			f.sql("CREATE SEQUENCE numbers")
			counter, touched = "bigint DEFAULT nextval('numbers')", "timestamp DEFAULT localtimestamp"
		}
		f.sql("CREATE TABLE t (id "+random+" PRIMARY KEY, name text, n "+counter+", touched "+touched+", in_utc "+inUTC+`,
			created timestamp DEFAULT CURRENT_TIMESTAMP, updated timestamp DEFAULT now(), stamped timestamp NULL, token `+random+`,
			due date DEFAULT (current_date + INTERVAL '30' DAY), opened date DEFAULT (current_date), expires timestamp NULL DEFAULT (now() + INTERVAL '1' DAY))`,
			"INSERT INTO t (name) VALUES ('a'), ('b')",
			"UPDATE t SET due = NULL, updated = '2021-01-01', stamped = '2021-01-01' WHERE name = 'b'")
		item := f.do(effects.ReplaceRows{Table: "t", Where: connector.Gt("name", ""), Rows: f.rows("name string", `"z"`)})
		f.wantRowLosses(item, `1 value in the column "stamped" of t`, `2 values in the column "token" of t`,
			`1 value in the column "due" of t`, `2 values in the column "opened" of t`, `2 values in the column "expires" of t`)
	})
}
