package query_test

import (
	"errors"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func overlappingTables(t *testing.T) *fixture {
	key := []string{"id"}
	return newFixture(t, map[string]local.Table{
		"folder": {Path: "fo/", Key: key}, "glob": {Path: "fo/*.csv", Key: key}, "member": {Path: "fo/a.csv", Key: key},
		"file": {Path: "t.csv", Key: key}, "neighbour": {Path: "t2.csv", Key: key},
	}, localtest.Files{
		"fo/a.csv": "id,amount\n1,0\n", "fo/b.csv": "id,amount\n2,0\n", "t.csv": "id,amount\n1,0\n", "t2.csv": "id,amount\n2,0\n",
	})
}

// readers are the two ways to read a path.
var readers = map[string]func(p *fixture, path string) (*connector.Reader, error){
	"query": func(p *fixture, path string) (*connector.Reader, error) {
		return query.Read(p.t.Context(), "SELECT id, amount + 1 AS amount FROM '"+path+"'", p.opts)
	},
	"scan": func(p *fixture, path string) (*connector.Reader, error) {
		run, err := p.Begin(p.t.Context(), connector.RunOptions{})
		if err != nil {
			return nil, err
		}
		p.t.Cleanup(func() { run.Close() })
		return run.Read(p.t.Context(), connector.Scan{Path: path})
	},
}

func TestRowsConflictWithAChangeToAFileOfTheTableThatTheyWereReadFrom(t *testing.T) {
	upsert := func(table string, id int64) func() effects.Effect {
		return func() effects.Effect {
			return effects.UpsertRows{Table: table, Rows: connector.FromSlice([]balance{{id, 100}})}
		}
	}
	remove := func() effects.Effect { return effects.DeleteFile{Path: "fo/a.csv"} }
	for _, c := range []struct {
		name, path, table string
		change            func() effects.Effect
		want              error
	}{
		{"a glob over a folder", "fo/*.csv", "folder", upsert("folder", 1), connector.ErrConflict},
		{"a member of a folder", "fo/a.csv", "folder", upsert("folder", 1), connector.ErrConflict},
		{"a folder over a glob", "fo/", "glob", upsert("glob", 1), connector.ErrConflict},
		{"a folder over a file", "fo", "member", upsert("member", 1), connector.ErrConflict},
		{"a glob over a file", "t*.csv", "file", upsert("file", 1), connector.ErrConflict},
		{"a removed member", "fo/*.csv", "folder", remove, connector.ErrConflict},
		{"a removed file", "fo/a.csv", "folder", remove, connector.ErrConflict},
		{"an added member", "fo/*.csv", "folder", upsert("folder", 3), connector.ErrConflict},
		{"a file of another table", "t*.csv", "file", upsert("neighbour", 2), nil},
		{"a member that was not read", "fo/a.csv", "folder", upsert("folder", 2), nil},
		{"a member outside the glob", "fo/a*.csv", "folder", upsert("folder", 3), nil},
		{"an unrelated change", "fo/*.csv", "folder", upsert("file", 1), nil},
	} {
		for name, read := range readers {
			for _, kind := range []string{"upsert", "store"} {
				t.Run(c.name+"/"+name+"/"+kind, func(t *testing.T) {
					p := overlappingTables(t)
					rows, err := read(p, c.path)
					if err != nil {
						t.Fatal(err)
					}
					defer rows.Release()
					if err := commit(t, p.Conn, c.change()); err != nil {
						t.Fatal(err)
					}
					var effect effects.Effect = effects.UpsertRows{Table: c.table, Rows: rows}
					if kind == "store" {
						effect = effects.StoreRows{Table: c.table, Rows: rows}
					}
					if err := commit(t, p.Conn, effect); !errors.Is(err, c.want) {
						t.Errorf("got %v, want %v", err, c.want)
					}
				})
			}
		}
	}
}

func TestAProgramConflictsWithAChangeToAFileThatItReadByPath(t *testing.T) {
	for path, table := range map[string]string{"fo/*.csv": "folder", "fo/a.csv": "folder", "t*.csv": "file"} {
		p := overlappingTables(t)
		items, err := p.prepare("FROM '" + path + "' |> EFFECT STORE local." + table).Effects(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if err := commit(t, p.Conn, effects.UpsertRows{Table: table, Rows: connector.FromSlice([]balance{{1, 100}})}); err != nil {
			t.Fatal(err)
		}
		if err := commit(t, p.Conn, items[0]); !errors.Is(err, connector.ErrConflict) {
			t.Errorf("%s: got %v, want a conflict", path, err)
		}
	}
}
