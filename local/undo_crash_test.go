package local_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/local"
)

// An undoProof is the undo of a plan that has changed a file, a folder table and an Iceberg table, has created
// two tables, and has moved a file. The journal's own proofs cover each kind of file. This one compares
// what a reader of the tables sees.
type undoProof struct {
	*testing.T
	config        local.Config
	start         *vfstest.Sim
	undo          *effects.Plan
	before, after string // the undo
}

func newUndoProof(t *testing.T) *undoProof {
	p := &undoProof{T: t, start: vfstest.New()}
	p.config = local.Config{Root: "/lake", Undo: oneDay, DefaultFormat: "csv", Tables: map[string]local.Table{
		"file": {Path: "file.csv"}, "folder": {Path: "d/", Format: "csv"}, "ice": {Path: "ice", Format: "iceberg"},
	}}
	conn, ctx := openOn(p.config, p.start), t.Context()
	must(conn.Apply(ctx, must(conn.Preview(ctx,
		effects.StoreRows{Table: "file", Rows: firstPrices()},
		effects.StoreRows{Table: "folder", Rows: firstPrices()},
		effects.ReplaceRows{Table: "ice", Rows: firstPrices(), Checkpoint: "first"},
		writeText("in/a", "a"),
	))))
	p.after = p.view(p.start)
	plan := must(conn.Preview(ctx,
		effects.StoreRows{Table: "file", Rows: otherPrices()},
		effects.StoreRows{Table: "folder", Rows: otherPrices()},
		effects.ReplaceRows{Table: "ice", All: true, Rows: otherPrices(), Checkpoint: "second"},
		effects.CreateTable{Table: "made", Rows: otherPrices()},
		effects.CreateTable{Table: "made_ice", Format: "iceberg", Rows: otherPrices()},
		effects.Move{Path: "in/a", Destination: "done/a"},
	))
	must(conn.Apply(ctx, plan))
	p.undo, p.before = must(conn.Preview(ctx, effects.Undo{Plan: plan.ID})), p.view(p.start)
	p.start.SyncAll()
	return p
}

func (p *undoProof) view(sim *vfstest.Sim) (text string) {
	conn := openOn(p.config, sim)
	for _, name := range []string{"file", "folder", "ice", "made", "made_ice"} {
		text += fmt.Sprintln(name, describeTable(p.Context(), conn, name))
	}
	run := must(conn.Begin(p.Context(), connector.RunOptions{Sources: []string{}}))
	defer run.Close()
	for entry, err := range connector.ListFiles(p.Context(), run, "*/a") {
		text += fmt.Sprintln(must(entry, err).Path)
	}
	return text + must(conn.Checkpoint(p.Context(), "ice")).Text
}

// recover checks that the undo is wholly done or wholly not, as the host was told, and then finishes it.
func (p *undoProof) recover(when string, sim *vfstest.Sim, told effects.Status) {
	view, truth := p.view(sim), effects.Failed
	if view == p.after {
		truth = effects.Applied
	} else if view != p.before {
		p.Fatalf("%s: a reader sees a mixture:\n%s", when, view)
	}
	conn := openOn(p.config, sim)
	status := must(conn.Reconcile(p.Context(), p.undo.ID))[0].Status
	isTrue := func(s effects.Status) bool { return s == truth || s == effects.Waiting && truth == effects.Failed }
	if !isTrue(status) || told != effects.Unknown && !isTrue(told) || p.view(sim) != view {
		p.Fatalf("%s: the undo is %s, the host was told %s, and reconciling says %s", when, truth, told, status)
	}
	if _, err := conn.Apply(p.Context(), p.undo); err != nil || p.view(sim) != p.after {
		p.Fatalf("%s: applying again gives %v, and\n%s", when, err, p.view(sim))
	}
	for name := range must(vfstest.ReadTree(sim, ".")) {
		if strings.HasPrefix(name, "made") {
			p.Fatalf("%s: %s is left", when, name)
		}
	}
}

func TestAnUndoOfTablesSurvivesCrashesAndFaults(t *testing.T) {
	p, random := newUndoProof(t), rand.New(rand.NewPCG(1, 2))
	writes, stride := 0, testenv.Effort(7, 1)
	sim := p.start.Kill()
	sim.Before = func(op vfstest.Op) error {
		if op.Writes {
			if writes++; writes%stride == 0 {
				for _, wreck := range append(sim.Direct().PowerCuts(random, 3), sim.Direct().Kill()) {
					p.recover("a crash before "+op.String(), wreck, effects.Unknown)
				}
			}
		}
		return nil
	}
	must(openOn(p.config, sim).Apply(t.Context(), p.undo))

	for at := 1; at <= writes; at += stride {
		for _, fault := range []error{syscall.EIO, vfstest.Late{Err: syscall.EIO}} {
			sim, seen, told := p.start.Kill(), 0, effects.Unknown
			sim.Before = func(op vfstest.Op) error {
				if op.Writes {
					if seen++; seen == at {
						return fault
					}
				}
				return nil
			}
			if outcomes, _ := openOn(p.config, sim).Apply(t.Context(), p.undo); outcomes != nil {
				told = outcomes[0].Status
			}
			sim.Before = nil
			p.recover(fmt.Sprintf("%T at write %d", fault, at), sim, told)
		}
	}
	if writes < 50 {
		t.Errorf("the undo has only %d writes", writes)
	}
}
