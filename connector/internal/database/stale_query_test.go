package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/query"
)

func TestWritingBackAStaleQueryConflicts(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		upsertOf := func(program string) effects.Effect {
			rows, err := query.Read(f.Context(), program, query.Options{Connections: connector.Connections{"db": f.Conn}})
			f.must(err)
			f.Cleanup(rows.Release)
			return effects.UpsertRows{Table: "people", Rows: rows}
		}
		for _, program := range []string{"SELECT id, upper(name) AS name FROM db.people", "SELECT id, max(name) AS name FROM db.people GROUP BY id ORDER BY id"} {
			upsert := upsertOf(program)
			f.sql("UPDATE people SET name = concat(name, '!') WHERE id = 1")
			f.wantRefused(upsert, connector.ErrConflict, "another program")
		}
		f.do(upsertOf("SELECT id, upper(name) AS name FROM db.people"))
		f.wantRows("people", people(person{1, "ADA!!"}, person{2, "BOB"}))
	})
}
