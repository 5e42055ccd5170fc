package plans

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// MaxLogged is how many finished plans a log shows.
const MaxLogged = 1000

// RecentOutcomes lists the plans in dirs, and returns the outcomes of the [MaxLogged] most recently
// modified plans. It calls outcomesOf to read the outcomes of one plan. A plan that has no outcomes
// does not count towards the limit.
func RecentOutcomes(fsys vfs.FS, dirs []string, outcomesOf func(id string) ([]effects.Outcome, error)) ([]effects.Outcome, error) {
	entries, err := listNewestFirst(fsys, dirs)
	if err != nil {
		return nil, err
	}
	var byPlan [][]effects.Outcome
	seenPlans := map[string]bool{}
	for _, entry := range entries {
		if len(seenPlans) == MaxLogged {
			break
		}
		if seenPlans[entry.Name] { // A plan may be in more than one of the directories.
			continue
		}
		outcomes, err := outcomesOf(entry.Name)
		if err != nil {
			return nil, err
		}
		if len(outcomes) > 0 {
			byPlan = append(byPlan, outcomes)
			seenPlans[entry.Name] = true
		}
	}
	return slices.Concat(byPlan...), nil
}

// SortByTime puts outcomes in the order of a log: oldest first, and then by plan.
func SortByTime(outcomes []effects.Outcome) {
	slices.SortStableFunc(outcomes, func(a, b effects.Outcome) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Plan, b.Plan))
	})
}

// listNewestFirst lists the plans in dirs by modification time. It sorts pointers, because
// an entry is large and there may be 100,000.
func listNewestFirst(fsys vfs.FS, dirs []string) ([]*vfs.Entry, error) {
	var all []*vfs.Entry
	for _, dir := range dirs {
		entries, err := listUnsorted(fsys, dir)
		if err != nil {
			return nil, err
		}
		for i := range entries {
			all = append(all, &entries[i])
		}
	}
	slices.SortFunc(all, func(a, b *vfs.Entry) int {
		if a.Modified != b.Modified {
			return cmp.Compare(b.Modified, a.Modified)
		}
		return byID(*b, *a)
	})
	return all, nil
}
