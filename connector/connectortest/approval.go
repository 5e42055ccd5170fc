package connectortest

import (
	"errors"
	"reflect"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// optional returns the fixture's connection as an optional interface, or skips the test.
func optional[Interface any](f *fixture) Interface {
	f.Helper()
	conn, ok := f.conn.(Interface)
	if !ok {
		f.Skipf("%T does not implement %v", f.conn, reflect.TypeFor[Interface]())
	}
	return conn
}

const storedPlansRule = "A PlanStore must list a plan while it waits, and return it by its ID in any connection, in a form that Apply accepts. " +
	"Applying it again must say that it was already applied."

func testStoredPlans(s suite) {
	f := s.newFixture()
	f.write.seed()
	item := twoIndependentEffects(f)[0]
	other := f.otherConnection()
	store := optional[effects.PlanStore](other)
	waitingIDs := func() (ids []string) {
		waiting, err := store.Plans(f.Context())
		must(f, "Plans", err)
		for _, plan := range waiting {
			ids = append(ids, plan.ID)
		}
		return ids
	}

	previewed := f.write.preview(item.effect)
	wantEqual(f, "the waiting plans", waitingIDs(), []string{previewed.ID})
	for attempt := range 2 {
		stored, err := store.Plan(f.Context(), previewed.ID)
		must(f, "Plan", err)
		if attempt == 0 && stored.String() != previewed.String() {
			f.Errorf("a waiting plan must be returned as it was previewed, but got\n%s\nwant\n%s", stored, previewed)
		}
		outcomes, err := other.write.tryApply(stored)
		must(f, "applying a stored plan", err)
		wantOutcomes(f, "Apply", stored, outcomes, effects.Applied)
		if isRepeat := attempt > 0; outcomes[0].AlreadyApplied != isRepeat || !item.isApplied() {
			f.Errorf("Apply number %d must leave the effect applied, with AlreadyApplied %v, but returned %+v", attempt+1, isRepeat, outcomes[0])
		}
	}
	wantEqual(f, "the waiting plans after Apply", waitingIDs(), nil)

	must(f, "Discard", store.Discard(f.Context(), previewed))
	_, err := store.Plan(f.Context(), previewed.ID)
	wantError(f, "loading a discarded plan", err, connector.ErrNotFound)
}

const auditRule = "The log must show who previewed a plan and who first applied it, as the contexts of those calls said."

func testAudit(s suite) {
	f := s.newFixture()
	f.write.seed()
	item := twoIndependentEffects(f)[0]
	resolver := optional[effects.Resolver](f)
	request := effects.Audit{Actor: "requester", Reason: "it's due", Labels: map[string]string{"ticket": "12"}}
	approval := effects.Audit{Actor: "approver"}

	plan, err := resolver.Preview(effects.WithAudit(f.Context(), request), item.effect)
	must(f, "Preview", err)
	for _, audit := range []effects.Audit{approval, {Actor: "latecomer"}} {
		_, err = resolver.Apply(effects.WithAudit(f.Context(), audit), plan)
		must(f, "Apply", err)
	}
	log, err := optional[effects.Resolver](f.otherConnection()).Log(f.Context())
	must(f, "Log", err)
	log = slices.DeleteFunc(log, func(o effects.Outcome) bool { return o.Plan != plan.ID })
	wantOutcomes(f, "Log", plan, log, effects.Applied)
	got := []string{plan.Request.String(), log[0].Request.String(), log[0].Approval.String()}
	wantEqual(f, "the plan's Request, and the outcome's Request and Approval", got, []string{request.String(), request.String(), approval.String()})
}

const diffRule = "A Differ must either fail with ErrUnsupported, or yield exactly the rows that a waiting plan would insert, update and delete. " +
	"It must change nothing."

func testDiff(s suite) {
	s.runScenarios(tableScenarios, func(f *fixture, sc scenario) {
		differ := optional[effects.Differ](f)
		plan := f.write.preview(sc.effect(f, anyVersion))
		table := people
		if sc.createsTarget {
			table = createdTable
		}
		rows := initialState().tables[table]
		for diff, err := range differ.Diff(f.Context(), plan) {
			if errors.Is(err, connector.ErrUnsupported) {
				f.Skip("the connector has no diffs")
			}
			must(f, "Diff", err)
			rows = applyDiff(f, rows, diff)
		}
		wantEqual(f, "the rows of the table with the diff's changes", sortedRows(rows), sortedRows(sc.result(f).tables[table]))
		f.read.wantState(initialState(), "Diff must change nothing")
	})
}

// applyDiff returns rows with the changes of a diff.
func applyDiff(f *fixture, rows []row, diff effects.TableDiff) []row {
	f.Helper()
	type change struct {
		Change effects.Change `berth:"_change"`
		row
	}
	changes, err := collect(connector.Rows[change](diff.Rows))
	must(f, "reading a diff", err)
	for _, c := range changes {
		at := slices.Index(rows, c.row)
		switch {
		case c.Change == effects.Insert || c.Change == effects.UpdateAfter:
			rows = append(rows, c.row)
		case at < 0:
			f.Fatalf("the diff has the change %s for the row %v, which the table lacks", c.Change, c.row)
		default:
			rows = slices.Delete(rows, at, at+1)
		}
	}
	return rows
}
