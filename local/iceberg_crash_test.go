package local

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// The proofs of package crashtest need a plan to write the same bytes on every
// run, and a commit has new names, IDs and times. These compare what a reader sees.

// A commitProof is one effect on an Iceberg table, with what its undisturbed run has shown.
type commitProof struct {
	*testing.T
	effect        func() effects.Effect
	start         *vfstest.Sim
	before, after string // as view gives them
	files         [2]int // before and after
	ops           int    // of Preview and Apply
}

func eachCommitProof(t *testing.T, prove func(*commitProof)) {
	type row struct{ ID, N int64 }
	store := func(rows ...row) effects.Effect {
		return effects.StoreRows{Table: "t", Rows: connector.FromSlice(rows)}
	}
	for name, effect := range map[string]func() effects.Effect{
		"first store": func() effects.Effect { return store(row{1, 1}) },
		"create": func() effects.Effect {
			return effects.CreateTable{Table: "made", Format: "iceberg", Partition: []string{"n"}, Rows: connector.FromSlice([]row{{1, 1}, {2, 2}})}
		},
		"append": func() effects.Effect { return store(row{9, 9}) },
		"upsert": func() effects.Effect {
			return effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]row{{2, 7}, {9, 9}})}
		},
		"first replace": func() effects.Effect {
			return effects.ReplaceRows{Table: "made", Rows: connector.FromSlice([]row{{1, 1}}), Checkpoint: "first"}
		},
		"replace": func() effects.Effect {
			wider := connector.FromSlice([]struct{ ID, More int64 }{{2, 7}})
			return effects.ReplaceRows{Table: "t", Where: connector.Eq("id", 2), Rows: wider, Evolve: true, Checkpoint: "second"}
		},
		"merge": func() effects.Effect {
			return effects.ReplaceRows{
				Table: "t", Key: []string{"id"}, Rows: connector.FromSlice([]struct{ ID int64 }{{2}, {9}}), Checkpoint: "second",
				Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: connector.FromSlice([]row{{3, 7}})}},
				Alter: []effects.ColumnChange{{Name: "n", To: connector.Float64}},
			}
		},
		"alter": func() effects.Effect {
			return effects.AlterTable{Table: "t", Add: connector.Columns{{Name: "more", Type: connector.Bool}}}
		},
		"maintain": func() effects.Effect { return effects.MaintainTable{Table: "t", Keep: 1} },
		"delete":   func() effects.Effect { return effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)} },
		"purge": func() effects.Effect {
			return effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2), Purge: true}
		},
		"compact": func() effects.Effect { return effects.CompactTable{Table: "t"} },
		"expire":  func() effects.Effect { return effects.ExpireSnapshots{Table: "t", Before: time.Now().Add(time.Hour)} },
	} {
		if !testenv.Effort(name == "create" || name == "expire", true) {
			continue // The others run under .ci/run.
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &commitProof{T: t, start: vfstest.New()}
			if !strings.HasPrefix(name, "first") && name != "create" {
				for _, setUp := range []effects.Effect{store(row{1, 1}, row{2, 2}), store(row{3, 3}, row{4, 4}), effects.ReplaceRows{Table: "t", Where: connector.Eq("id", 4), Checkpoint: "first"}} {
					p.effect = func() effects.Effect { return setUp }
					p.must("setting up", p.perform(p.start, new(commitHost)))
				}
			}
			p.effect = effect
			p.start.SyncAll()
			sim := p.start.Kill()
			sim.Before = func(vfstest.Op) error { p.ops++; return nil }
			p.must("undisturbed", p.perform(sim, new(commitHost)))
			sim.Before = nil
			p.before, p.after, p.files = p.view(p.start), p.view(sim), [2]int{p.countFiles(p.start), p.countFiles(sim)}
			if p.before == p.after {
				t.Fatalf("the effect changes nothing: %s", p.after)
			}
			prove(p)
		})
	}
}

func (p *commitProof) must(when string, err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%s: %v", when, err)
	}
}

func (p *commitProof) open(sim *vfstest.Sim) *Conn {
	conn, err := OpenSimulated(Config{Root: "/lake", Tables: map[string]Table{"t": {Path: "db/t", Format: "iceberg", Key: []string{"id"}}}}, sim)
	p.must("opening", err)
	return conn
}

// A commitHost is what a program has been told.
type commitHost struct {
	plan   *effects.Plan
	status effects.Status
}

func (p *commitProof) perform(sim *vfstest.Sim, h *commitHost) (err error) {
	if h.plan == nil {
		if h.plan, err = p.open(sim).Preview(p.Context(), p.effect()); err != nil {
			return err
		}
	}
	outcomes, err := p.open(sim).Apply(p.Context(), h.plan)
	if outcomes != nil {
		h.status = outcomes[0].Status
	}
	return err
}

// view describes the checkpoint, and the rows of every snapshot of both tables.
func (p *commitProof) view(sim *vfstest.Sim) (text string) {
	conn := p.open(sim)
	for _, name := range []string{"t", "made"} {
		snapshots, err := conn.Snapshots(p.Context(), name)
		if errors.Is(err, connector.ErrNotFound) {
			continue
		}
		p.must("listing snapshots", err)
		checkpoint, err := conn.Checkpoint(p.Context(), name)
		p.must("reading the checkpoint", err)
		text += fmt.Sprintln(name, checkpoint.Text, checkpoint.Columns)
		table, _ := conn.Table(name)
		for _, s := range snapshots {
			table.Snapshot = s.ID
			p.must("declaring", conn.Declare(fmt.Sprint(s.ID), table))
			run, _ := conn.Begin(p.Context(), connector.RunOptions{Sources: []string{}})
			reader, err := run.Read(p.Context(), connector.Scan{Source: fmt.Sprint(s.ID)})
			p.must("reading", err)
			rows, err := arrowtest.Rows(reader)
			p.must("reading", errors.Join(err, run.Close()))
			text += fmt.Sprintln(name, s.Operation, rows)
		}
	}
	return text
}

// countFiles leaves out the hint, which may lag.
func (p *commitProof) countFiles(sim *vfstest.Sim) int {
	tree, err := vfstest.ReadTree(sim, ".")
	p.must("listing files", err)
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(tree)), func(name string) bool { return strings.HasSuffix(name, ".text") }))
}

// recover checks a disk against what the host was told, and then finishes the work as a host would.
func (p *commitProof) recover(when string, sim *vfstest.Sim, h commitHost) {
	view, truth, files := p.view(sim), effects.Failed, p.files[0]
	if view == p.after {
		truth, files = effects.Applied, p.files[1]
	} else if view != p.before {
		p.Fatalf("%s: the table is neither old nor new:\n%s", when, view)
	}
	if h.status != effects.Unknown && h.status != truth {
		p.Fatalf("%s: the host was told %s, but the item is %s", when, h.status, truth)
	}
	conn := p.open(sim)
	_, err := conn.Reconcile(p.Context())
	if p.must(when, err); h.plan != nil {
		outcomes, err := conn.Reconcile(p.Context(), h.plan.ID)
		p.must(when, err)
		if neverAttempted := outcomes[0].Status == effects.Waiting && truth == effects.Failed; outcomes[0].Status != truth && !neverAttempted {
			p.Fatalf("%s: reconciling says %s, but the item is %s", when, outcomes[0], truth)
		}
	}
	if n := p.countFiles(sim); n != files || p.view(sim) != view {
		p.Fatalf("%s: settled as %s with %d files, want %d", when, truth, n, files)
	}
	p.must(when+", applying again", p.perform(sim, &h))
	p.must(when+", discarding", conn.Discard(p.Context(), h.plan))
	if view, n := p.view(sim), p.countFiles(sim); view != p.after || n != p.files[1] {
		p.Fatalf("%s: applying again leaves %d files, and:\n%s", when, n, view)
	}
}

func TestIcebergSurvivesPowerCuts(t *testing.T) {
	eachCommitProof(t, func(p *commitProof) {
		sim, h, random, cases := p.start.Kill(), new(commitHost), rand.New(rand.NewPCG(1, 2)), []func(){}
		crash := func(when string) {
			told := *h
			for _, wreck := range append(sim.Direct().PowerCuts(random, 3), sim.Direct().Kill()) {
				cases = append(cases, func() { p.recover(when, wreck, told) })
			}
		}
		sim.Before = func(op vfstest.Op) error {
			if op.Writes && (h.plan != nil || op.IsSync()) {
				crash("before " + op.String())
			}
			return nil
		}
		p.must("undisturbed", p.perform(sim, h))
		crash("at the end")
		for _, check := range cases {
			check()
		}
		p.Log(len(cases), "cases")
	})
}

// An operation fails, or happens and then reports a failure.
func TestIcebergSurvivesFaults(t *testing.T) {
	eachCommitProof(t, func(p *commitProof) {
		cases := 0
		for at := range p.ops {
			for _, fault := range []error{syscall.EIO, vfstest.Late{Err: syscall.EIO}} {
				sim, h, n, hit := p.start.Kill(), new(commitHost), 0, vfstest.Op{}
				sim.Before = func(op vfstest.Op) error {
					if n++; n-1 != at || !op.Writes && (fault != syscall.EIO || at%4 != 0) { //nolint:errorlint // It is one of the two above.
						return nil
					}
					hit = op
					return fault
				}
				_ = p.perform(sim, h) // recover holds it to what it was told.
				if sim.Before = nil; hit.Verb != "" {
					p.recover(fmt.Sprintf("%T at %s", fault, hit), sim, *h)
					cases++
				}
			}
		}
		p.Log(cases, "cases")
	})
}

// With its commit file gone, an item is recovered from the summary of its snapshot.
func TestIcebergIsReconciledFromTheSummary(t *testing.T) {
	eachCommitProof(t, func(p *commitProof) {
		sim, h := p.start.Kill(), new(commitHost)
		var wreck *vfstest.Sim
		var commit string
		sim.Before = func(op vfstest.Op) error {
			if commit != "" && wreck == nil {
				wreck = sim.Direct().Kill()
			} else if op.Writes && strings.HasSuffix(op.To, ".metadata.json") {
				commit = op.To
			}
			return nil
		}
		p.must("undisturbed", p.perform(sim, h))

		// Another writer commits, and tidies our file away.
		tree, err := vfstest.ReadTree(wreck, ".")
		p.must("reading", err)
		later := vfstest.Tree{path.Dir(commit) + "/v99.metadata.json": tree[commit]}
		p.must("committing", errors.Join(later.Write(wreck), wreck.Remove(commit)))
		want := effects.Applied
		if h.plan.Items[0].Snapshot.ID == 0 { // An expiry makes no snapshot, and so leaves no proof.
			want = effects.Unknown
		}
		if outcomes, err := p.open(wreck).Reconcile(p.Context()); err != nil || len(outcomes) != 1 || outcomes[0].Status != want {
			p.Errorf("got %v, %v, want %s", outcomes, err, want)
		}
	})
}
