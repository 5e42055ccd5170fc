package outbox

import (
	"context"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Log implements [effects.Resolver]. It covers the latest thousand plans. An expired plan stays
// until a Preview removes it. Items that are running or were interrupted come last.
// It does not contact the Target.
func (o *Outbox[S]) Log(context.Context) ([]effects.Outcome, error) {
	intents, err := o.listIntents()
	if err != nil {
		return nil, err
	}
	s, err := o.location.open()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer s.Close()

	// An intent overrides the stored outcome of its item, which may be that of an earlier attempt.
	hasIntent := func(outcome effects.Outcome) bool {
		return slices.ContainsFunc(intents, func(e *entry[S]) bool { return e.Plan == outcome.Plan && e.Item.ID == outcome.Item })
	}
	outcomes, err := plans.RecentOutcomes(s, []string{plansDir}, func(id string) ([]effects.Outcome, error) {
		stored, err := s.readOutcomes(id, o.opts.TargetID)
		return slices.DeleteFunc(stored, hasIntent), err
	})
	if err != nil {
		return nil, err
	}
	plans.SortByTime(outcomes)
	for _, e := range intents {
		outcomes = append(outcomes, e.newOutcome(effects.Unknown, "it is running, or was cut short"))
	}
	return outcomes, nil
}

// readOutcomes returns the stored outcomes of a plan, or none if the plan is another Target's.
func (s store) readOutcomes(id, targetID string) (outcomes []effects.Outcome, _ error) {
	names, err := s.list(planDir(id))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !isOutcomeFile(name) {
			continue
		}
		stored, err := readJSON[storedOutcome](s, planDir(id)+"/"+name)
		if err != nil {
			return nil, err
		}
		if stored != nil && stored.TargetID == targetID {
			outcomes = append(outcomes, stored.Outcome)
		}
	}
	return outcomes, nil
}
