package effects_test

import (
	"context"
	"testing"

	"github.com/berthdata/berth/effects"
)

func TestThePlanOfDoIsNotForApproval(t *testing.T) {
	f := newDoFolder(t)
	conn := &hookedConn{Conn: f.Conn, apply: func(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
		if _, err := f.Reconcile(ctx); err != nil { // Its sweep must leave the plan alone.
			t.Error(err)
		}
		if waiting, err := f.Plans(ctx); len(waiting) > 0 || err != nil {
			t.Errorf("the waiting plans are %v, %v", waiting, err)
		}
		return f.Apply(ctx, plan)
	}}
	f.do(conn, writeText("note", "ours"), nil, 1, nil)
	f.wantFile("note", "ours")
}
