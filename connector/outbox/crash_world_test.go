package outbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

const plansFolder = "new/plans"

// The items of the host's plan are named after what their first commit meets.
const (
	smooth    = "smooth"
	refused   = "refused"    // it fails, and says so
	lost      = "lost"       // it fails, and is in doubt
	replyLost = "reply-lost" // it succeeds, and is in doubt
)

var itemPaths = []string{smooth, refused, lost, replyLost}

// A world is a simulated disk, a Target and a host program. A crash changes only the
// disk: the Target is another machine, and the host has saved what it was told.
type world struct {
	disk *vfstest.Sim
	now  time.Time

	// The Target is not idempotent: each commit appends to its destination.
	contents  map[string]string
	committed map[string]bool   // by the job's idempotency key
	attempted map[string]bool   // by destination
	approvers map[string]string // by destination, the actor of the Apply that committed there
	forgetful bool              // Inspect cannot tell
	applies   int               // how often the host has called Apply, each time as another actor

	plan       *effects.Plan // nil until Preview has returned
	allApplied bool          // Apply has returned nil, so Discard may have begun
	discarded  bool

	restarted   bool
	undisturbed bool // Apply has returned nil, with no crash or fault before it

	// faulty is set while the disk may fail, so that calls may fail too.
	faulty bool
	// milestone, if set, is called when the host or the Target has learned something.
	milestone func(name string)
}

func newWorld() *world {
	return &world{
		disk: vfstest.New(), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		contents: map[string]string{}, committed: map[string]bool{}, attempted: map[string]bool{}, approvers: map[string]string{},
	}
}

// restartOn returns a copy of the world with the disk that a crash has left.
func (w *world) restartOn(disk *vfstest.Sim) *world {
	return &world{
		disk: disk, now: w.now, plan: w.plan, allApplied: w.allApplied, discarded: w.discarded, restarted: true, undisturbed: w.undisturbed,
		contents: maps.Clone(w.contents), committed: maps.Clone(w.committed), attempted: maps.Clone(w.attempted),
		approvers: maps.Clone(w.approvers), applies: w.applies,
	}
}

func (w *world) reach(milestone string) {
	if w.milestone != nil {
		w.milestone(milestone)
	}
}

func (w *world) Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (item effects.Item, _ struct{}, err error) {
	if transaction, ok := effect.(effects.Transaction); ok {
		for _, effect := range transaction.Items {
			step, _, stepErr := w.Prepare(ctx, effect, stage)
			item.Items, err = append(item.Items, step), cmp.Or(err, stepErr)
		}
		return item, struct{}{}, err
	}
	e := effect.(effects.WriteFile)
	_, err = io.Copy(stage, e.Content)
	return effects.Item{Path: e.Path}, struct{}{}, err
}

func (w *world) Commit(ctx context.Context, job outbox.Job[struct{}]) error {
	content, err := io.ReadAll(job.Staged)
	if err != nil {
		return err
	}
	name := job.Item.Path
	for _, step := range job.Item.Items { // A transaction is named after its last step.
		name = step.Path
	}
	first := !w.attempted[name]
	w.attempted[name] = true
	if first && name == refused {
		return errCut
	} else if first && name == lost {
		return outbox.InDoubt(errCut)
	}
	w.contents[name] += string(content)
	w.approvers[name] = effects.AuditFrom(ctx).Actor
	w.committed[job.IdempotencyKey] = true
	w.reach("the commit of " + name)
	if first && name == replyLost {
		return outbox.InDoubt(errCut)
	}
	return nil
}

func (w *world) Inspect(_ context.Context, job outbox.Job[struct{}]) (effects.Status, string, error) {
	if w.forgetful {
		return effects.Unknown, "nothing shows what happened", nil
	}
	if w.committed[job.IdempotencyKey] {
		return effects.Applied, "", nil
	}
	return effects.Failed, "it never came", nil
}

func (w *world) outbox() *outbox.Outbox[struct{}] {
	box := outbox.New(w, outbox.Options{Dir: plansFolder, TargetID: "target", Now: func() time.Time { return w.now }})
	box.SetOpenFS(func(dir string) (vfs.FS, error) {
		if _, err := w.disk.Stat(dir); err != nil {
			return nil, err
		}
		return subFS{w.disk, dir}, nil
	})
	return box
}

// writes returns an effect for each of itemPaths. The last is a transaction, which also has the destination "partner".
func writes(content string) (items []effects.Effect) {
	for _, name := range itemPaths {
		items = append(items, effects.WriteFile{Path: name, Content: strings.NewReader(content)})
	}
	last := &items[len(items)-1]
	*last = effects.Transaction{Items: []effects.Effect{effects.WriteFile{Path: "partner", Content: strings.NewReader("")}, *last}}
	return items
}

func as(ctx context.Context, actor string) context.Context {
	return effects.WithAudit(ctx, effects.Audit{Actor: actor})
}

// runHost previews a plan, applies it until that succeeds, and discards it. It goes on
// from wherever an earlier run stopped. The error is a promise that the outbox broke.
func (w *world) runHost(ctx context.Context) (err error) {
	box := w.outbox()
	if w.plan == nil {
		if w.plan, err = box.Preview(as(ctx, "requester"), writes("once")...); err != nil {
			return w.unlessFaulty("Preview", err)
		}
		w.reach("Preview")
	} else if !w.allApplied {
		outcomes, err := box.Reconcile(as(ctx, "bystander"), w.plan.ID)
		if err := cmp.Or(w.unlessFaulty("Reconcile", err), w.checkOutcomes(outcomes, w.faulty)); err != nil {
			return err
		}
	}
	for attempt := 1; !w.allApplied; attempt++ {
		w.applies++
		outcomes, err := box.Apply(as(ctx, fmt.Sprint("approver ", w.applies)), w.plan)
		if err := w.checkOutcomes(outcomes, true); err != nil {
			return err
		}
		if err != nil && attempt == 2 {
			return w.unlessFaulty("the second Apply", err)
		}
		w.allApplied = err == nil
		w.undisturbed = w.allApplied && !w.restarted && !w.faulty
		w.reach("Apply")
	}
	if !w.discarded {
		if err := box.Discard(ctx, w.plan); err != nil {
			return w.unlessFaulty("Discard", err)
		}
		w.discarded = true
		w.reach("Discard")
		if staged := w.filesLike(w.plan.ID + "/*.staged"); staged != nil && !w.faulty {
			return fmt.Errorf("Discard leaves %q", staged)
		}
	}
	return nil
}

func (w *world) unlessFaulty(call string, err error) error {
	if err == nil || w.faulty {
		return nil
	}
	return fmt.Errorf("%s fails on a sound disk: %w", call, err)
}

// checkOutcomes compares outcomes with what the Target has done.
func (w *world) checkOutcomes(outcomes []effects.Outcome, mayBeUnknown bool) error {
	for _, o := range outcomes {
		if o.Status == effects.Unknown && mayBeUnknown {
			continue
		}
		for _, step := range o.Items {
			o.Path = step.Path
		}
		if o.Request.Actor != "requester" || o.Status == effects.Applied && o.Approval.Actor != w.approvers[o.Path] {
			return fmt.Errorf("%s was approved by %q, and its outcome has %+v and %+v", o.Path, w.approvers[o.Path], o.Request, o.Approval)
		}
		if done := w.contents[o.Path] != ""; o.Status == effects.Unknown || done != (o.Status == effects.Applied) {
			return fmt.Errorf("%s is reported as %s (%s), and the Target has %q", o.Path, o.Status, o.Reason, w.contents[o.Path])
		}
	}
	return nil
}

// recoverAndCheck lets the host finish on a sound disk, and checks the result.
func (w *world) recoverAndCheck(ctx context.Context) error {
	w.disk.Before, w.faulty, w.milestone = nil, false, nil
	box := w.outbox()
	if w.undisturbed { // No item may become unknown again.
		logged, err := box.Log(ctx)
		if err := cmp.Or(err, w.checkOutcomes(logged, false)); err != nil {
			return err
		}
	}
	if w.plan != nil && !w.allApplied { // The host may have kept only the plan's ID.
		var err error
		if w.plan, err = box.Plan(ctx, w.plan.ID); err != nil {
			return err
		}
	}
	if err := w.runHost(ctx); err != nil {
		return err
	}
	if _, err := box.Apply(ctx, w.plan); !errors.Is(err, connector.ErrNotFound) {
		return fmt.Errorf("applying the discarded plan gives %v", err) //nolint:errorlint // It may be nil.
	}
	for _, name := range itemPaths {
		if got := w.contents[name]; got != "once" {
			return fmt.Errorf("the Target has %q at %s", got, name)
		}
	}
	if unfinished, err := box.Reconcile(ctx); err != nil || unfinished != nil {
		return fmt.Errorf("with everything applied, Reconcile gives %v, %v", unfinished, err) //nolint:errorlint // It may be nil.
	}
	logged, err := box.Log(ctx)
	if err != nil || len(logged) != len(itemPaths) {
		return fmt.Errorf("the log is %v, %v", logged, err) //nolint:errorlint // It may be nil.
	}
	return cmp.Or(w.checkOutcomes(logged, false), w.checkNothingLeaks(ctx))
}

// checkNothingLeaks lets all plans expire, and wants a sweep to leave only the lock files and the log.
func (w *world) checkNothingLeaks(ctx context.Context) error {
	w.now = w.now.AddDate(0, 0, 8)
	box := w.outbox()
	var left []string
	isInLog := func(name string) bool { return strings.Contains(name, "/log/") }
	for range 20 { // A sweep may run out of time.
		plan, err := box.Preview(ctx)
		if err != nil {
			return err
		}
		if err := box.Discard(ctx, plan); err != nil {
			return err
		}
		if left = slices.DeleteFunc(w.filesLike("outbox-v1/*/*"), isInLog); len(left) == 0 {
			if logged, err := box.Log(ctx); err != nil || len(logged) != len(itemPaths) {
				return fmt.Errorf("after the plan has expired, the log is %v, %v", logged, err) //nolint:errorlint // It may be nil.
			}
			return nil
		}
	}
	return fmt.Errorf("%q are left after every plan has expired", left)
}

// filesLike lists the files and folders whose paths end in a match of pattern.
func (w *world) filesLike(pattern string) (found []string) {
	depth := strings.Count(pattern, "/") + 1
	for names := []string{plansFolder}; len(names) > 0; names = names[1:] {
		parts := strings.Split(names[0], "/")
		if matches, _ := path.Match(pattern, path.Join(parts[max(0, len(parts)-depth):]...)); matches {
			found = append(found, names[0])
		}
		entries, _ := w.disk.Direct().ReadDir(names[0]) // A file has none.
		for _, e := range entries {
			names = append(names, names[0]+"/"+e.Name)
		}
	}
	slices.Sort(found)
	return found
}

// A subFS is a folder of a simulated disk. It has only the methods that an outbox uses.
type subFS struct {
	vfs.FS
	dir string
}

func (s subFS) in(name string) string                    { return path.Join(s.dir, name) }
func (s subFS) Open(name string) (vfs.Reader, error)     { return s.FS.Open(s.in(name)) }
func (s subFS) Stat(name string) (vfs.Info, error)       { return s.FS.Stat(s.in(name)) }
func (s subFS) Lstat(name string) (vfs.Info, error)      { return s.FS.Lstat(s.in(name)) }
func (s subFS) ReadDir(name string) ([]vfs.Entry, error) { return s.FS.ReadDir(s.in(name)) }
func (s subFS) Create(name string) (vfs.Writer, error)   { return s.FS.Create(s.in(name)) }
func (s subFS) Mkdir(name string) error                  { return s.FS.Mkdir(s.in(name)) }
func (s subFS) MkdirPrivate(name string) error           { return s.FS.MkdirPrivate(s.in(name)) }
func (s subFS) Remove(name string) error                 { return s.FS.Remove(s.in(name)) }
func (s subFS) SyncDir(name string) error                { return s.FS.SyncDir(s.in(name)) }
func (s subFS) Close() error                             { return nil }

func (s subFS) Rename(from, to string, mode vfs.RenameMode) error {
	return s.FS.Rename(s.in(from), s.in(to), mode)
}

func (s subFS) Lock(ctx context.Context, name string, spans ...vfs.Span) (io.Closer, error) {
	return s.FS.Lock(ctx, s.in(name), spans...)
}
