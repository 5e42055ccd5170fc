package journal

import (
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// Log returns the latest outcome of each item that was attempted, oldest first. It covers
// every unfinished plan and the others that [Options.Log] keeps. It neither locks nor writes, so
// an item that is running or was interrupted shows as unknown.
func (j *Journal) Log() ([]effects.Outcome, error) {
	if err := j.store.checkVersion(); err != nil {
		return nil, err
	}
	open, err := j.store.readOpenRecords()
	if err != nil {
		return nil, err
	}
	var outcomes []effects.Outcome
	isOpen := map[string]bool{}
	for _, r := range open {
		outcomes = append(outcomes, r.attemptedOutcomes()...)
		isOpen[r.ID] = true
	}
	finished, err := j.store.log().Outcomes(plansDir, j.store.now())
	if err != nil {
		return nil, err
	}
	outcomes = append(outcomes, slices.DeleteFunc(finished, func(o effects.Outcome) bool { return isOpen[o.Plan] })...)
	plans.SortByTime(outcomes)
	return outcomes, nil
}

func (s planStore) log() plans.Log {
	read := func(id string) ([]effects.Outcome, error) {
		r, err := s.readFirstRecord(id, nil, recordFile(id), logRecordFile(id))
		if r == nil {
			return nil, err
		}
		return r.attemptedOutcomes(), nil
	}
	return plans.Log{FS: s.disk.FS, Dir: logDir, Configured: s.logPolicy, Read: read}
}

// trimLog removes from logDir the records that the log's policy does not keep.
func (s planStore) trimLog() error { return s.log().Trim(s.now()) }

// storeLogPolicy stores [Options.Log] in the root, where it also binds the journals that have none.
func (j *Journal) storeLogPolicy() error {
	return j.store.log().StorePolicy(func(name string, policy effects.LogPolicy) error {
		data, err := json.Marshal(policy)
		if err != nil {
			return err
		}
		// No lock guards the policy, so each writer needs a temporary file of its own.
		own := name + "." + rand.Text()
		if err := j.disk.writeFile(own, data); err != nil {
			return err
		}
		if err := j.disk.Rename(own, name, vfs.Replace); err != nil {
			return err
		}
		return j.disk.SyncDir(logDir)
	})
}
