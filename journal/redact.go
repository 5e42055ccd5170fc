package journal

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// redactRecords follows the commits that purge, once their retired files are gone.
// The path of a file in a partition folder spells a value, so it durably takes such
// paths out of the records of all commits to the same tables, the purges included.
//
// The locks of those tables keep every other writer from the records, except a
// purge of another table that the same plan has touched. Purges take turns for that.
func (j *Journal) redactRecords(ctx context.Context, current *record, purges []*item) error {
	purges = slices.DeleteFunc(slices.Clone(purges), func(it *item) bool { return !it.isCommit() })
	if len(purges) == 0 {
		return nil
	}
	lock, err := j.fs.Lock(ctx, lockFile, vfs.Span{Start: redactAt, Len: 1})
	if err != nil {
		return err
	}
	defer lock.Close()
	waiting, err := plans.List(j.fs, plansDir)
	if err != nil {
		return err
	}
	logged, err := plans.List(j.fs, logDir)
	if err != nil {
		return err
	}
	purged := indexItems(purges)
	for _, plan := range slices.Concat(waiting, logged) {
		if err := j.redactPlan(ctx, plan.Name, purged); err != nil {
			return err
		}
	}
	for _, it := range purges { // The record in memory may be saved again.
		it.redact()
	}
	current.raw = nil
	return nil
}

// redactPlan rewrites each file that has a record of the plan.
func (j *Journal) redactPlan(ctx context.Context, id string, purged itemIndex) error {
	var spent map[string]bool // by item ID, as the first record tells, which overrides the others
	for _, file := range []string{openFile(id), markerFile(id), logFile(id)} {
		r, err := j.readRecord(file, id, nil)
		if errors.Is(err, connector.ErrParse) || errors.Is(err, fs.ErrPermission) {
			return nil // It is damaged, or another user's.
		} else if err != nil {
			return err
		} else if r == nil {
			continue
		}
		if spent == nil {
			spent = map[string]bool{}
			for _, it := range r.Items {
				spent[it.ID] = it.isCommit() && len(purged.meeting(it)) > 0 && (file == logFile(id) || j.isSpent(ctx, it))
			}
		}
		redacted := false
		for _, it := range r.Items {
			if spent[it.ID] && it.namesPartitions() {
				it.redact()
				redacted = true
			}
		}
		if !redacted {
			continue
		}
		data, err := r.encode()
		if err != nil {
			return err
		}
		if err := j.write(file, data); err != nil {
			return err
		}
	}
	return nil
}

// namesPartitions tells whether a commit removes something in a partition folder.
func (it *item) namesPartitions() bool {
	return len(it.Table.Emptied) > 0 || slices.ContainsFunc(it.Table.Retire, func(old *item) bool {
		return strings.Contains(strings.TrimPrefix(string(old.From), string(it.Table.Folder)), "=")
	})
}

// redact makes a commit forget what it removes. The commit must be applied and
// tidied, or past applying.
func (it *item) redact() {
	it.Table.Retire, it.Table.Emptied, it.encoded = nil, nil, nil
	if it.State == failed { // Its reason may name one of those files.
		it.Reason = "not applied; a purge has erased the reason"
	}
}
