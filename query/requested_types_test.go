package query_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func codesFixture(t *testing.T) (*localtest.Fixture, query.Options) {
	declared := local.Table{Path: "declared.csv"}
	declared.Columns = connector.Columns{{Name: "v", Type: connector.String}}
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Key: []string{"v"}}, "declared": declared}}, localtest.Files{
		"t.csv": "v\nx\n1.1\n", "a.csv": "id,v,flag,day\n1,1.10,TRUE,25/03/2024\n2,2,false,26/03/2024\n", "canonical.csv": "v\n1.5\n2.5\n",
	})
	return f, query.Options{Connections: connector.Connections{"local": f.Conn}}
}

func TestEffectsOfAProgramGetCellsAsWritten(t *testing.T) {
	const kept = "v\nx\n1.1\n"
	for program, want := range map[string]string{
		"INSERT INTO local.t SELECT v FROM 'a.csv'":                                                             kept + "1.10\n2\n",
		"INSERT INTO local.t SELECT flag FROM 'a.csv' WHERE v > 1.5":                                            kept + "false\n",
		"INSERT INTO local.t SELECT day AS d FROM 'a.csv' ORDER BY id DESC LIMIT 1":                             kept + "26/03/2024\n",
		"INSERT INTO local.t WITH c AS (FROM 'a.csv') SELECT r.v FROM c AS l JOIN c AS r ON l.id = r.id + 1":    kept + "1.10\n",
		"INSERT INTO local.t SELECT v FROM 'a.csv' WHERE id IN (SELECT 1) UNION ALL FROM 'canonical.csv'":       kept + "1.10\n1.5\n2.5\n",
		"INSERT INTO local.t SELECT v FROM 'a.csv' AS a WHERE EXISTS (FROM range(2) AS r WHERE r.range = a.id)": kept + "1.10\n",
		"INSERT INTO local.declared FROM 'canonical.csv' WHERE v > 2":                                           "v\n2.5\n",
		"INSERT INTO local.declared SELECT v * 2 AS v FROM 'a.csv'":                                             "v\n2.2\n4.0\n",
		"FROM local.t UNION ALL SELECT v FROM 'a.csv' |> WHERE v <> '2' |> EFFECT STORE local.t":                kept + "1.10\n",
		"FROM 'a.csv' |> EFFECT DELETE local.t ID v":                                                            kept,
		"FROM 'a.csv' |> SELECT v |> EFFECT STORE local.declared":                                               "v\n1.10\n2\n",
	} {
		t.Run(program, func(t *testing.T) {
			f, opts := codesFixture(t)
			plan, err := query.Preview(t.Context(), program, opts)
			if err == nil {
				_, err = f.Apply(t.Context(), plan)
			}
			if err != nil {
				t.Fatal(err)
			}
			path := plan.Items[0].Path
			f.WantFiles(path, localtest.Files{path: want})
		})
	}
}

func TestAProgramThatNeedsACellAsTextAndAsAValueIsRefused(t *testing.T) {
	f, opts := codesFixture(t)
	for _, rows := range []string{
		"SELECT v FROM 'a.csv' WHERE v > 1", "SELECT DISTINCT v FROM 'a.csv'", "SELECT max(day) FROM 'a.csv'",
		"SELECT coalesce(v, 0) FROM 'a.csv'", "SELECT CASE WHEN id = 1 THEN flag END FROM 'a.csv'", "SELECT lag(v) OVER () FROM 'a.csv'",
	} {
		_, err := query.Preview(t.Context(), "INSERT INTO local.t "+rows, opts)
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), "VARCHAR") {
			t.Errorf("%s: got %v, want a refusal with advice", rows, err)
		}
	}
	plan, err := query.Preview(t.Context(), "INSERT INTO local.t SELECT v FROM read_csv('a.csv', types = {'v': 'VARCHAR'}) WHERE v::DOUBLE < 2", opts)
	if err == nil {
		_, err = f.Apply(t.Context(), plan)
	}
	if err != nil {
		t.Fatalf("following the advice: %v", err)
	}
	f.WantFiles("t.csv", localtest.Files{"t.csv": "v\nx\n1.1\n1.10\n"})
}

func queryStrings(t *testing.T, program string, opts query.Options) (values []string) {
	t.Helper()
	rows, err := query.Read(t.Context(), program, opts)
	if err != nil {
		t.Fatal(err)
	}
	for value, err := range connector.Rows[string](rows) {
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func TestTheRowsOfAQueryGiveAGoStringTheCell(t *testing.T) {
	_, opts := codesFixture(t)
	if got := queryStrings(t, "SELECT v FROM 'a.csv' ORDER BY id DESC", opts); !slices.Equal(got, []string{"2", "1.10"}) {
		t.Errorf("got %q", got)
	}
}

func TestADatabaseGetsCellsAsWritten(t *testing.T) {
	_, opts := codesFixture(t)
	db, err := duckdb.Open(duckdb.Config{Path: t.TempDir() + "/db.duckdb"})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	opts.Connections["db"] = db
	apply := func(plan *effects.Plan, err error) {
		t.Helper()
		if err == nil {
			_, err = db.Apply(t.Context(), plan)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	apply(db.Preview(t.Context(), effects.CreateTable{Table: "t", Key: []string{"v"}, Rows: connector.FromSlice([]struct{ V string }{{"1.1"}})}))
	apply(query.Preview(t.Context(), "INSERT INTO db.t SELECT v FROM 'a.csv'", opts))
	if got := queryStrings(t, "FROM db.t ORDER BY v", opts); !slices.Equal(got, []string{"1.1", "1.10", "2"}) {
		t.Errorf("after the insert: got %q", got)
	}
	apply(query.Preview(t.Context(), "FROM 'a.csv' |> EFFECT DELETE db.t ID v", opts))
	if got := queryStrings(t, "FROM db.t", opts); !slices.Equal(got, []string{"1.1"}) {
		t.Errorf("after the delete: got %q", got)
	}
}
