package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/query"
)

func (f *fixture) notesOf(scan connector.Scan) []string {
	f.Helper()
	run := f.begin()
	defer run.Close()
	rows, err := run.Read(f.Context(), scan)
	f.must(err)
	defer rows.Release()
	return rows.Notes()
}

func TestANumberThatIsReadAsTextNeverSelectsTheWrongRows(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE ord (id int PRIMARY KEY, amt numeric)", "INSERT INTO ord VALUES (1, 9.50), (2, 100.00), (3, 20)")
		const cause = `the column "amt" of "ord" has the type numeric`
		for _, where := range []connector.Filter{
			connector.Gt("amt", "50"), connector.Or(connector.Eq("id", 9), connector.Not(connector.Le("amt", "50"))),
			connector.Eq("amt", "100"), connector.Ne("amt", "9.5"), connector.In("amt", "20", "9.5"),
		} {
			f.wantRefused(effects.DeleteRows{Table: "ord", Where: where}, connector.ErrUnsupported, cause)
			f.wantRefused(effects.UpdateRows{Table: "ord", Where: where, Set: set(effects.Assign("amt", "0"))}, connector.ErrUnsupported, "numeric(38,9)")
			f.wantRefused(effects.ReplaceRows{Table: "ord", Where: where}, connector.ErrUnsupported, cause)
		}
		f.wantRefused(effects.Transaction{Items: []effects.Effect{
			effects.UpdateRows{Table: "ord", Where: connector.Eq("id", 3), Set: set(effects.Assign("amt", "7.0"))},
			effects.DeleteRows{Table: "ord", Where: connector.Eq("amt", "7")},
		}}, connector.ErrUnsupported, cause)
		f.wantRefused(effects.Transaction{Items: []effects.Effect{whereID("ord", 3), effects.DeleteRows{Table: "ord", Where: connector.Eq("amt", "100")}}}, connector.ErrUnsupported, cause)

		f.wantNote(f.notesOf(connector.Scan{Source: "ord"}), cause)
		f.wantNote(f.notesOf(connector.Scan{Source: "ord", Columns: []string{"id"}, Where: connector.Gt("amt", "50")}), cause)
		if notes := f.notesOf(connector.Scan{Source: "ord", Columns: []string{"id"}}); notes != nil {
			f.Errorf("a read of another column has the notes %q", notes)
		}

		// Here the texts and the numbers select the same rows.
		f.wantCounts(f.do(effects.DeleteRows{Table: "ord", Where: connector.In("amt", "20", "100.00", "5")}), 2, 0, 0)
	})
}

func TestOtherTypesThatAreReadAsTextAreNotOrderedByAnEffect(t *testing.T) {
	each(t, []string{duckDB, postgreSQL}, func(f *fixture) {
		f.sql("CREATE TYPE level AS ENUM ('low', 'high')", "CREATE TABLE t (l level, span interval, u uuid)",
			"INSERT INTO t VALUES ('high', '10 days', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')")
		f.wantRefused(effects.DeleteRows{Table: "t", Where: connector.Gt("l", "low")}, connector.ErrUnsupported, "with IN")
		f.wantRefused(effects.DeleteRows{Table: "t", Where: connector.Gt("span", "9 days")}, connector.ErrUnsupported, `"span"`)
		f.wantRefused(effects.DeleteRows{Table: "t", Where: connector.Eq("span", "240 hours")}, connector.ErrUnsupported, `"span"`)
		f.wantNote(f.notesOf(connector.Scan{Source: "t", Columns: []string{"u"}, Where: connector.Gt("l", "low")}), `"l"`)
		f.wantCounts(f.do(effects.DeleteRows{Table: "t", Where: connector.And(connector.Eq("l", "high"), connector.Eq("span", "10 days"), connector.Gt("u", "9"))}), 1, 0, 0)
	})
}

func TestSQLOnANumberThatIsReadAsText(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE ord (id int PRIMARY KEY, n int, amt numeric)", "INSERT INTO ord VALUES (1, 0, 9.50), (2, 0, 100.00), (3, 0, 20)")
		opts := query.Options{Connections: connector.Connections{"db": f.Conn}}
		for _, program := range []string{"UPDATE db.ord SET n = n + 1 WHERE amt > '50'", "DELETE FROM db.ord WHERE amt = '100' AND id % 2 = 0"} {
			_, err := query.Prepare(f.Context(), program, opts)
			f.wantError(err, connector.ErrUnsupported, `the column "amt"`)
		}
		rows, err := query.Read(f.Context(), "SELECT id FROM db.ord WHERE CAST(amt AS DECIMAL(38,9)) > 50", opts)
		f.must(err)
		f.wantNote(rows.Notes(), `the column "amt"`)
		arrowtest.EqualRows(f, f.sorted(f.rows("id int64", "2")), f.sorted(rows))
	})
}
