package plans

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A Directory has a subdirectory for each plan, and finds the plans that should be removed:
// those that have expired, and those whose process died during Preview or left them transient.
//
// While a plan is being previewed, it has an empty file in PreviewsDir and its process holds
// a lock in ClaimsFile. A file whose lock is free therefore belongs to a dead process, and a
// sweep can find it without looking at any other plan. These files are never fsynced. If a
// power cut loses one, its plan is removed when it expires.
//
// A transient plan (see [effects.WithTransient]) keeps its file and its lock until its scope ends.
type Directory struct {
	FS          vfs.FS
	PlansDir    string
	PreviewsDir string
	ClaimsFile  string
}

// A Draft marks a plan as being in the hands of a living process.
type Draft struct {
	dir   Directory
	id    string
	claim io.Closer // nil once the draft has ended, or has been passed on
}

// Create makes the subdirectory of a new plan, and marks the plan as being previewed until
// its draft ends. Only the owner can enter the subdirectory, because it may come to
// hold data that other users cannot read at its source.
func (d Directory) Create(id string) (*Draft, error) {
	claim, err := d.claimPreview(id)
	if err != nil {
		return nil, err
	}
	if err := d.createPreviewFile(id); err != nil {
		claim.Close()
		return nil, err
	}
	draft := &Draft{dir: d, id: id, claim: claim}
	if err := d.FS.MkdirPrivate(d.PlansDir + "/" + id); err != nil {
		draft.End()
		return nil, err
	}
	return draft, nil
}

// Reopen marks a plan that is about to lose its record, so that [Directory.SweepAbandoned] finds its files if the
// process dies. If someone holds its draft already, or it cannot be marked, the result is a draft that has ended.
func (d Directory) Reopen(id string) *Draft {
	claim, err := d.claimPreview(id)
	if err != nil {
		return new(Draft)
	}
	_ = d.createPreviewFile(id)
	return &Draft{dir: d, id: id, claim: claim}
}

// End removes the mark. It does nothing if the draft has ended already, or has been passed on.
func (d *Draft) End() {
	if d.claim != nil {
		d.dir.RemoveDraft(d.id)
	}
	d.Abandon()
}

// Abandon ends the draft as the death of its process would, which leaves the plan to [Directory.SweepAbandoned].
func (d *Draft) Abandon() {
	if d.claim != nil {
		d.claim.Close()
		d.claim = nil
	}
}

// PassOn returns a draft that takes the place of d, and can outlive the Preview that ends d.
func (d *Draft) PassOn() *Draft {
	next := *d
	d.claim = nil
	return &next
}

// RemoveDraft removes the file of a plan's draft. If that fails, SweepAbandoned removes it.
func (d Directory) RemoveDraft(id string) { _ = d.FS.Remove(d.previewFile(id)) }

// MoveDraft gives the file of a plan's draft another name. If that fails, SweepAbandoned finds the file.
func (d Directory) MoveDraft(id, name string) {
	if err := d.FS.Rename(d.previewFile(id), name, vfs.Replace); errors.Is(err, fs.ErrNotExist) {
		_ = d.FS.Mkdir(path.Dir(name))
		_ = d.FS.Rename(d.previewFile(id), name, vfs.Replace)
	}
}

func (d Directory) previewFile(id string) string { return d.PreviewsDir + "/" + id }

// claimPreview takes the lock that shows a Preview to be alive. The NUL keeps the lock's name
// apart from the names that users claim in the same file.
func (d Directory) claimPreview(id string) (io.Closer, error) {
	return Claim(d.FS, d.ClaimsFile, "\x00draft "+id)
}

func (d Directory) createPreviewFile(id string) error {
	file, err := d.FS.Create(d.previewFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		if err := d.FS.Mkdir(d.PreviewsDir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		file, err = d.FS.Create(d.previewFile(id))
	}
	if err != nil {
		return err
	}
	file.Close() // The file is empty, so an error here loses nothing.
	return nil
}

// SweepAbandoned calls remove for each plan whose draft nobody holds, so that a job which is killed
// again and again does not fill the disk. remove must keep a plan whose record was stored before
// the process died, unless it is transient. If remove fails, the next sweep calls it again.
func (d Directory) SweepAbandoned(remove func(id string) error) {
	previews, _ := List(d.FS, d.PreviewsDir)
	for _, preview := range previews {
		id := preview.Name
		claim, err := d.claimPreview(id)
		if err != nil {
			continue // Its process is still alive.
		}
		if remove(id) == nil {
			d.RemoveDraft(id)
		}
		claim.Close()
	}
}

// SweepOrphans calls remove for each subdirectory that has no record, and whose draft nobody holds. Unlike
// [Directory.SweepAbandoned] it looks at every plan, and so also finds what a power cut or an earlier release has
// left. It skips the plans of other users.
func (d Directory) SweepOrphans(hasRecord func(id string) (bool, error), remove func(id string) error) error {
	removeIfOrphan := func(id string) error {
		if found, err := hasRecord(id); found || err != nil {
			return err
		}
		claim, err := d.claimPreview(id)
		if errors.Is(err, connector.ErrConflict) {
			return nil // Its process is still alive.
		} else if err != nil {
			return err
		}
		defer claim.Close()
		if found, err := hasRecord(id); found || err != nil { // Its Preview may have finished meanwhile.
			return err
		}
		return remove(id)
	}
	entries, firstErr := listUnsorted(d.FS, d.PlansDir)
	for _, entry := range entries {
		if err := removeIfOrphan(entry.Name); !errors.Is(err, fs.ErrPermission) {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return firstErr
}

// SweepExpired calls discard for each expired plan, oldest first, until ctx is done or the
// time budget is spent.
func (d Directory) SweepExpired(ctx context.Context, now time.Time, budget time.Duration, discard func(ctx context.Context, id string)) {
	if budget == 0 {
		return
	}
	entries, _ := listUnsorted(d.FS, d.PlansDir)
	oldestValid := oldestValidID(now)
	expired := slices.DeleteFunc(entries, func(e vfs.Entry) bool { return e.Name >= oldestValid })
	slices.SortFunc(expired, byID)

	// The budget starts only now. Otherwise a slow listing would use it up every time.
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	for _, entry := range expired {
		if ctx.Err() != nil {
			return
		}
		discard(ctx, entry.Name)
	}
}

// oldestValidID returns a string that sorts after the ID of every expired plan, and before the others.
// An ID starts with the time of its Preview, so IDs compare like times.
func oldestValidID(now time.Time) string { return now.UTC().Add(-Lifetime).Format(idTimeLayout) }

// Pending implements [effects.PlanStore.Plans]. It calls load for each plan that has not expired. load
// returns nil, or an error that matches connector.ErrNotFound, for a plan that is transient or has no item left to apply.
func (d Directory) Pending(ctx context.Context, now time.Time, load func(id string) (*effects.Plan, error)) (pending []*effects.Plan, _ error) {
	entries, err := List(d.FS, d.PlansDir)
	if err != nil {
		return nil, err
	}
	// An ID has only whole seconds. Within a second, the directory that was made first has the older plan.
	slices.SortStableFunc(entries, func(a, b vfs.Entry) int {
		return cmp.Or(cmp.Compare(a.Name[:len(idTimeLayout)], b.Name[:len(idTimeLayout)]), cmp.Compare(a.Born, b.Born), cmp.Compare(a.Modified, b.Modified))
	})
	oldestValid := oldestValidID(now)
	for _, entry := range entries {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if entry.Name < oldestValid {
			continue
		}
		plan, err := load(entry.Name)
		switch {
		case errors.Is(err, connector.ErrNotFound), errors.Is(err, connector.ErrUnsupported), errors.Is(err, fs.ErrPermission):
			// It is being previewed, has no text, or is another user's.
		case err != nil:
			return nil, err
		case plan != nil:
			pending = append(pending, plan)
		}
	}
	return pending, nil
}

// SweepPeriod returns how often a directory of plans is worth sweeping. A sweep lists every
// plan, so the period is one second, plus a second for each 32 KiB of the directory's size,
// which is about a thousand plans.
func SweepPeriod(plansDir vfs.Info) time.Duration {
	const bytesPerThousandPlans = 32 << 10
	thousandsOfPlans := plansDir.Size / bytesPerThousandPlans
	return time.Duration(1+thousandsOfPlans) * time.Second
}

// SweepBudget returns how long a Preview may spend in [Directory.SweepExpired]. Only the
// first Preview in each [SweepPeriod] gets any time. The directory's modification time tells
// whether the period has had an earlier Preview, so plansDir must be read before the new plan is created.
func SweepBudget(plansDir vfs.Info, now time.Time) time.Duration {
	period := SweepPeriod(plansDir)
	lastChange := time.Unix(0, plansDir.Modified)
	if lastChange.Truncate(period).Equal(now.Truncate(period)) {
		return 0
	}
	// A large directory is swept less often, so each sweep also gets 1% of the period.
	const minBudget = 100 * time.Millisecond
	return minBudget + period/100
}
