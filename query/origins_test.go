package query_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

type balance struct{ ID, Amount int64 }

// commit previews and applies one effect.
func commit(t *testing.T, conn effects.Applier, effect effects.Effect) error {
	t.Helper()
	plan, err := conn.Preview(t.Context(), effect)
	if err == nil {
		_, err = conn.Apply(t.Context(), plan)
	}
	return err
}

// applyOn is apply for a program whose effect may be on another connection than "local".
func (p *fixture) applyOn(conn effects.Applier, program string) {
	p.t.Helper()
	if _, err := conn.Apply(p.t.Context(), p.preview(program)); err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
}

// withDuckDB adds the connection "db" to a fixture.
func (p *fixture) withDuckDB(tables map[string]duckdb.Table) *duckdb.Conn {
	p.t.Helper()
	db, err := duckdb.Open(duckdb.Config{Name: "db", Path: filepath.Join(p.t.TempDir(), "t.duckdb"), Tables: tables})
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { db.Close() })
	p.opts.Connections["db"] = db
	return db
}

func TestRowsOfAQueryConflictWithALaterChange(t *testing.T) {
	key := []string{"id"}
	p := newFixture(t, map[string]local.Table{
		"text": {Path: "t.csv", Key: key}, "file": {Path: "t.parquet", Key: key}, "lake": {Path: "lake", Format: "iceberg", Key: key},
		"other": {Path: "other.csv", Key: key},
	}, nil)
	db := p.withDuckDB(map[string]duckdb.Table{"t": {Key: key}})
	p.apply("SELECT 1 AS id, 5 AS bonus |> EFFECT STORE local.other")
	for _, c := range []struct {
		conn        effects.Applier
		table, name string
	}{{p.Conn, "text", "local.text"}, {p.Conn, "file", "local.file"}, {p.Conn, "lake", "local.lake"}, {db, "t", "db.t"}} {
		p.applyOn(c.conn, "SELECT 1::BIGINT AS id, 0::BIGINT AS amount |> EFFECT STORE "+c.name)
		amount := int64(0)
		for _, program := range []string{
			"SELECT id, amount + 1 AS amount FROM " + c.name,
			"SELECT id, amount + bonus AS amount FROM local.other JOIN " + c.name + " USING (id)",
		} {
			for _, build := range []func(*connector.Reader) effects.Effect{
				func(rows *connector.Reader) effects.Effect { return effects.UpsertRows{Table: c.table, Rows: rows} },
				func(rows *connector.Reader) effects.Effect { return effects.StoreRows{Table: c.table, Rows: rows} },
				func(rows *connector.Reader) effects.Effect { return effects.DeleteRows{Table: c.table, Keys: rows} },
			} {
				rows, err := query.Read(t.Context(), program, p.opts)
				if err != nil {
					t.Fatal(err)
				}
				amount += 100
				if err := commit(t, c.conn, effects.UpsertRows{Table: c.table, Rows: connector.FromSlice([]balance{{1, amount}})}); err != nil {
					t.Fatal(err)
				}
				effect := build(rows)
				if err := commit(t, c.conn, effect); !errors.Is(err, connector.ErrConflict) {
					t.Errorf("%s with the rows of %q: got %v, want a conflict", effect.Kind(), program, err)
				}
				rows.Release()
			}
		}
		p.want("SELECT amount FROM "+c.name, "amount; 600")

		// A change to a table that the effect does not write is no conflict.
		rows, err := query.Read(t.Context(), "SELECT id, amount + bonus AS amount FROM local.other JOIN "+c.name+" USING (id)", p.opts)
		if err != nil {
			t.Fatal(err)
		}
		p.apply("SELECT 1 AS id, 5 AS bonus |> EFFECT STORE local.other")
		if err := commit(t, c.conn, effects.UpsertRows{Table: c.table, Rows: rows}); err != nil {
			t.Error(err)
		}
		rows.Release()
		p.want("SELECT amount FROM "+c.name, "amount; 605")
	}
}
