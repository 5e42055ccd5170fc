package journal

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// The log keeps the newest plans that are gone, within this bound and [plans.Logged].
const logBytes = 64 << 20

// Log returns the last outcome of each item that was attempted, oldest first. It
// covers every unsettled plan and the latest thousand others. It neither locks
// nor writes, so an item that is running or was cut short shows as unknown.
func (j *Journal) Log() ([]effects.Outcome, error) {
	if err := j.checkFormat(); err != nil {
		return nil, err
	}
	records, err := j.openRecords()
	if err != nil {
		return nil, err
	}
	var byPlan [][]effects.Outcome
	seen := map[string]bool{}
	for _, r := range records {
		byPlan, seen[r.ID] = append(byPlan, r.outcomes(r.attempted())), true
	}
	ids, err := plans.Recent(j.fs, plansDir, logDir) // in the order in which a record moves
	for i := 0; i < len(ids) && err == nil && len(byPlan) < len(records)+plans.Logged; i++ {
		var r *record
		if r, err = j.settledRecord(ids[i]); r != nil && !seen[r.ID] && len(r.attempted()) > 0 {
			byPlan, seen[r.ID] = append(byPlan, r.outcomes(r.attempted())), true
		}
	}
	if err != nil {
		return nil, err
	}
	outcomes := slices.Concat(byPlan...)
	slices.SortStableFunc(outcomes, func(a, b effects.Outcome) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Plan, b.Plan)) })
	return outcomes, nil
}

// settledRecord returns the marker of a plan, or what the log has of it, or nil.
func (j *Journal) settledRecord(id string) (*record, error) {
	if r, err := j.readRecord(markerFile(id), id, nil); r != nil || err != nil {
		return r, err
	}
	return j.readRecord(logFile(id), id, nil)
}

func (j *Journal) trimLog() error {
	entries, err := plans.List(j.fs, logDir)
	var size int64
	for i, e := range slices.Backward(entries) {
		if size += e.Size; err == nil && (len(entries)-i > plans.Logged || size > logBytes) {
			err = ignore(j.fs.Remove(logFile(e.Name)), fs.ErrNotExist)
		}
	}
	return err
}
