package local_test

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func subscribersFixture(t *testing.T) *localtest.Fixture {
	tables := map[string]local.Table{"t": {Path: "t.csv", Key: []string{"id"}}}
	return localtest.New(t, local.Config{Tables: tables}, localtest.Files{"t.csv": "id,email\n1," + secretEmail + "\n2,other\n"})
}

func TestTransactionIsAppliedByIDAndForgetsItsValues(t *testing.T) {
	f := subscribersFixture(t)
	f.Write(localtest.Files{"in/\xff": "content"})
	plan := must(f.Preview(t.Context(), effects.Transaction{Items: []effects.Effect{
		effects.DeleteRows{Table: "t", Where: connector.Eq("email", secretEmail)},
		effects.Move{Path: "in/\xff", Destination: "done/\xff"},
	}}))
	f.Reopen()
	loaded := must(f.Plan(t.Context(), plan.ID))
	if loaded.String() != plan.String() || !strings.Contains(loaded.String(), secretEmail) {
		t.Fatalf("Plan gives\n%s\nwant\n%s", loaded, plan)
	}
	outcomes := must(f.Apply(t.Context(), loaded))
	wantSteps := []effects.Step{
		{Item: "1", Kind: "delete_rows", Table: "t", Path: "t.csv", Rows: effects.RowCounts{Deleted: 1}},
		{Item: "2", Kind: "move", Path: "in/\xff", Destination: "done/\xff"},
	}
	if o := outcomes[0]; !slices.Equal(o.Items, wantSteps) || o.Rows.Deleted != 1 || o.Path != "" || !reflect.DeepEqual(must(f.Log(t.Context())), outcomes) {
		t.Errorf("got %#v", o)
	}
	if err := os.RemoveAll(f.Root() + "/done"); err != nil { // The search cannot open a name that is not UTF-8.
		t.Fatal(err)
	}
	wantSecretHolders(t, f.Root())
	if again := must(f.Apply(t.Context(), must(f.Plan(t.Context(), plan.ID)))); !again[0].AlreadyApplied {
		t.Errorf("applying it again gives %#v", again[0])
	}
}

func TestPlanThatCanNeverBeAppliedForgetsItsValues(t *testing.T) {
	f := subscribersFixture(t)
	plan := must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Where: connector.Eq("email", secretEmail)}))
	f.Write(localtest.Files{"t.csv": "id,email\n"})
	for _, form := range []func() *effects.Plan{func() *effects.Plan { return plan }, func() *effects.Plan { return must(f.Plan(t.Context(), plan.ID)) }} {
		if _, err := f.Apply(t.Context(), form()); !errors.Is(err, connector.ErrConflict) {
			t.Fatalf("got %v, want a conflict", err)
		}
	}
	wantSecretHolders(t, f.Root())
	if pending := must(f.Plans(t.Context())); len(pending) > 0 {
		t.Errorf("Plans gives %v", pending)
	}
}

func TestPurgeErasesTheSamplesOfAWaitingPlan(t *testing.T) {
	f := subscribersFixture(t)
	waiting := must(f.Preview(t.Context(), effects.UpdateRows{Table: "t", All: true, Set: []effects.Assignment{effects.Assign("email", secretEmail)}}))
	must(f.Apply(t.Context(), must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Where: connector.Eq("email", secretEmail), Purge: true}))))
	wantSecretHolders(t, f.Root())
	if _, err := f.Apply(t.Context(), must(f.Plan(t.Context(), waiting.ID))); !errors.Is(err, connector.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}
