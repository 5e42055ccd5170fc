package plans_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestApplyReconcileAndLogGiveTheSameOutcome(t *testing.T) {
	onBoth(t, func(h *host) {
		approval := effects.Audit{Actor: "ada", Reason: "it is right", Labels: map[string]string{"ticket": "7"}}
		plan := h.preview(update("a"))
		applied, err := h.conn().Apply(effects.WithAudit(h.Context(), approval), plan)
		h.must(err)
		want := []effects.Outcome{{
			Plan: plan.ID, Item: "a", Kind: "update_rows", Table: "a", Path: "a", Status: effects.Applied, Time: h.now.UTC(),
			Rows: effects.RowCounts{Updated: 2}, Request: effects.Audit{Actor: "requester"}, Approval: approval,
		}}
		reconciled, err := h.conn().Reconcile(h.as("bystander"), plan.ID)
		h.must(err)
		logged := h.log()
		h.must(h.conn().Discard(h.Context(), plan))
		discarded := h.log()
		h.sweep()
		for i, got := range [][]effects.Outcome{applied, reconciled, logged, discarded, h.log()} {
			if !reflect.DeepEqual(got, want) {
				h.Errorf("%d: got %#v", i, got)
			}
		}
	})
}

func TestOnlyADiscardWithAnAuditIsARejection(t *testing.T) {
	onBoth(t, func(h *host) {
		rejected, dropped := h.preview(update("a")), h.preview(update("b"))
		h.preview(update("forgotten"))
		h.must(h.conn().Discard(h.as("bob"), rejected))
		h.must(h.conn().Discard(h.as("eve"), rejected))
		h.must(h.conn().Discard(h.Context(), dropped))
		h.sweep()
		reconciled, err := h.conn().Reconcile(h.Context(), rejected.ID)
		h.must(err)
		for _, got := range [][]effects.Outcome{h.log(), reconciled} {
			if len(got) != 1 || got[0].Status != effects.Failed || got[0].Resolution.Actor != "bob" || got[0].Request.Actor != "requester" || got[0].Time.IsZero() {
				h.Errorf("got %#v", got)
			}
		}
		if left := slices.Concat(h.filesWith("private-"), h.filesWith(dropped.ID), h.filesWith("forgotten")); len(left) > 0 {
			h.Errorf("%q are left", left)
		}
	})
}

func TestBadAuditIsRefused(t *testing.T) {
	onBoth(t, func(h *host) {
		plan := h.preview(update("a"))
		for _, audit := range []effects.Audit{{Actor: "\xff"}, {Labels: map[string]string{"\xff": ""}}, {Reason: strings.Repeat("x", 17<<10)}} {
			ctx := effects.WithAudit(h.Context(), audit)
			_, previewErr := h.conn().Preview(ctx, update("b"))
			_, applyErr := h.conn().Apply(ctx, plan)
			_, resolveErr := h.conn().Resolve(ctx, plan.ID, "absent", effects.Failed)
			for _, err := range []error{previewErr, applyErr, resolveErr, h.conn().Discard(ctx, plan)} {
				h.wantError(err, connector.ErrInvalid)
			}
		}
		h.wantPending(plan)
	})
}

func TestLoggerGetsCountsAndActorsButNoValues(t *testing.T) {
	onBoth(t, func(h *host) {
		var out bytes.Buffer
		h.logger = slog.New(slog.NewTextHandler(&out, nil))
		plan := h.preview(update("a"))
		h.outage = errors.New("the server refuses private-a")
		_, _ = h.conn().Apply(h.as("ada"), plan)
		h.outage = nil
		h.apply("bob", plan)
		h.must(h.conn().Discard(h.as("bob"), plan))
		item := "plan=" + plan.ID + " item=a kind=update_rows table=a path=a updated=2"
		want := []string{
			`level=INFO msg="item previewed" ` + item + " actor=requester",
			`level=WARN msg="item attempted" ` + item + " status=failed actor=ada",
			`level=INFO msg="item attempted" ` + item + " status=applied actor=bob",
			`level=INFO msg="plan discarded" plan=` + plan.ID + " actor=bob",
		}
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(out.String(), " connection=test", "")), "\n")
		if !slices.EqualFunc(lines, want, strings.HasSuffix) {
			h.Errorf("got\n%s", &out)
		}
	})
}

// commit applies and discards a plan for each table.
func (h *host) commit(tables ...update) {
	for _, table := range tables {
		h.now = h.now.Add(time.Second)
		plan := h.preview(table)
		h.apply("ada", plan)
		h.must(h.conn().Discard(h.Context(), plan))
		time.Sleep(10 * time.Millisecond) // The log is ordered by the times of files.
	}
}

func (h *host) wantLogged(want ...string) {
	h.Helper()
	if got := h.log(); !slices.EqualFunc(got, want, func(o effects.Outcome, table string) bool { return o.Table == table }) {
		h.Errorf("the log is %v, want %q", got, want)
	}
}

func TestLogKeepsWhatThePolicySays(t *testing.T) {
	onBoth(t, func(h *host) {
		h.policy = effects.LogPolicy{Plans: 2}
		h.commit("first", "second", "third")
		h.wantLogged("second", "third")
		h.sweep()
		if h.wantLogged("second", "third"); h.filesWith("first") != nil {
			h.Errorf("%q are left", h.filesWith("first"))
		}

		h.policy = effects.LogPolicy{Age: connector.Duration(10 * 24 * time.Hour)}
		h.commit("fourth")
		h.wantLogged("second", "third", "fourth")
		h.policy = effects.LogPolicy{} // It follows the stored policy.
		h.sweep()
		if h.wantLogged("fourth"); h.filesWith("third") != nil {
			h.Errorf("%q are left", h.filesWith("third"))
		}
	})
}

func TestConnectionWithoutAPolicyDoesNotTrimAnAuditTrail(t *testing.T) {
	onBoth(t, func(h *host) {
		h.policy = effects.LogPolicy{Everything: true}
		plan := h.preview(update("a"))
		h.must(h.conn().Discard(h.as("bob"), plan))
		logged := h.filesWith(plan.ID)[0]
		content, err := os.ReadFile(logged)
		h.must(err)
		const copies = 1010
		for i := range copies {
			id := plan.ID[:len(plan.ID)-3] + string([]byte{'a' + byte(i%26), 'a' + byte(i/26%26), '2' + byte(i/26/26)})
			h.must(os.WriteFile(strings.Replace(logged, plan.ID, id, 1), bytes.ReplaceAll(content, []byte(plan.ID), []byte(id)), 0o600))
		}
		h.policy = effects.LogPolicy{}
		h.commit("b")
		if h.sweep(); len(h.log()) <= copies {
			h.Errorf("the log has only %d outcomes", len(h.log()))
		}
	})
}

func TestContradictoryLogPolicyIsInvalid(t *testing.T) {
	for _, policy := range []effects.LogPolicy{{Plans: -1}, {Age: -1}, {Everything: true, Plans: 1}} {
		if err := policy.Validate(); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%+v: got %v", policy, err)
		}
	}
}
