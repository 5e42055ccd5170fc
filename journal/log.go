package journal

import (
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// logDir keeps the newest [plans.MaxLogged] records, or as many as fit in maxLogBytes.
const maxLogBytes = 64 << 20

// Log returns the latest outcome of each item that was attempted, oldest first. It covers
// every unfinished plan and up to a thousand of the latest others. It neither locks nor writes, so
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
	finished, err := plans.RecentOutcomes(j.disk, []string{plansDir, logDir}, func(id string) ([]effects.Outcome, error) {
		r, err := j.store.readFirstRecord(id, nil, recordFile(id), logRecordFile(id))
		if r == nil || isOpen[id] {
			return nil, err
		}
		return r.attemptedOutcomes(), nil
	})
	if err != nil {
		return nil, err
	}
	outcomes = append(outcomes, finished...)
	plans.SortByTime(outcomes)
	return outcomes, nil
}

// trimLog removes the oldest records from logDir until it is within its limits.
func (s planStore) trimLog() error {
	entries, err := plans.List(s.disk, logDir)
	if err != nil {
		return err
	}
	var count, bytes int64
	for _, e := range slices.Backward(entries) {
		count++
		bytes += e.Size
		if count > plans.MaxLogged || bytes > maxLogBytes {
			if err := s.disk.removeIfExists(logRecordFile(e.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}
