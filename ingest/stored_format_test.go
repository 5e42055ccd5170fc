//go:build cgo

package ingest_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// storedV1 holds loads that version 1 of the format began; write.sh, beside it,
// shows how. Every later version must continue them from these same bytes.
const storedV1 = "testdata/stored/v1/"

// storedDestinations open each stored destination, given the extracted root.
var storedDestinations = map[string]func(t *testing.T, root string) effects.Checkpointer{
	"iceberg": func(t *testing.T, root string) effects.Checkpointer {
		return openFolder(t, filepath.Join(root, "lake"))
	},
	"duckdb": func(t *testing.T, root string) effects.Checkpointer {
		conn, err := duckdb.Open(duckdb.Config{Path: filepath.Join(root, "warehouse.duckdb")})
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	},
	"postgres": func(t *testing.T, _ string) effects.Checkpointer {
		return newPostgres(t, string(testenv.Gunzip(t, storedV1+"postgres.sql.gz")))
	},
	"mysql": func(t *testing.T, _ string) effects.Checkpointer {
		return newMySQL(t, string(testenv.Gunzip(t, storedV1+"mysql.sql.gz")))
	},
	"mysql/generated-keys": func(t *testing.T, _ string) effects.Checkpointer {
		return newMySQLAt(t, testenv.MySQL8GeneratedKeys(t), dumpForMySQL8(t))
	},
	"mysql/required-keys": func(t *testing.T, _ string) effects.Checkpointer {
		return newMySQLAt(t, testenv.MySQL8RequiredKeys(t), "SET sql_require_primary_key = OFF; "+dumpForMySQL8(t))
	},
}

// dumpForMySQL8 returns the stored dump, which is MariaDB's, with the collation that Berth uses in MySQL.
func dumpForMySQL8(t *testing.T) string {
	return strings.ReplaceAll(string(testenv.Gunzip(t, storedV1+"mysql.sql.gz")), "utf8mb4_nopad_bin", "utf8mb4_0900_bin")
}

// In the stored runs, a.csv (id 1) was loaded and deleted, b.csv (id 2) was
// loaded and corrected, and c.csv (id 3) was loaded with one rejected row.
var storedLoads = []struct {
	mode          ingest.Mode
	key           []string
	columns       string
	before, after string
}{
	{ingest.Mirror, nil, "id,amount,_deleted",
		"1,1.5,true 2,2.75,false 3,3.5,false", "1,1.5,true 2,1.234,false 2,2.75,false 3,3.5,false 4,4.5,false"},
	{ingest.Append, nil, "id,amount",
		"1,1.5 2,2.5 2,2.75 3,3.5", "1,1.5 2,1.234 2,2.5 2,2.75 3,3.5 4,4.5"},
	{ingest.Replace, nil, "id,amount",
		"2,2.75 3,3.5", "2,1.234 2,2.75 3,3.5 4,4.5"},
	{ingest.Upsert, []string{"id"}, "id,amount",
		"1,1.5 2,2.75 3,3.5", "1,1.5 2,1.234 3,3.5 4,4.5"},
	{ingest.History, []string{"id"}, "id,amount,_current",
		"1,1.5,true 2,2.5,false 2,2.75,true 3,3.5,true", "1,1.5,true 2,1.234,true 2,2.5,false 2,2.75,false 3,3.5,true 4,4.5,true"},
}

func TestLoadsOfStoredFormatV1Continue(t *testing.T) {
	t.Parallel()
	for kind, open := range storedDestinations {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			kind, _, _ := strings.Cut(kind, "/")
			root := testenv.Untar(t, storedV1+"root.tar.gz")
			from, to := openFolder(t, root), open(t, root)
			eachLoad := func(step string, test func(f *fixture, columns, before, after string)) {
				for _, stored := range storedLoads {
					t.Run(string(stored.mode)+" "+step, func(t *testing.T) {
						load := ingest.Load{
							Name: kind + "-" + string(stored.mode), Path: "in/*", Table: string(stored.mode), Mode: stored.mode, Key: stored.key,
							Fields: []ingest.Field{{Name: "id", Type: connector.Int64}}, MaxRejects: 1, Settle: new(ingest.Duration),
						}
						test(&fixture{T: t, Load: load, root: root, from: from, to: to}, stored.columns, stored.before, stored.after)
					})
				}
			}

			eachLoad("loads nothing again", func(f *fixture, columns, before, _ string) {
				f.wantFiles(f.run(), "b.csv:unchanged:skipped:0 c.csv:unchanged:skipped:0")
				f.want(columns, before)
				f.equal(f.rows(f.Table+"__rejects", "cell"), "x")
			})

			// Alone, the new file's date and number are ambiguous. The stored formats decide them.
			inbox := &fixture{T: t, root: root}
			inbox.write("c.csv", "id;day;amount 3;27/03/2024;3,5 x;27/03/2024;0,5 4;28/03/2024;4,5 ")
			inbox.write("d.csv", "id;day;amount 2;03/04/2024;1,234 ")
			eachLoad("loads what is new", func(f *fixture, columns, _, after string) {
				f.run()
				f.want(columns, after)
				if days := f.rows(f.Table, "day"); !strings.HasSuffix(days, "2024-04-03") {
					f.Errorf("the days are %s, want the last to be 2024-04-03", days)
				}
			})
		})
	}
}
