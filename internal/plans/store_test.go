package plans_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

func jsonOf(plan *effects.Plan) string {
	text, _ := json.Marshal(plan)
	return string(text)
}

func (h *host) wantPending(want ...*effects.Plan) {
	h.Helper()
	pending, err := h.conn().Plans(h.Context())
	if err != nil || !slices.EqualFunc(pending, want, func(a, b *effects.Plan) bool { return a.ID == b.ID }) {
		h.Errorf("Plans gives %v, %v; want %v", pending, err, want)
	}
}

func TestPlanIsKeptByIDAndLosesItsValuesItemByItem(t *testing.T) {
	onBoth(t, func(h *host) {
		h.wantPending()
		plan := h.preview(update("a"), update("b"))
		h.now = h.now.Add(time.Second)
		later := h.preview(update("c"))
		if h.wantPending(plan, later); jsonOf(h.load(plan.ID)) != jsonOf(plan) {
			h.Fatalf("Plan gives %s, want %s", jsonOf(h.load(plan.ID)), jsonOf(plan))
		}
		for _, name := range h.filesWith("private-") {
			if info, err := os.Stat(filepath.Dir(name)); err != nil || info.Mode().Perm() != 0o700 {
				h.Errorf("others can read %s: %v", name, err)
			}
		}

		first, _ := plan.Select("a")
		h.apply("ada", first)
		h.wantPending(plan, later)
		partial := h.load(plan.ID)
		if text := jsonOf(partial); strings.Contains(text, "private-a") || !strings.Contains(text, "private-b") || h.filesWith("private-a") != nil {
			h.Errorf("Plan gives %s, and %q keep values", text, h.filesWith("private-a"))
		}
		if o := h.apply("bob", partial); !o[0].AlreadyApplied || o[0].Approval.Actor != "ada" || o[1].AlreadyApplied || o[1].Approval.Actor != "bob" {
			h.Errorf("Apply gives %#v", o)
		}

		if h.wantPending(later); h.filesWith("private-b") != nil {
			h.Errorf("%q keep values", h.filesWith("private-b"))
		}
		for _, again := range []*effects.Plan{h.load(plan.ID), partial, plan} {
			if o := h.apply("eve", again)[1]; !o.AlreadyApplied || o.Approval.Actor != "bob" || o.Table != "b" || o.Rows.Updated != 2 {
				h.Errorf("applying again gives %#v", o)
			}
		}
	})
}

func TestEditedPlanIsRefusedInEitherForm(t *testing.T) {
	onBoth(t, func(h *host) {
		plan := h.preview(update("applied"), update("waiting"))
		first, _ := plan.Select("applied")
		h.apply("ada", first)
		for name, edit := range map[string]func(*effects.Plan){
			"request":       func(p *effects.Plan) { p.Request.Actor = "another" },
			"reduced item":  func(p *effects.Plan) { p.Items[0].Changes[0].Updated++ },
			"hidden values": func(p *effects.Plan) { p.Items[1] = plans.WithoutValues(p.Items[1]) },
			"both forms":    func(p *effects.Plan) { p.Items[1] = plan.Items[0] },
		} {
			edited := h.load(plan.ID)
			edit(edited)
			if outcomes, err := h.conn().Apply(h.Context(), edited); outcomes != nil || !errors.Is(err, connector.ErrInvalid) {
				h.Errorf("%s: got %v, %v", name, outcomes, err)
			}
		}
	})
}

func TestItemThatFailedForAPassingReasonIsStillFound(t *testing.T) {
	onBoth(t, func(h *host) {
		plan := h.preview(update("a"))
		h.outage = connector.Errorf(connector.ErrConflict, "it is locked")
		_, err := h.conn().Apply(h.as("ada"), plan)
		h.wantError(err, h.outage)
		h.outage = nil
		if h.wantPending(plan); jsonOf(h.load(plan.ID)) != jsonOf(plan) {
			h.Errorf("Plan gives %s", jsonOf(h.load(plan.ID)))
		}
		if o := h.apply("bob", h.load(plan.ID))[0]; o.AlreadyApplied || o.Approval.Actor != "bob" {
			h.Errorf("got %#v", o)
		}
	})
}

func TestWaitingItemFailsWhenItsPlanEnds(t *testing.T) {
	onBoth(t, func(h *host) {
		statuses := func(plan *effects.Plan) string {
			outcomes, err := h.conn().Reconcile(h.Context(), plan.ID)
			h.must(err)
			return fmt.Sprint(outcomes[0].Status, " ", outcomes[1].Status)
		}
		discarded, expired := h.preview(update("a"), update("b")), h.preview(update("c"), update("d"))
		first, _ := discarded.Select("a")
		h.apply("ada", first)
		got := []string{statuses(discarded), statuses(expired)}
		h.must(h.conn().Discard(h.Context(), discarded))
		h.now = h.now.AddDate(0, 0, 8)
		got = append(got, statuses(discarded), statuses(expired))
		if !slices.Equal(got, []string{"applied waiting", "waiting waiting", "applied failed", "failed failed"}) {
			h.Errorf("got %q", got)
		}
		for _, id := range []string{discarded.ID, expired.ID, "../absent"} {
			_, err := h.conn().Plan(h.Context(), id)
			h.wantError(err, connector.ErrNotFound)
		}
		h.wantPending()
		if h.sweep(); h.filesWith("private-") != nil || len(h.log()) != 1 {
			h.Errorf("%q keep values, and the log is %v", h.filesWith("private-"), h.log())
		}
	})
}

func TestEncodingEqualsThatOfPackageJSON(t *testing.T) {
	steps := slices.Repeat([]effects.Item{update("<\xff>").item()}, 600)
	for _, items := range [][]effects.Item{{}, steps, {{ID: "all", Items: steps}}} {
		plan := &effects.Plan{ID: "id", Expires: time.Unix(1e9, 0).UTC(), Request: effects.Audit{Actor: "ada"}, Items: items}
		if encoding, err := plans.Encode(plan); err != nil || string(encoding.Text()) != jsonOf(plan) {
			t.Errorf("got %.300s, %v", encoding.Text(), err)
		}
	}
}

func TestRowCounts(t *testing.T) {
	three, changes := new(int64(3)), []effects.RowChanges{{Deleted: 1, Appended: 2}, {Updated: 4, Appended: 1}}
	store, edit := effects.Item{Kind: "store_rows", Rows: three, Changes: changes}, effects.Item{Kind: "upsert_rows", Changes: changes}
	appendingStore := effects.Item{Kind: "store_rows", Rows: three, Changes: []effects.RowChanges{{Appended: 3}}, Snapshot: &effects.Snapshot{Follows: 1}}
	for want, item := range map[effects.RowCounts]effects.Item{
		{Stored: 3}:                           store,
		{Appended: 3}:                         appendingStore,
		{Appended: 3, Updated: 4, Deleted: 1}: edit,
		{}:                                    {Kind: "compact_table", Rows: three},
		{Stored: 3, Appended: 3, Updated: 4, Deleted: 1}: {Kind: "transaction", Items: []effects.Item{store, edit}},
	} {
		if got := plans.Describe(item).Rows; got != want {
			t.Errorf("%s: got %#v, want %#v", item.Kind, got, want)
		}
	}
}
