package local_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// storedApprovals is a root with the parts of version 1 that storedV1 lacks: transactions, audits, the
// text of plans, a log policy and files that are kept for an undo. The same rule holds for its bytes.
const storedApprovals = "testdata/stored/v1-approvals"

var regenerateApprovals = flag.Bool("regenerate-approvals", false, "write "+storedApprovals+" afresh")

// approvalsWrittenAt is the time on the false clock at which storedApprovals is written.
var approvalsWrittenAt = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

func approvalsConfig() local.Config {
	return local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}, "u": {Path: "u.csv"}}}
}

func writeStoredApprovals(t *testing.T) {
	config := approvalsConfig()
	config.Undo, config.Log = connector.Duration(24*time.Hour), effects.LogPolicy{Everything: true}
	f := localtest.New(t, config, localtest.Files{"t.csv": "n\n1\n2\n", "u.csv": "n\n1\n2\n", "in/a": "a", "in/b": "b"})
	as := func(actor string) context.Context {
		time.Sleep(time.Second) // This orders the plans and the log.
		return effects.WithAudit(t.Context(), effects.Audit{Actor: actor})
	}
	deleteOne := func(table string, n int) effects.Effect {
		return effects.DeleteRows{Table: table, Where: connector.Eq("n", n)}
	}
	deleteAndMove := func(table, file string) effects.Effect {
		return effects.Transaction{Items: []effects.Effect{deleteOne(table, 1), effects.Move{Path: "in/" + file, Destination: "done/" + file}}}
	}

	approved := must(f.Preview(as("author"), deleteAndMove("t", "a")))
	must(f.Apply(as("approver"), approved))
	rejected := must(f.Preview(as("author"), deleteOne("t", 2)))
	if err := f.Discard(as("critic"), rejected); err != nil {
		t.Fatal(err)
	}
	must(f.Preview(as("author"), deleteOne("t", 2)))
	interrupted := must(f.Preview(as("author"), deleteAndMove("u", "b")))
	f.Crash(localtest.AfterRename, func(conn *local.Conn) error {
		_, err := conn.Apply(as("approver"), interrupted)
		return err
	})
	if err := cmp.Or(os.RemoveAll(storedApprovals), os.CopyFS(storedApprovals, os.DirFS(f.Root()))); err != nil {
		t.Fatal(err)
	}
}

func TestStoredApprovalsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(approvalsWrittenAt))
		if *regenerateApprovals {
			writeStoredApprovals(t)
		}
		time.Sleep(time.Hour)
		f := localtest.New(t, approvalsConfig(), nil)
		if err := os.CopyFS(f.Root(), os.DirFS(storedApprovals)); err != nil {
			t.Fatal(err)
		}
		f.Reopen()
		wantBothTransactions := func() {
			localtest.WantRows(f, "t", []int64{2})
			localtest.WantRows(f, "u", []int64{2})
		}
		wantBothTransactions()
		must(f.Reconcile(t.Context(), must(f.Log(t.Context()))[2].Plan))
		wantBothTransactions()
		f.WantFiles("{in,done}/*", localtest.Files{"done/a": "a", "done/b": "b"})

		var log []string
		for _, o := range must(f.Log(t.Context())) {
			log = append(log, fmt.Sprintf("%s %s %d %d %s/%s/%s", o.Status, o.Kind, len(o.Items), o.Rows.Deleted, o.Request.Actor, o.Approval.Actor, o.Resolution.Actor))
		}
		want := []string{"applied transaction 2 1 author/approver/", "failed delete_rows 0 1 author//critic", "applied transaction 2 1 author/approver/"}
		if !slices.Equal(log, want) {
			t.Errorf("the log is %q, want %q", log, want)
		}
		waiting := must(f.Plans(t.Context()))
		if len(waiting) != 1 || waiting[0].Request.Actor != "author" || waiting[0].Items[0].Samples[0].Row != `{"n":2}` {
			t.Errorf("the waiting plans are %v", waiting)
		}
	})
}
