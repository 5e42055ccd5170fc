package journal

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
)

// unfinishedGroups are the groups and transactions whose manifests a Preview finds before it adds its
// first item, for as long as it has not recovered them.
type unfinishedGroups struct {
	journal   *Journal
	manifests []manifest
	isListed  bool
}

func (u *unfinishedGroups) list() (err error) {
	if !u.isListed {
		u.manifests, err = readManifests(u.journal.disk)
		u.isListed = true
	}
	return err
}

// recoverOverlapping finishes the interrupted groups and transactions that overlap the given paths. The
// item is then previewed on the same files that readers see.
func (u *unfinishedGroups) recoverOverlapping(ctx context.Context, paths ...string) error {
	if err := u.list(); err != nil {
		return err
	}
	for i, m := range slices.Backward(u.manifests) {
		if !slices.ContainsFunc(paths, m.overlaps) {
			continue
		}
		if _, err := u.journal.Reconcile(ctx, m.planID); ignore(err, connector.ErrNotFound) != nil {
			return err
		}
		u.manifests = slices.Delete(u.manifests, i, i+1)
	}
	return nil
}

// recoverTransactions is [PlanBuilder.RecoverTransactions].
func (u *unfinishedGroups) recoverTransactions(ctx context.Context) error {
	if err := u.list(); err != nil {
		return err
	}
	if !slices.ContainsFunc(u.manifests, func(m manifest) bool { return m.group.isTransaction() }) {
		return nil
	}
	// A transaction that is still running has nothing pending once readers may look, and is not waited for.
	var interrupted []string
	err := u.journal.locks.whileNoGroupRenames(ctx, func() error {
		for _, m := range u.manifests {
			if pending, _, _ := pendingFiles(ctx, u.journal.disk, m.group); len(pending) > 0 && m.group.isTransaction() {
				interrupted = append(interrupted, m.planID)
			}
		}
		return nil
	})
	for _, id := range interrupted {
		_, _ = u.journal.Reconcile(ctx, id)
	}
	return cmp.Or(err, context.Cause(ctx))
}
