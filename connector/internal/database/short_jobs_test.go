package database_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/dotest"
	"github.com/berthdata/berth/upload"
)

func TestDoLosesNoUpdate(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		dotest.Race(f.T, f.Conn, connector.Scan{Source: f.schema + ".counter"}, func(next []dotest.Counter) effects.Effect {
			if next[0].N == 1 {
				return effects.CreateTable{Table: "counter", Rows: connector.FromSlice(next), Key: []string{"id"}, Replace: true}
			}
			return effects.UpsertRows{Table: "counter", Rows: connector.FromSlice(next)}
		})
	})
}

func TestDoRepeatsNoPartOfATransaction(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE counter (id bigint PRIMARY KEY, n bigint)", "CREATE TABLE history (id bigint, n bigint)")
		f.sql("INSERT INTO counter VALUES (1, 0)")
		dotest.RaceWithHistory(f.T, f.Conn, "counter", "history")
	})
}

func TestDoNoticesAnotherProgramsUpdate(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE counter (id bigint PRIMARY KEY, n bigint)", "INSERT INTO counter VALUES (1, 1), (2, 1)")
		scan := connector.Scan{Source: "counter", Where: connector.Eq("id", 1)}
		increment := dotest.Increment(scan, func(next []dotest.Counter) effects.Effect {
			return effects.UpsertRows{Table: "counter", Rows: connector.FromSlice(next)}
		})
		// The second update is of a row that was not read, so it causes no retry.
		updates := []string{"UPDATE counter SET n = 5 WHERE id = 1", "UPDATE counter SET n = 5 WHERE id = 2"}
		_, err := effects.Do(f.Context(), f.Conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
			if len(updates) == 0 {
				return nil, errors.New("too many attempts")
			}
			effect, err := increment(ctx, run)
			f.sql(updates[0])
			updates = updates[1:]
			return effect, err
		})
		f.must(err)
		dotest.Want(f.T, f.Conn, scan, 6)
	})
}

func TestCount(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint, name varchar(9))", "INSERT INTO t VALUES (1, 'a'), (2, 'A'), (3, NULL), (4, 'b')")
		run := f.begin()
		f.sql("INSERT INTO t VALUES (5, 'a')") // The Run does not see this row.
		for _, where := range []string{"TRUE", "id > 1", "id > 9", "name = 'a'", "name > 'A'", "name LIKE '_'", "name IS NULL"} {
			for _, limit := range []int64{0, 2} {
				filter, err := connector.ParseFilter(where)
				f.must(err)
				scan := connector.Scan{Source: "t", Where: filter, Limit: limit}
				rows, err := f.readIn(run, scan)
				f.must(err)
				if got, err := connector.Count(f.Context(), run, scan); got != int64(len(rows)) || err != nil {
					f.Errorf("%s, limit %d: got %d, %v; want %d", where, limit, got, err, len(rows))
				}
			}
		}
		_, err := connector.Count(f.Context(), run, connector.Scan{Source: "missing"})
		f.wantError(err, connector.ErrNotFound, "missing")
	})
}

func TestUpload(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (code varchar(9) PRIMARY KEY, n bigint, note varchar(9))", "INSERT INTO t VALUES ('007', 1, 'kept')")
		rows, err := upload.Read(f.Context(), f.begin(), "t", upload.File{Name: "a.csv", Content: strings.NewReader("n;code\n2;007\n3;1.10\n")})
		f.must(err)
		f.do(effects.UpsertRows{Table: "t", Rows: rows})
		f.wantRows("t", f.rows("code string; n int64; note string", `"007", 2, "kept"`, `"1.10", 3, null`))

		run, err := f.Begin(f.Context(), connector.RunOptions{Limits: connector.Limits{Bytes: 4}})
		f.must(err)
		defer run.Close()
		_, err = upload.Read(f.Context(), run, "t", upload.File{Name: "a.csv", Content: strings.NewReader("code\nx\n")})
		f.wantError(err, connector.ErrLimit, "a.csv")
	})
}

func TestUploadToATableThatIsOnlyDeclared(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		server := f.server
		server.Tables = map[string]database.Declaration{"t": {Key: []string{"id"}}}
		f = f.through(server)
		_, err := upload.Read(f.Context(), f.begin(), "unknown", upload.File{Name: "a.csv", Content: strings.NewReader("id\n1\n")})
		f.wantError(err, connector.ErrNotFound, "unknown")
		rows, err := upload.Read(f.Context(), f.begin(), "t", upload.File{Name: "a.csv", Content: strings.NewReader("id\n1\n")})
		f.must(err)
		f.do(effects.UpsertRows{Table: "t", Rows: rows})
		f.wantRows("t", f.rows("id int64", "1"))
	})
}

func TestTaggedTimesAndPlainKeys(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		type tagged struct {
			ID int64
			At time.Time `berth:"at,timestamp(6)"`
		}
		type untagged struct {
			ID int64
			At time.Time
		}
		now := time.Unix(1_700_000_000, 123_456_789)
		f.do(effects.CreateTable{Table: "t", Key: []string{"id"}, Rows: connector.FromSlice([]tagged{{1, now}, {2, now}})})
		f.wantRefused(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]untagged{{3, now}})}, connector.ErrInvalid, `berth:"at,timestamp(6)"`)
		f.do(effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]int64{1})})
		f.wantRows("t", connector.FromSlice([]untagged{{2, now.Truncate(time.Microsecond)}}))
	})
}
