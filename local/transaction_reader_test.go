package local_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

var countersConfig = local.Config{Tables: map[string]local.Table{
	"file": {Path: "file.csv"}, "folder": {Path: "folder/*.parquet"}, "ice": {Path: "ice", Format: "iceberg"}, "other": {Path: "other.csv"},
}}

// setCounters returns a transaction that puts n in each kind of table, and in the name of a file.
func setCounters(n int64) effects.Transaction {
	tx := inOne(writeText("count/0", "x"))
	if n > 0 {
		tx = inOne(effects.Move{Path: fmt.Sprint("count/", n-1), Destination: fmt.Sprint("count/", n)})
	}
	for _, table := range []string{"file", "folder", "ice", "made"} {
		tx.Items = append(tx.Items, effects.CreateTable{Table: table, Replace: true, Rows: numberedAs(n, "x")})
	}
	return tx
}

// readCounters returns the number that a Run finds everywhere, or an error if it finds a mixture.
func (f fixture) readCounters(run connector.Run) (string, error) {
	listed, err := f.rows(run, connector.Scan{Source: connector.Files, Path: "count/*", Columns: []string{"path"}})
	if err != nil {
		return "", err
	}
	n := strings.TrimPrefix(listed, "count/")
	for _, table := range []string{"file", "folder", "ice", "made"} {
		got, err := f.rows(run, connector.Scan{Source: table, Columns: []string{"id"}})
		if err != nil {
			return "", err
		}
		if got != n {
			return "", fmt.Errorf("the listing has %q, and %s has %q", listed, table, got)
		}
	}
	return n, nil
}

func TestConcurrentRunsSeeAllOfATransactionOrNone(t *testing.T) {
	f := newFixture(t, countersConfig, nil)
	f.carryOut(setCounters(0))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var readers errgroup.Group
	for _, sources := range [][]string{{"file", "folder", "ice", "made", connector.Files}, {}} {
		readers.Go(func() error {
			for ctx.Err() == nil {
				run, err := f.Begin(t.Context(), connector.RunOptions{Sources: sources})
				if err != nil {
					return err
				}
				_, err = f.readCounters(run)
				run.Close()
				if mayFail := len(sources) == 0; err != nil && (!mayFail || !errors.Is(err, connector.ErrChanged)) {
					return fmt.Errorf("with the sources %q: %w", sources, err)
				}
			}
			return nil
		})
	}
	for n := range int64(testenv.Effort(5, 60)) {
		f.carryOut(setCounters(n + 1))
	}
	stop()
	f.must(readers.Wait())
}

func TestALatePinAgreesWithTheEarlierOnesOrFails(t *testing.T) {
	f := newFixture(t, countersConfig, map[string]string{"other.csv": "id\n7\n"})
	f.carryOut(setCounters(0))
	pinned := f.begin(connector.RunOptions{Sources: []string{"file"}})
	unrelated := f.begin(connector.RunOptions{Sources: []string{"other"}})
	unpinned := f.begin(connector.RunOptions{Sources: []string{}})
	f.carryOut(setCounters(1))

	f.wantRows(pinned, connector.Scan{Source: "file"}, "0 | x")
	f.wantRows(pinned, connector.Scan{Source: "other"}, "7")
	for _, scan := range []connector.Scan{{Source: "folder"}, {Source: "ice"}, {Source: "made"}, {Path: "ice"}, {Source: connector.Files, Path: "count/*"}} {
		_, err := f.rows(pinned, scan)
		f.wantKind(err, connector.ErrChanged, "a transaction has changed")
	}
	for _, run := range []connector.Run{unrelated, unpinned} {
		if n, err := f.readCounters(run); n != "1" || err != nil {
			t.Errorf("got %q, %v", n, err)
		}
	}
}

// A Run that began on an unfinished transaction goes on working while that is recovered.
func TestARunOutlivesTheRecoveryOfATransaction(t *testing.T) {
	apply := func(conn *local.Conn, tx effects.Transaction) error {
		plan, err := conn.Preview(t.Context(), tx)
		if err == nil {
			_, err = conn.Apply(t.Context(), plan)
		}
		return err
	}
	crashed := localtest.New(t, countersConfig, nil)
	f := fixture{crashed.Conn, t}
	f.carryOut(setCounters(0))
	const largeTable = 100_000 // too large to be pinned in memory
	crashed.Crash(localtest.AfterRename, func(conn *local.Conn) error {
		return apply(conn, inOne(effects.Move{Path: "count/0", Destination: "count/1"}, effects.StoreRows{Table: "other", Rows: numberedRows(largeTable)},
			effects.CreateTable{Table: "late", Rows: numberedRows(1)}))
	})
	f.Conn = crashed.Conn
	if _, err := f.Table("late"); err != nil {
		t.Error(err)
	}
	run := f.begin(connector.RunOptions{})
	f.carryOut(effects.AppendRows{Table: "late", Rows: numberedAs(2, "n2")}) // This finishes the transaction first.
	f.wantNoFile("count/0")
	f.wantRows(run, connector.Scan{Source: "other", Where: connector.Eq("id", largeTable)}, "100000 | n100000")
	f.wantRows(run, connector.Scan{Source: "late"}, "1 | n1")
	f.wantSorted("late", "1 | n1", "2 | n2")
}

func TestEachCrashOfATransactionLeavesAllOrNothing(t *testing.T) {
	setUp := func(t *testing.T) *localtest.Fixture {
		return localtest.New(t, local.Config{}, localtest.Files{"in/a": "a", "index": "none"})
	}
	host := func(conn *local.Conn) error {
		plan, err := conn.Preview(t.Context(), inOne(effects.Move{Path: "in/a", Destination: "done/a"}, writeText("index", "done/a")))
		if err == nil {
			_, err = conn.Apply(t.Context(), plan)
		}
		return err
	}
	localtest.EachCrash(t, setUp, host, func(t *testing.T, f *localtest.Fixture) {
		want := localtest.Files{"in/a": "a", "index": "none"}
		if f.Files("index")["index"] != "none" {
			want = localtest.Files{"done/a": "a", "index": "done/a"}
		}
		f.WantFiles("", want)
		if _, err := f.Reconcile(t.Context()); err != nil {
			t.Fatal(err)
		}
		f.WantFiles("", want)
	})
}
