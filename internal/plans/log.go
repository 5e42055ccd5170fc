package plans

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// Unless the host has chosen a policy, a log keeps the newest MaxLogged plans, or as many as fit in maxLogBytes.
const (
	MaxLogged   = 1000
	maxLogBytes = 64 << 20
)

// A Log is a directory with one file for each plan that has ended, named by the plan's ID. It also has
// the policy that the host has chosen, so that a connection without one trims no more than the host would.
type Log struct {
	FS  vfs.FS
	Dir string

	// Configured is the policy of this connection, or zero.
	Configured effects.LogPolicy

	// Read returns the logged outcomes of a plan, or none if it has none. The plan need not be in Dir.
	Read func(id string) ([]effects.Outcome, error)
}

func (l Log) policyFile() string { return l.Dir + "/policy" }

// storedPolicy returns the zero policy if none is stored.
func (l Log) storedPolicy() (policy effects.LogPolicy, _ error) {
	r, err := l.FS.Open(l.policyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return policy, nil
	} else if err != nil {
		return policy, err
	}
	defer r.Close()
	const maxPolicyBytes = 4 << 10
	err = json.NewDecoder(io.NewSectionReader(r, 0, maxPolicyBytes)).Decode(&policy)
	if _, isReadError := errors.AsType[*fs.PathError](err); isReadError {
		return policy, err
	}
	if err != nil || policy.Validate() != nil {
		return effects.LogPolicy{Everything: true}, nil // It is damaged, and may have said so.
	}
	return policy, nil
}

// policy returns the policy in force, or zero for the default.
func (l Log) policy() (effects.LogPolicy, error) {
	if l.Configured != (effects.LogPolicy{}) {
		return l.Configured, l.Configured.Validate()
	}
	return l.storedPolicy()
}

// StorePolicy stores the configured policy, unless there is none or it is stored already. write must
// replace a file atomically and durably.
func (l Log) StorePolicy(write func(name string, policy effects.LogPolicy) error) error {
	if l.Configured == (effects.LogPolicy{}) {
		return nil
	}
	stored, err := l.storedPolicy()
	if err = cmp.Or(l.Configured.Validate(), err); err != nil || stored == l.Configured {
		return err
	}
	return write(l.policyFile(), l.Configured)
}

// maxPlans returns how many plans a policy keeps.
func maxPlans(policy effects.LogPolicy) int {
	if policy == (effects.LogPolicy{}) {
		return MaxLogged
	}
	return cmp.Or(policy.Plans, math.MaxInt)
}

// isTooOld reports whether every outcome of a plan is older than the policy keeps.
func isTooOld(outcomes []effects.Outcome, policy effects.LogPolicy, now time.Time) bool {
	isRecent := func(o effects.Outcome) bool { return now.Sub(o.Time) <= time.Duration(policy.Age) }
	return policy.Age != 0 && !slices.ContainsFunc(outcomes, isRecent)
}

// Outcomes returns the outcomes that the policy keeps, of the plans in Dir and in plansDir, where they are
// until they end. A plan that has no outcomes does not count towards the limit.
func (l Log) Outcomes(plansDir string, now time.Time) ([]effects.Outcome, error) {
	policy, err := l.policy()
	if err != nil {
		return nil, err
	}
	entries, err := listNewestFirst(l.FS, plansDir, l.Dir)
	if err != nil {
		return nil, err
	}
	var byPlan [][]effects.Outcome
	seenPlans := map[string]bool{}
	for _, entry := range entries {
		if len(seenPlans) == maxPlans(policy) {
			break
		}
		if seenPlans[entry.Name] { // A plan may be in both directories.
			continue
		}
		outcomes, err := l.Read(entry.Name)
		if errors.Is(err, fs.ErrPermission) { // The plan is another user's.
			continue
		} else if err != nil {
			return nil, err
		}
		if len(outcomes) > 0 && !isTooOld(outcomes, policy, now) {
			byPlan = append(byPlan, outcomes)
			seenPlans[entry.Name] = true
		}
	}
	return slices.Concat(byPlan...), nil
}

// Trim removes from Dir the plans that the policy does not keep. It may leave a large log to a later call.
func (l Log) Trim(now time.Time) error {
	policy, err := l.policy()
	if err != nil || policy.Everything {
		return err
	}
	// A policy may keep so many plans that listing them every time would be slow. A log of n thousand plans
	// is then trimmed by one call in n.
	if info, err := l.FS.Lstat(l.Dir); err == nil && maxPlans(policy) > MaxLogged && rand.N(SweepPeriod(info)) >= time.Second {
		return nil
	}
	entries, err := listNewestFirst(l.FS, l.Dir)
	if err != nil {
		return err
	}
	// An outcome is later than its Preview, so a plan that was previewed after this time is not too old.
	ageLimit := now.UTC().Add(-time.Duration(policy.Age)).Format(idTimeLayout)
	var bytes int64
	for newer, entry := range entries {
		bytes += entry.Size
		remove := newer >= maxPlans(policy) || policy == (effects.LogPolicy{}) && bytes > maxLogBytes
		if !remove && policy.Age != 0 && entry.Name[:len(idTimeLayout)] <= ageLimit {
			outcomes, err := l.Read(entry.Name)
			remove = err == nil && isTooOld(outcomes, policy, now) // The age of an unreadable plan is not known.
		}
		if !remove {
			continue
		}
		if err := l.FS.Remove(l.Dir + "/" + entry.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// SortByTime puts outcomes in the order of a log: oldest first, and then by plan.
func SortByTime(outcomes []effects.Outcome) {
	slices.SortStableFunc(outcomes, func(a, b effects.Outcome) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Plan, b.Plan))
	})
}

// A logEntry is the file or the directory of a plan.
type logEntry struct {
	*vfs.Entry        // It is large, and there may be 100,000 to sort.
	lastOutcome int64 // an estimate of the time of the plan's last outcome, in nanoseconds since 1970
}

// listNewestFirst lists the plans in dirs by the time of their last outcomes, without reading them.
func listNewestFirst(fsys vfs.FS, dirs ...string) ([]logEntry, error) {
	var all []logEntry
	for _, dir := range dirs {
		entries, err := listUnsorted(fsys, dir)
		if err != nil {
			return nil, err
		}
		for i, entry := range entries {
			// A change after the plan has expired is the work of a sweep, and must not make the plan look new.
			lastOutcome := entry.Modified
			if previewed, err := time.Parse(idTimeLayout, entry.Name[:len(idTimeLayout)]); err == nil && time.Unix(0, lastOutcome).Sub(previewed) > Lifetime {
				lastOutcome = previewed.UnixNano()
			}
			all = append(all, logEntry{&entries[i], lastOutcome})
		}
	}
	slices.SortFunc(all, func(a, b logEntry) int {
		if a.lastOutcome != b.lastOutcome {
			return cmp.Compare(b.lastOutcome, a.lastOutcome)
		}
		return cmp.Or(cmp.Compare(b.Modified, a.Modified), byID(*b.Entry, *a.Entry))
	})
	return all, nil
}
