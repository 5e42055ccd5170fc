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
	finished, err := j.log.outcomes()
	if err != nil {
		return nil, err
	}
	outcomes = append(outcomes, slices.DeleteFunc(finished, func(o effects.Outcome) bool { return isOpen[o.Plan] })...)
	plans.SortByTime(outcomes)
	return outcomes, nil
}

// A logStore keeps the log, which is the records of finished plans, for as long as the log's policy says.
type logStore struct {
	disk   disk
	store  planStore
	policy effects.LogPolicy
}

func (s *logStore) log() plans.Log {
	read := func(id string) ([]effects.Outcome, error) {
		r, err := s.store.readFirstRecord(id, nil, recordFile(id), logRecordFile(id))
		if r == nil {
			return nil, err
		}
		return r.attemptedOutcomes(), nil
	}
	return plans.Log{FS: s.disk.FS, Dir: logDir, Configured: s.policy, Read: read}
}

// outcomes returns the outcomes that the policy keeps, both of the plans in plansDir and of the discarded ones.
func (s *logStore) outcomes() ([]effects.Outcome, error) {
	return s.log().Outcomes(plansDir, s.store.now())
}

// read returns the record of a discarded plan. It returns nil and no error if the log does not have it.
func (s *logStore) read(id string) (*record, error) {
	return s.store.readRecord(logRecordFile(id), id, nil)
}

// forEach calls visit for each record in the log that can be read.
func (s *logStore) forEach(visit func(*record)) error {
	entries, err := plans.List(s.disk, logDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		r, err := s.read(entry.Name)
		if err != nil && !isUnreadable(err) {
			return err
		}
		if r != nil {
			visit(r)
		}
	}
	return nil
}

// trim removes from logDir the records that the log's policy does not keep.
func (s *logStore) trim() error { return s.log().Trim(s.store.now()) }

// storePolicy stores [Options.Log] in the root, where it also binds the journals that have none.
func (s *logStore) storePolicy() error {
	return s.log().StorePolicy(func(name string, policy effects.LogPolicy) error {
		data, err := json.Marshal(policy)
		if err != nil {
			return err
		}
		// No lock guards the policy, so each writer needs a temporary file of its own.
		own := name + "." + rand.Text()
		if err := s.disk.writeFile(own, data); err != nil {
			return err
		}
		if err := s.disk.Rename(own, name, vfs.Replace); err != nil {
			return err
		}
		return s.disk.SyncDir(logDir)
	})
}
