package local

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A rogueWrite is what a writer that ignores the locks does to the table "t".
type rogueWrite struct {
	name  string
	files vfstest.Tree // as it leaves them
	// Only a look at the table shows it, since it leaves the next metadata file's name free.
	unseenByRename bool
}

func rogueStore(id int64) effects.Effect {
	return effects.StoreRows{Table: "t", Rows: connector.FromSlice([]struct{ ID, N int64 }{{id, id}})}
}

func (p *commitProof) tree(sim *vfstest.Sim) vfstest.Tree {
	tree, err := vfstest.ReadTree(sim.Direct(), ".")
	p.must("listing files", err)
	return tree
}

// treeAfter performs effects on a copy of the start.
func (p *commitProof) treeAfter(all ...effects.Effect) vfstest.Tree {
	sim, other := p.start.Kill(), *p
	for _, effect := range all {
		other.effect = func() effects.Effect { return effect }
		p.must("the other writer", other.perform(sim, new(commitHost)))
	}
	return p.tree(sim)
}

func newestMetadata(tree vfstest.Tree) string {
	return "db/t/metadata/v" + tree[rogueHint] + ".metadata.json"
}

const rogueHint = "db/t/metadata/version-hint.text"

func (p *commitProof) rogueWrites() []rogueWrite {
	committed, garbled := p.treeAfter(rogueStore(100)), p.tree(p.start)
	foreign := maps.Clone(committed)
	foreign["db/t/metadata/00009-a.metadata.json"] = committed[newestMetadata(committed)]
	delete(foreign, newestMetadata(committed))
	delete(foreign, rogueHint)
	all := []rogueWrite{
		{"commits", committed, false},
		{"commits and tidies", p.treeAfter(rogueStore(100), rogueStore(101), effects.ExpireSnapshots{Table: "t", Before: time.Now().Add(time.Hour)}), true},
		{"commits through a catalog", foreign, true},
	}
	if name := newestMetadata(garbled); garbled[name] != "" {
		garbled[name] = strings.Repeat("!", len(garbled[name]))
		all = append(all, rogueWrite{"garbles", garbled, true})
	}
	return all
}

// act makes the rogue writer's changes, and leaves alone the files that came since the start.
func (p *commitProof) act(sim *vfstest.Sim, r rogueWrite, start vfstest.Tree) error {
	changed := maps.Clone(r.files)
	maps.DeleteFunc(changed, func(name, content string) bool { return start[name] == content })
	err := changed.Write(sim)
	for name := range start {
		if _, stays := r.files[name]; !stays {
			err = errors.Join(err, sim.Remove(name))
		}
	}
	return err
}

// interfere lets a rogue writer act before one operation, unless the commit is decided by then.
func (p *commitProof) interfere(r rogueWrite, step int, start vfstest.Tree) (acted bool) {
	sim, h, n, when := p.start.Kill(), new(commitHost), 0, ""
	var decided, inTime bool
	sim.Before = func(op vfstest.Op) error {
		if n++; n-1 == step && !decided {
			when = fmt.Sprintf("another writer %s before %s", r.name, op)
			if err := p.act(sim.Direct(), r, start); err != nil {
				p.Errorf("%s: %v", when, err)
			}
		}
		decided = decided || op.Writes && strings.HasSuffix(op.To, ".metadata.json")
		inTime = inTime || when != "" && !decided && (op.Writes || op.IsSync()) // The last look at the table follows the last sync.
		return nil
	}
	err := p.perform(sim, h)
	if sim.Before = nil; when == "" || err == nil && r.unseenByRename && !inTime {
		return false
	}
	if err == nil {
		p.checkOnTop(when, sim, h.plan.Items[0].Snapshot.ID)
		return true
	}
	refused := h.plan == nil && (r.name == "garbles" && errors.Is(err, connector.ErrParse) || r.name == "commits through a catalog" && errors.Is(err, connector.ErrUnsupported))
	if !refused && (!errors.Is(err, connector.ErrConflict) || h.plan != nil && h.status != effects.Failed) {
		p.Errorf("%s: it is %s: %v", when, h.status, err)
	}
	if tree := p.tree(sim); !maps.Equal(tree, r.files) {
		p.Errorf("%s: the failed item leaves %q", when, slices.Sorted(maps.Keys(tree)))
	}
	return true
}

// checkOnTop wants both the rogue writer's row and our snapshot, if we made one.
func (p *commitProof) checkOnTop(when string, sim *vfstest.Sim, ours int64) {
	snapshots, err := p.open(sim).Snapshots(p.Context(), "t")
	p.must(when, err)
	lines := strings.Split(strings.TrimSpace(p.view(sim)), "\n")
	if !strings.Contains(lines[len(lines)-1], "100 | 100") ||
		ours != 0 && !slices.ContainsFunc(snapshots, func(s formats.Snapshot) bool { return s.ID == ours && s.Current }) {
		p.Errorf("%s: it is applied, and the table is %q", when, lines)
	}
}

func TestIcebergSurvivesOtherWriters(t *testing.T) {
	eachCommitProof(t, func(p *commitProof) {
		switch effect := p.effect; effect().(type) { // One that makes a table has to do so in the rogue writer's folder.
		case effects.CreateTable:
			p.effect = func() effects.Effect { return rogueStore(1) }
		case effects.ReplaceRows:
			p.effect = func() effects.Effect {
				replace := effect().(effects.ReplaceRows)
				replace.Table = "t"
				return replace
			}
		}
		cases, start := 0, p.tree(p.start)
		for _, r := range p.rogueWrites() {
			for step := range p.ops {
				if p.interfere(r, step, start) {
					cases++
				}
			}
		}
		p.Log(cases, "cases")
	})
}

func TestIcebergRowsThatWereReadBeforeAnotherCommitConflict(t *testing.T) {
	p := &commitProof{T: t, start: vfstest.New(), effect: func() effects.Effect { return rogueStore(1) }}
	p.must("setting up", p.perform(p.start, new(commitHost)))
	for _, r := range p.rogueWrites() {
		sim := p.start.Kill()
		run, err := p.open(sim).Begin(t.Context(), connector.RunOptions{Allocator: arrowtest.Allocator(t)})
		p.must("beginning", err)
		rows, err := run.Read(t.Context(), connector.Scan{Source: "t"})
		p.must("reading", errors.Join(err, p.act(sim, r, p.tree(p.start))))
		_, err = p.open(sim).Preview(t.Context(), effects.UpsertRows{Table: "t", Rows: rows})
		want := map[string]error{"garbles": connector.ErrParse, "commits through a catalog": connector.ErrUnsupported}[r.name]
		if want == nil {
			want = connector.ErrConflict
		}
		if p.must("closing", run.Close()); !errors.Is(err, want) || !maps.Equal(p.tree(sim), r.files) {
			t.Errorf("another writer %s: got %v, want %v and no change", r.name, err, want)
		}
	}
}
