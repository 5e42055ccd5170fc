package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

func (f *fixture) wantLog(want string) {
	f.Helper()
	entries, err := ingest.ReadLog(f.Context(), f.to, f.Load, ingest.LogFilter{})
	must(f.T, err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s:%s", strings.TrimPrefix(e.File, "in/"), e.Status))
	}
	f.equal(strings.Join(got, " "), want)
}

func TestFileThatBreaksAConstraintFailsAlone(t *testing.T) {
	inEveryDatabase(t, ingest.Load{Mode: ingest.Append, MaxRejects: 1}, func(f *ddlFixture) {
		f.exec("CREATE TABLE regions (id bigint PRIMARY KEY); INSERT INTO regions VALUES (1); " +
			"CREATE TABLE sites (k bigint, region bigint, CHECK (k > 0), FOREIGN KEY (region) REFERENCES regions (id))")
		f.write("0.csv", "k,region ")
		f.write("a.csv", "k,region 1,1 x,1 ")
		f.write("b.csv", "k,region -1,1 y,1 ")
		f.write("c.csv", "k,region 3,2 ")
		f.write("d.csv", "k,region 4,1 z,1 ")
		f.wantFiles(f.fails(plain, connector.ErrInvalid, "2 files failed", "in/b.csv"),
			"0.csv:new:loaded:0 a.csv:new:loaded:1 b.csv:new:failed:0 c.csv:new:failed:0 d.csv:new:loaded:1")
		f.want("k", "1 4")
		f.equal(f.rows("sites__rejects", "cell,seq"), "x,1 z,2")
		f.wantLog("0.csv:loaded a.csv:loaded d.csv:loaded b.csv:failed c.csv:failed")

		f.exec("INSERT INTO regions VALUES (2)")
		f.write("b.csv", "k,region 2,1 ")
		f.run()
		f.want("k", "1 2 3 4")
	})
}

func TestLaterOfTwoFilesWithOneUniqueValueFails(t *testing.T) {
	inEveryDatabase(t, byK, func(f *ddlFixture) {
		f.exec("CREATE TABLE sites (k bigint PRIMARY KEY, code bigint UNIQUE, v text)")
		f.write("a.csv", "k,code,v 1,1,a 2,2,a ")
		f.write("b.csv", "k,code,v 3,1,b ")
		f.write("c.csv", "k,code,v 2,2,c ")
		f.wantFiles(f.fails(plain, connector.ErrInvalid, "in/b.csv"), "a.csv:new:loaded:2 b.csv:new:failed:0 c.csv:new:loaded:1")
		f.want("k,v", "1,a 2,c")
	})
}

func TestUpsertThatWouldLoseReferencesFailsAlone(t *testing.T) {
	inEveryDatabase(t, byK, func(f *ddlFixture) {
		if f.kind == "duckdb" {
			f.Skip("its foreign keys have no actions")
		}
		f.exec("CREATE TABLE sites (k bigint PRIMARY KEY, code bigint UNIQUE)")
		f.write("a.csv", "k,code 1,1 2,2 ")
		f.run()
		f.exec("CREATE TABLE child (code bigint, FOREIGN KEY (code) REFERENCES sites (code) ON UPDATE SET NULL); INSERT INTO child VALUES (1)")
		f.write("b.csv", "k,code 2,20 ")
		f.write("c.csv", "k,code 1,10 ")
		f.write("d.csv", "k,code 3,3 ")
		for _, opts := range []ingest.Options{dryRun, plain} {
			f.wantFiles(f.fails(opts, connector.ErrExists, "in/c.csv", "child", "--allow-loss"),
				"a.csv:unchanged:skipped:0 b.csv:new:loaded:1 c.csv:new:failed:0 d.csv:new:loaded:1")
		}
		f.want("k,code", "1,1 2,20 3,3")
		f.equal(f.rows("child", "code"), "1")
	})
}

func TestRowsChangeFilesBesideABadFile(t *testing.T) {
	inEveryDatabase(t, ingest.Load{}, func(f *ddlFixture) {
		f.exec("CREATE TABLE sites (k bigint PRIMARY KEY, note text, CHECK (k > 0))")
		f.write("a.csv", "k 1 2 ")
		f.write("b.csv", "k 3 4 ")
		f.run()
		f.setNotes(2, 3)
		f.write("a.csv", "k 1 3 ")
		f.write("b.csv", "k 2 4 ")
		f.run()
		f.want("k,note,_file", "1,,in/a.csv 2,mine,in/b.csv 3,mine,in/a.csv 4,,in/b.csv")

		f.write("a.csv", "k 1 2 ")
		f.write("b.csv", "k 3 4 ")
		f.write("aa.csv", "k -1 ")
		f.wantFiles(f.fails(plain, connector.ErrInvalid, "in/aa.csv"), "a.csv:updated:loaded:2 aa.csv:new:failed:0 b.csv:updated:loaded:2")
		f.want("k,note,_file", "1,,in/a.csv 2,mine,in/a.csv 3,mine,in/b.csv 4,,in/b.csv")
	})
}

// A constrained connection refuses at Apply, as a constraint does, each commit to the
// table "in" that has rows of a file whose name has the word "bad".
type constrained struct {
	effects.Checkpointer
	load     ingest.Load
	attempts *int
}

func (c constrained) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	if plan.Items[0].Table != "in" {
		return c.Checkpointer.Apply(ctx, plan)
	}
	*c.attempts++
	started, err := ingest.ReadLog(ctx, c.Checkpointer, c.load, ingest.LogFilter{Status: ingest.Started, File: "bad"})
	if err != nil || len(started) == 0 {
		outcomes, failure := c.Checkpointer.Apply(ctx, plan)
		return outcomes, errors.Join(err, failure)
	}
	return []effects.Outcome{{Status: effects.Failed}}, connector.Errorf(connector.ErrInvalid, "a row breaks a constraint")
}

func (f *fixture) constrain() (attempts *int) {
	attempts = new(int)
	f.to = constrained{f.to, f.Load, attempts}
	return attempts
}

func TestSearchForRefusedFilesIsLogarithmic(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	attempts := f.constrain()
	for i := range 63 {
		f.write(fmt.Sprintf("%02d.csv", i), "k 1 ")
	}
	f.write("20bad.csv", "k 2 ")
	f.fails(plain, connector.ErrInvalid, "in/20bad.csv: a row breaks a constraint")
	f.want("k", "1"+strings.Repeat(" 1", 62))
	if *attempts != 1+2*6 {
		t.Errorf("one bad file among 64 took %d attempts", *attempts)
	}
}

func TestManyRefusedFilesHoldBackOthersForOneRun(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	attempts := f.constrain()
	for i := range 40 {
		f.write(fmt.Sprintf("bad%02d.csv", i), "k 2 ")
	}
	f.write("good.csv", "k 1 ")
	report := f.fails(plain, connector.ErrInvalid, "32 files failed")
	if last := report.Files[40]; last.Status != ingest.Waiting || *attempts > 70 {
		t.Errorf("the last file is %s after %d attempts", last.Status, *attempts)
	}
	f.fails(plain, connector.ErrInvalid, "32 files failed")
	f.want("k", "1")
}

func TestCrashBetweenTheCommitsOfOneRun(t *testing.T) {
	t.Parallel()
	for life, survived := 0, false; !survived; life++ {
		f := newSerialFixture(t, "iceberg", ingest.Load{Mode: ingest.Append, MaxRejects: 1, Fields: []ingest.Field{{Name: "k", Type: connector.Int64}}})
		f.constrain()
		f.write("a.csv", "k 1 x ")
		f.write("bad.csv", "k 2 ")
		f.write("c.csv", "k 3 y ")
		left := life
		_, err := plain.Run(t.Context(), f.from, crashingConn{f.to, &left}, f.Load)
		if survived = left >= 0; err == nil {
			t.Fatalf("crash %d gives no error", life)
		}
		f.remove("bad.csv")
		f.run()
		f.want("k", "1 3")
		f.equal(f.rows("in__rejects", "cell"), "x y")
	}
}

func TestLineThatIsCutInAnEarlierCommitOfTheRun(t *testing.T) {
	f := lake(t, byK)
	f.constrain()
	f.writeRaw("a.csv", "v,k\na,1\ncut,1")
	f.write("bad.csv", "v,k b,2 ")
	f.write("c.csv", "v,k c,3 ")
	f.fails(plain, connector.ErrInvalid, "in/bad.csv")
	f.remove("bad.csv")
	f.write("a.csv", "v,k a,1 cut,12 ")
	f.run()
	f.want("k,v", "1,a 12,cut 3,c")
}
