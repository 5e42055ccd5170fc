package crashtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A Scenario is one plan on some files. Each of its items must change a file,
// to the same bytes on every run.
type Scenario struct {
	Files vfstest.Tree

	// Open starts a process on fsys.
	Open func(fsys vfs.FS) effects.Applier

	// Effects returns the items of the plan. It may read fsys for their versions.
	Effects func(fsys vfs.FS) []effects.Effect

	// View, if set, returns the files as a reader sees them: with a group's overlay,
	// and without what no commit refers to. An item whose Path is a folder must
	// change that view all at once, and the disk must agree once it is recovered.
	View func(fsys vfs.FS) (vfstest.Tree, error)

	// Hints are the hint files of commits, which may stay old after a power cut.
	Hints []string

	// Raided, if set, lists the only files that the rogue writer changes.
	Raided []string

	// Conditioned says that every item has an IfVersion, if its Path exists. The rogue writer then
	// also acts during Preview.
	Conditioned bool

	// Check, if set, inspects a disk on which the items in published have put
	// their files in place, and the others have not.
	Check func(fsys vfs.FS, published []bool) error

	// Outlives, if set, inspects a disk on which the whole plan was reported as
	// applied, after its owner has replaced every file of it.
	Outlives func(fsys vfs.FS) error

	// Exhaustive lets another writer act before every operation, and not only
	// before each sync and around each operation on the files of its item.
	Exhaustive bool

	// Skip, unless it is 0, leaves out the sync with this number in [Scenario.Trace].
	Skip int
}

// A proof is a Scenario with what its undisturbed run has shown.
type proof struct {
	Scenario
	ctx           context.Context
	random        *rand.Rand
	start         *vfstest.Sim
	items         []effects.Item
	names         [][]string   // the files that each item changes in the view
	before, after vfstest.Tree // in the view
	final         vfstest.Tree // on disk
	ops           []vfstest.Op // of Preview and Apply
	cases         int
}

// learn runs the scenario undisturbed.
func (s Scenario) learn(ctx context.Context) (*proof, error) {
	p := &proof{Scenario: s, ctx: ctx, random: rand.New(rand.NewPCG(1, 2)), start: vfstest.New()}
	if err := s.Files.Write(p.start); err != nil {
		return nil, err
	}
	p.start.SyncAll()
	if s.View == nil {
		p.View = onDisk
	}
	sim := p.start.Kill()
	var host host
	err := p.previewAndApply(sim, &host, func(op vfstest.Op) error { p.ops = append(p.ops, op); return nil })
	if err != nil {
		return nil, fmt.Errorf("undisturbed: %w", err)
	}
	p.items = host.plan.Items
	var errs [3]error
	p.before, errs[0] = p.View(p.start)
	p.after, errs[1] = p.View(sim)
	p.final, errs[2] = onDisk(sim)
	for _, item := range p.items {
		p.names = append(p.names, p.changedBy(item))
	}
	return p, errors.Join(errs[:]...)
}

// changedBy returns the files that an item changes in the view.
func (p *proof) changedBy(item effects.Item) (names []string) {
	if len(item.Items) > 0 {
		for _, step := range item.Items {
			names = append(names, p.changedBy(step)...)
		}
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return agree(p.before, p.after, name) })
	}
	if members := differing(p.before, p.after, item.Path); len(members) > 0 {
		return members
	}
	return slices.DeleteFunc([]string{item.Path, item.Destination}, func(name string) bool { return name == "" })
}

func onDisk(fsys vfs.FS) (vfstest.Tree, error) { return vfstest.ReadTree(fsys, ".") }

// differing returns the names below a folder on which two trees disagree.
func differing(a, b vfstest.Tree, folder string) []string {
	both := vfstest.Tree{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return !strings.HasPrefix(name, folder+"/") || agree(a, b, name) })
}

// A host is what a program has been told, and so may rely on.
type host struct {
	plan       *effects.Plan
	outcomes   []effects.Outcome
	discarding bool
	discarded  bool
}

// previewAndApply previews and applies the plan, with before watching each operation.
func (p *proof) previewAndApply(sim *vfstest.Sim, h *host, before func(vfstest.Op) error) (err error) {
	if err = p.preview(sim, h, before); err == nil {
		sim.Before = before
		h.outcomes, err = p.Open(sim).Apply(p.ctx, h.plan)
		sim.Before = nil
	}
	return err
}

func (p *proof) preview(sim *vfstest.Sim, h *host, before func(vfstest.Op) error) (err error) {
	items := p.Effects(sim)
	sim.Before = before
	h.plan, err = p.Open(sim).Preview(p.ctx, items...)
	sim.Before = nil
	return err
}

func (p *proof) discard(sim *vfstest.Sim, h *host, before func(vfstest.Op) error) error {
	sim.Before, h.discarding = before, true
	err := p.Open(sim).Discard(p.ctx, h.plan)
	sim.Before, h.discarded = nil, err == nil
	return err
}

var (
	planID = regexp.MustCompile(`\d{8}-\d{6}-\w+`)
	hashed = regexp.MustCompile(`[0-9a-f]{32}`)
)

// Trace lists the locks, fsyncs and changes of names that Preview and Apply make, for a
// golden file. The fsyncs are numbered.
func (s Scenario) Trace(ctx context.Context) (trace string, syncs int, err error) {
	p, err := s.learn(ctx)
	if err != nil {
		return "", 0, err
	}
	var b strings.Builder
	for _, op := range p.ops {
		switch {
		case op.Verb == "lock":
			b.WriteString("\n    lock\n")
		case op.IsSync():
			syncs++
			fmt.Fprintf(&b, "%2d  %s\n", syncs, op)
		case op.Writes && op.Verb != "write":
			fmt.Fprintf(&b, "    %s\n", op)
		}
	}
	return hashed.ReplaceAllString(planID.ReplaceAllString(b.String(), "PLAN"), "NAME"), syncs, nil
}
