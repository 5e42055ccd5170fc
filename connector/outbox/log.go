package outbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// The outcomes of a plan are in its outcome files. They move to one file in the Target's log when the plan
// expires, or earlier if Discard has something to add to them. That file counts only once the record is gone.

// Log implements [effects.Resolver]. It covers this user's plans that [Options.Log] keeps. Items that are
// running or were interrupted come last. It does not contact the Target.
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
	outcomes, err := o.log.in(s).Outcomes(plansDir, o.now())
	if err != nil {
		return nil, err
	}
	outcomes = slices.DeleteFunc(outcomes, hasIntent)
	plans.SortByTime(outcomes)
	for _, e := range intents {
		running := e.newOutcome(effects.Unknown, "it is running, or was cut short")
		running.Time = e.Started
		if info, err := s.Lstat(e.intentFiles()[0]); running.Time.IsZero() && err == nil { // An earlier release wrote it.
			running.Time = time.Unix(0, info.Modified).UTC()
		}
		outcomes = append(outcomes, running)
	}
	return outcomes, nil
}

// An outcomeLog is one Target's log of outcomes.
type outcomeLog struct {
	location *location
	targetID string
	policy   effects.LogPolicy
}

// in returns the log as an open store has it.
func (l *outcomeLog) in(s store) plans.Log {
	read := func(id string) ([]effects.Outcome, error) {
		outcomes, err := s.readOutcomes(id, l.targetID)
		return slices.DeleteFunc(outcomes, func(o effects.Outcome) bool { return o.Status == effects.Waiting }), err
	}
	return plans.Log{FS: s, Dir: logDir(l.targetID), Configured: l.policy, Read: read}
}

// readOutcomes returns the stored outcomes of a plan, or none if the plan is another Target's.
func (s store) readOutcomes(id, targetID string) (outcomes []effects.Outcome, _ error) {
	stored, err := s.readOutcomeFiles(id)
	if err != nil {
		return nil, err
	}
	for _, outcome := range stored {
		if outcome.TargetID == targetID {
			outcomes = append(outcomes, outcome.Outcome)
		}
	}
	if _, err := s.Lstat(recordFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return outcomes, err
	}
	logged, err := readJSON[[]effects.Outcome](s, logFile(targetID, id))
	if logged == nil {
		return outcomes, err
	}
	return *logged, nil
}

// endedOutcomes returns the outcomes of a plan that was discarded, or fails with connector.ErrNotFound if the log has none.
func (l *outcomeLog) endedOutcomes(id string) ([]effects.Outcome, error) {
	s, err := l.location.open()
	if err != nil {
		return nil, cmp.Or(ignore(err, fs.ErrNotExist), plans.NotFound(id))
	}
	defer s.Close()
	if !plans.IsID(id) {
		return nil, plans.NotFound(id)
	}
	outcomes, err := s.readOutcomes(id, l.targetID)
	if len(outcomes) == 0 {
		return nil, cmp.Or(err, plans.NotFound(id))
	}
	plans.FailWaiting(outcomes, plans.ReasonDiscarded)
	return outcomes, err
}

// writeToLog durably writes the outcomes of a plan to a file in a Target's log. The directory of the plan holds the temporary file.
func writeToLog(s store, planID, name string, outcomes []effects.Outcome) error {
	if err := s.makeLogDir(path.Dir(name)); err != nil {
		return err
	}
	return writeJSON(s, planID, name, outcomes)
}

// makeLogDir durably creates the directory of a Target's log, unless it exists.
func (s store) makeLogDir(targetDir string) error {
	for _, dir := range []string{logsDir, targetDir} {
		if err := ignore(s.Mkdir(dir), fs.ErrExist); err != nil {
			return err
		}
		if err := s.SyncDir(path.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

// storePolicy stores [Options.Log], where it also binds the Target's outboxes that have none.
func (l *outcomeLog) storePolicy(s store, planID string) error {
	return l.in(s).StorePolicy(func(name string, policy effects.LogPolicy) error {
		if err := s.makeLogDir(path.Dir(name)); err != nil {
			return err
		}
		return writeJSONFor(allUsers, s, planID, name, policy)
	})
}
