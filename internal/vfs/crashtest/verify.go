package crashtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// Verifier returns a function that checks and recovers any file system on which
// the scenario's plan was previewed, and then maybe applied by a process that died.
func (s Scenario) Verifier(ctx context.Context) (func(vfs.FS, *effects.Plan) error, error) {
	p, err := s.learn(ctx)
	return func(fsys vfs.FS, plan *effects.Plan) error { return p.recover(fsys, &host{plan: plan}) }, err
}

// agree reports whether two trees have the same content, or no file, at each of the names.
func agree(a, b vfstest.Tree, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		x, inA := a[name]
		y, inB := b[name]
		return inA != inB || x != y
	})
}

// actualStatuses finds out from the files alone what became of each item. Unknown stands for
// a move that has its file under both names. It fails unless every file is wholly
// old or wholly new.
func (p *proof) actualStatuses(fsys vfs.FS) ([]effects.Status, error) {
	tree, err := p.View(fsys)
	if err != nil {
		return nil, err
	}
	for _, t := range []vfstest.Tree{tree, p.before} {
		for name := range t {
			if !agree(tree, p.before, name) && !agree(tree, p.after, name) {
				return nil, fmt.Errorf("%s is neither old nor new: %.40q", name, tree[name])
			}
		}
	}
	actual, published := make([]effects.Status, len(p.items)), make([]bool, len(p.items))
	for i, item := range p.items {
		switch {
		case agree(tree, p.before, p.names[i]...):
			actual[i] = effects.Failed
		case agree(tree, p.after, p.names[i]...):
			actual[i] = effects.Applied
		case item.Replaces == nil || !agree(tree, p.before, item.Path):
			return nil, fmt.Errorf("item %s is half done: %q", item.ID, tree)
		}
		published[i] = actual[i] != effects.Failed
	}
	if p.Check != nil {
		err = p.Check(fsys, published)
	}
	return actual, err
}

// recover checks a disk against what the host was told. Then it reconciles,
// applies again and discards, as a host would, and checks each answer.
func (p *proof) recover(fsys vfs.FS, h *host) error {
	unwatched := fsys
	if sim, ok := fsys.(*vfstest.Sim); ok {
		unwatched = sim.Direct()
	}
	actual, err := p.actualStatuses(unwatched)
	if err != nil {
		return err
	}
	for i, o := range h.outcomes {
		if o.Status != effects.Unknown && o.Status != actual[i] {
			return fmt.Errorf("the host was told %q, but the item is %s", o, actual[i])
		}
	}
	applier := p.Open(fsys)
	if _, err := applier.Reconcile(p.ctx); err != nil {
		return fmt.Errorf("reconciling: %w", err)
	}
	if err := p.checkDiscardFinished(applier, unwatched, h); err != nil {
		return err
	}
	if h.plan == nil {
		if h.plan, err = applier.Preview(p.ctx, p.Effects(unwatched)...); err != nil {
			return fmt.Errorf("previewing again: %w", err)
		}
	}
	outcomes, err := applier.Reconcile(p.ctx, h.plan.ID)
	if err != nil && (!h.discarding || !errors.Is(err, connector.ErrNotFound)) {
		return fmt.Errorf("reconciling the plan: %w", err)
	}
	if now, err := p.actualStatuses(unwatched); err != nil || !slices.Equal(now, actual) {
		return errors.Join(errors.New("reconciling changed a file"), err)
	}
	for i, o := range outcomes {
		if neverAttempted := o.Status == effects.Waiting && actual[i] == effects.Failed; o.Status != actual[i] && !neverAttempted {
			return fmt.Errorf("reconciling says %q, but the item is %s", o, actual[i])
		}
	}
	if err := p.checkFolders(unwatched, actual); err != nil {
		return err
	}
	return p.finish(applier, unwatched, h, actual)
}

// checkDiscardFinished makes sure that Reconcile has finished a Discard which was interrupted once its plan was gone.
// The host cannot discard that plan again, since it can no longer load it.
func (p *proof) checkDiscardFinished(applier effects.Applier, fsys vfs.FS, h *host) error {
	store, keepsPlans := applier.(effects.PlanStore)
	if !h.discarding || !keepsPlans {
		return nil
	}
	if _, err := store.Plan(p.ctx, h.plan.ID); !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	private, err := vfstest.ReadTree(fsys, vfs.Private)
	for name := range private {
		if strings.Contains(name, "/plans/"+h.plan.ID) { // What is kept for an undo has moved elsewhere.
			return fmt.Errorf("%s is left after an interrupted Discard was reconciled", name)
		}
	}
	return err
}

// checkFolders makes sure that the folder of each recovered item is wholly old or
// wholly new on disk, and not only in the view.
func (p *proof) checkFolders(fsys vfs.FS, actual []effects.Status) error {
	tree, err := onDisk(fsys)
	for i, item := range p.items {
		want := p.Files
		if actual[i] == effects.Applied {
			want = p.final
		}
		wrong := differing(tree, want, item.Path)
		for _, step := range item.Items {
			wrong = append(wrong, differing(tree, want, step.Path)...)
			wrong = append(wrong, slices.DeleteFunc([]string{step.Path, step.Destination}, func(name string) bool { return agree(tree, want, name) })...)
		}
		for _, name := range wrong {
			if !slices.Contains(p.Hints, name) {
				return fmt.Errorf("item %s is %s, but %s is %q", item.ID, actual[i], name, tree[name])
			}
		}
	}
	return err
}

// finish applies the plan again, which must do the rest and nothing twice.
func (p *proof) finish(applier effects.Applier, unwatched vfs.FS, h *host, actual []effects.Status) error {
	done := map[string]vfs.Info{}
	for i, item := range p.items {
		for _, step := range append([]effects.Item{item}, item.Items...) {
			if name := cmp.Or(step.Destination, step.Path); name != "" && actual[i] == effects.Applied {
				done[name], _ = unwatched.Lstat(name)
			}
		}
	}
	h.outcomes = slices.Clone(h.outcomes)
	for i := range h.outcomes {
		if h.outcomes[i].Status == effects.Failed { // That holds only until the next attempt.
			h.outcomes[i].Status = effects.Unknown
		}
	}
	told, err := applier.Apply(p.ctx, h.plan)
	gone := errors.Is(err, connector.ErrNotFound)
	switch {
	case h.discarded && !gone:
		return errors.Join(errors.New("a discarded plan was not refused"), err)
	case h.discarding && gone:
	case err != nil:
		return fmt.Errorf("applying again: %w", err)
	default:
		h.outcomes = told
		actual = slices.Repeat([]effects.Status{effects.Applied}, len(actual))
	}
	if now, err := p.actualStatuses(unwatched); err != nil || !slices.Equal(now, actual) {
		return errors.Join(fmt.Errorf("after applying again the items are %v", now), err)
	}
	for name, was := range done {
		if now, _ := unwatched.Lstat(name); now.Inode != was.Inode || now.Born != was.Born {
			return fmt.Errorf("%s was published twice", name)
		}
	}
	h.discarding = true
	if err := applier.Discard(p.ctx, h.plan); err != nil {
		return fmt.Errorf("discarding: %w", err)
	}
	h.discarded = true
	return cmp.Or(p.checkFolders(unwatched, actual), p.checkClean(unwatched, h.plan.ID))
}

// checkClean makes sure that a discarded plan holds none of the user's content.
func (p *proof) checkClean(fsys vfs.FS, plan string) error {
	private, err := vfstest.ReadTree(fsys, vfs.Private)
	for name, content := range private {
		if planID.FindString(name) == plan && (p.Files.Find(content)+p.final.Find(content) != "" || strings.Contains(name, "/groups/")) {
			return fmt.Errorf("%s is left after discarding", name)
		}
	}
	return err
}

// checkRemembered makes sure that an outcome which the host was told does not
// depend on the files, which their owner is now free to change.
func (p *proof) checkRemembered(sim *vfstest.Sim, h host) error {
	if !slices.ContainsFunc(h.outcomes, func(o effects.Outcome) bool { return o.Status == effects.Applied }) {
		return nil
	}
	sim, later := sim.Kill(), vfstest.Tree{}
	for _, names := range p.names {
		for _, name := range names {
			later[name] = "later"
		}
	}
	if err := later.Write(sim); err != nil {
		return err
	}
	if p.Outlives != nil && !slices.ContainsFunc(h.outcomes, notApplied) {
		if err := p.Outlives(sim); err != nil {
			return err
		}
	}
	outcomes, err := p.Open(sim).Reconcile(p.ctx, h.plan.ID)
	for i, o := range outcomes {
		if h.outcomes[i].Status == effects.Applied && o.Status != effects.Applied {
			return fmt.Errorf("an item that was reported as applied is now %q", o)
		}
	}
	return err
}

func notApplied(o effects.Outcome) bool { return o.Status != effects.Applied }
