package connectortest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// must ends the test if an operation that has to succeed has failed.
func must(t testing.TB, operation string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s must succeed here, but failed: %v", operation, err)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %.400s, want %.400s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

var sentinelNames = map[error]string{
	connector.ErrNotFound:    "ErrNotFound",
	connector.ErrExists:      "ErrExists",
	connector.ErrConflict:    "ErrConflict",
	connector.ErrChanged:     "ErrChanged",
	connector.ErrOutsideRoot: "ErrOutsideRoot",
	connector.ErrInvalid:     "ErrInvalid",
	connector.ErrParse:       "ErrParse",
	connector.ErrLimit:       "ErrLimit",
	connector.ErrUnsupported: "ErrUnsupported",
}

// wantError checks that the error of an operation matches the sentinel want, and no other.
func wantError(t testing.TB, operation string, err, want error) {
	t.Helper()
	var matched []string
	for sentinel, name := range sentinelNames {
		if errors.Is(err, sentinel) {
			matched = append(matched, name)
		}
	}
	slices.Sort(matched)
	switch name := sentinelNames[want]; {
	case err == nil:
		t.Errorf("%s must fail with connector.%s, but succeeded", operation, name)
	case len(matched) == 0:
		t.Errorf("%s must fail with connector.%s, but its error matches no sentinel (see connector.Errorf): %v", operation, name, err)
	case !slices.Equal(matched, []string{name}):
		t.Errorf("%s must fail with connector.%s and no other sentinel, but its error matches %v: %v", operation, name, matched, err)
	}
}

// wantOutcomes checks that there is one outcome for each item of a plan, and that all have the given status.
func wantOutcomes(t testing.TB, operation string, plan *effects.Plan, outcomes []effects.Outcome, status effects.Status) {
	t.Helper()
	matches := func(o effects.Outcome, item effects.Item) bool {
		return o.Plan == plan.ID && o.Item == item.ID && o.Kind == item.Kind && o.Status == status
	}
	if !slices.EqualFunc(outcomes, plan.Items, matches) {
		t.Fatalf("%s must return an outcome for each item, in order, with the plan's ID, the item's ID and kind, and the status %s. "+
			"It returned\n%+v\nfor the plan\n%s", operation, status, outcomes, plan)
	}
}
