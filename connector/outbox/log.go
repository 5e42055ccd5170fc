package outbox

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Log returns the last outcome of each item that was attempted, oldest first, for the
// latest thousand plans that have not expired. An item that is running or was cut
// short is always there, as unknown.
func (o *Outbox[S]) Log(context.Context) (outcomes []effects.Outcome, err error) {
	open, err := o.intents()
	if err != nil {
		return nil, err
	}
	f, err := o.opts.openFolder()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer f.Close()
	ids, err := plans.Recent(f, plansDir)
	if err != nil {
		return nil, err
	}
	logged := map[string]bool{}
	for _, id := range ids {
		if len(logged) == plans.Logged {
			break
		}
		names, err := f.names(planDir(id))
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !isOutcome(name) }) {
			v, err := read[verdict](f, planDir(id)+"/"+name)
			if err != nil {
				return nil, err
			}
			if v != nil && v.Place == o.opts.Place && !slices.ContainsFunc(open, func(e *entry[S]) bool { return e.Plan == id && e.Item.ID == v.Item }) {
				outcomes, logged[id] = append(outcomes, v.Outcome), true
			}
		}
	}
	slices.SortStableFunc(outcomes, func(a, b effects.Outcome) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Plan, b.Plan)) })
	for _, e := range open {
		outcomes = append(outcomes, e.outcome(effects.Unknown, "it is running, or was cut short"))
	}
	return outcomes, nil
}

func isOutcome(name string) bool { return path.Ext(name) == ".outcome" }
