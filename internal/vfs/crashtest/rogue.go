package crashtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A rogueAction is what a rogue writer does to a file. It returns the
// content that it wrote, if any. Where it can, it keeps the size and the modification time.
type rogueAction func(sim *vfstest.Sim, name string) (string, error)

var rogueActions = map[string]rogueAction{
	"replaces": func(sim *vfstest.Sim, name string) (string, error) {
		info, _ := sim.Lstat(name)
		content := strings.Repeat("!", int(cmp.Or(info.Size, 9)))
		return content, cmp.Or(vfstest.Tree{name: content}.Write(sim), sim.SetModified(name, info.Modified))
	},
	"overwrites": func(sim *vfstest.Sim, name string) (string, error) {
		info, _ := sim.Lstat(name)
		content := strings.Repeat("!", int(info.Size))
		return content, sim.Overwrite(name, content)
	},
	"removes": func(sim *vfstest.Sim, name string) (string, error) { return "", sim.Remove(name) },
}

// A resolver is the part of [effects.Resolver] that these proofs need. A bare journal has it too.
type resolver interface {
	Resolve(ctx context.Context, planID, itemID string, status effects.Status) (effects.Outcome, error)
}

// A rogueWrite is one action on one file of one item, just before the operation numbered step.
type rogueWrite struct {
	item   int
	name   string
	action rogueAction
	step   int
}

// Rogues lets another writer replace, overwrite or remove each file of the plan
// before each operation of Apply, and in a conditioned scenario of Preview too.
// Its data must outlive that run, a crash at any sync after the rename, and all clean-up.
func (s Scenario) Rogues(ctx context.Context) (int, error) {
	p, err := s.learn(ctx)
	if err != nil {
		return 0, err
	}
	for i, names := range p.names {
		for _, name := range names {
			if p.Raided != nil && !slices.Contains(p.Raided, name) {
				continue
			}
			for _, verb := range slices.Sorted(maps.Keys(rogueActions)) {
				for step, op := range p.ops {
					// Between two operations on other files, acting now is the same as acting one step earlier.
					sameAsPrevious := step > 0 && !op.IsSync() && op.Verb != "lock" && unrelated(op, names) && unrelated(p.ops[step-1], names)
					if sameAsPrevious && !s.Exhaustive {
						continue
					}
					if err := p.runWithRogue(rogueWrite{i, name, rogueActions[verb], step}); err != nil {
						return p.cases, fmt.Errorf("another writer %s %s before step %d, %s: %w", verb, name, step, op, err)
					}
				}
			}
		}
	}
	return p.cases, nil
}

func unrelated(op vfstest.Op, names []string) bool {
	return !slices.Contains(names, op.Name) && !slices.Contains(names, op.To)
}

// runWithRogue runs the plan with one rogue write, and checks that the rogue's content survives.
func (p *proof) runWithRogue(r rogueWrite) error {
	var (
		sim, h    = p.start.Kill(), new(host)
		seen      int
		locked    bool
		published bool
		written   string
		left      vfstest.Tree // the files as the other writer left them
		early     bool         // it acted before Apply took its locks
		crashes   []crashState
	)
	_, existed := p.Files[r.name]
	guarded := p.Conditioned && existed && r.name == p.items[r.item].Path
	failure := p.previewAndApply(sim, h, func(op vfstest.Op) (err error) {
		if seen++; seen == r.step+1 && (h.plan != nil || guarded) {
			if written, err = r.action(sim.Direct(), r.name); err == nil {
				sim.SyncAll()
				left, _ = vfstest.ReadTree(sim.Direct(), ".")
				early = !locked
			}
		}
		reachesDestination := op.To != "" && op.To == p.items[r.item].Destination
		if op.Writes && (op.Name == r.name || op.To == r.name || reachesDestination) {
			published = true
		}
		locked = locked || op.Verb == "lock"
		if left != nil && !early && written != "" && published && op.IsSync() {
			crashes = append(crashes, crashState{sim.Kill(), *h, "killed before " + op.String()})
		}
		return nil
	})
	if left == nil {
		return nil
	}
	if failure != nil && !errors.Is(failure, connector.ErrConflict) {
		return fmt.Errorf("not a conflict: %w", failure)
	}
	if err := p.checkOutcomesAfterRogue(sim, h, r, left, early); err != nil {
		return err
	}
	for _, w := range append(crashes, crashState{sim, *h, "with no crash"}) {
		p.cases++
		if err := p.checkSurvives(w, written); err != nil {
			return fmt.Errorf("%s: %w", w.when, err)
		}
	}
	return nil
}

// checkOutcomesAfterRogue checks the outcomes of Apply. Only the item whose file the rogue changed may be affected.
func (p *proof) checkOutcomesAfterRogue(sim *vfstest.Sim, h *host, r rogueWrite, left vfstest.Tree, early bool) error {
	tree, err := vfstest.ReadTree(sim, ".")
	for i, o := range h.outcomes {
		switch names := p.names[i]; {
		case i != r.item && (o.Status != effects.Applied || !agree(tree, p.final, names...)):
			return fmt.Errorf("another item is %q", o)
		case i != r.item:
		case early && (o.Status != effects.Failed || !o.Conflict):
			return fmt.Errorf("a change before Apply gives %q", o)
		case o.Status == effects.Failed && (!agree(tree, left, r.name) || !agree(tree, p.Files, others(names, r.name)...)):
			return fmt.Errorf("%q, but it changed files", o)
		case o.Status == effects.Applied && !agree(tree, left, r.name) && !agree(tree, p.final, r.name):
			return fmt.Errorf("%q, but %s is %q", o, r.name, tree[r.name])
		}
	}
	return err
}

func others(names []string, except string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == except })
}

// checkSurvives does all that might destroy the other writer's content, and then
// looks for it among the user's files, or where an outcome says that it is kept.
func (p *proof) checkSurvives(w crashState, written string) error {
	applier := p.Open(w.sim)
	var outcomes []effects.Outcome
	if plan := w.host.plan; plan != nil {
		_, _ = applier.Apply(p.ctx, plan)
		_ = applier.Discard(p.ctx, plan)
		var err error
		if outcomes, err = applier.Reconcile(p.ctx, plan.ID); err != nil {
			return err
		}
		for i, o := range outcomes {
			if r, ok := applier.(resolver); ok && o.Status == effects.Unknown {
				if err := checkFindable(w.sim, written, outcomes); err != nil {
					return err
				}
				if outcomes[i], err = r.Resolve(p.ctx, plan.ID, o.Item, effects.Applied); err != nil {
					return err
				}
			}
		}
		_ = applier.Discard(p.ctx, plan)
	}
	return checkFindable(w.sim, written, outcomes)
}

// checkFindable fails unless the written content is in one of the user's files, or in one that an outcome says is kept.
func checkFindable(sim *vfstest.Sim, written string, outcomes []effects.Outcome) error {
	public, err := vfstest.ReadTree(sim, ".")
	if err != nil || written == "" || public.Find(written) != "" {
		return err
	}
	private, err := vfstest.ReadTree(sim, vfs.Private)
	if err != nil {
		return err
	}
	at := private.Find(written)
	if slices.ContainsFunc(outcomes, func(o effects.Outcome) bool { return at != "" && o.Kept != "" && strings.HasPrefix(at, o.Kept) }) {
		return nil
	}
	return fmt.Errorf("its content is %s, and the outcomes are %q", cmp.Or(at, "destroyed"), outcomes)
}
