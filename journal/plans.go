package journal

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/effects"
)

// Plans returns the plans that have an item left to apply, oldest first, as [effects.PlanStore]
// describes. It neither locks nor writes.
func (j *Journal) Plans(ctx context.Context) ([]*effects.Plan, error) {
	if err := j.store.checkVersion(); err != nil {
		return nil, err
	}
	return j.store.directory().Pending(ctx, j.store.now(), func(id string) (*effects.Plan, error) {
		if _, finished, err := j.disk.lookup(finishedTextFile(id)); finished || err != nil {
			return nil, err
		}
		r, err := j.store.loadUnexpired(id)
		if err != nil || r.Transient || !r.hasPendingItem() {
			return nil, err
		}
		return j.store.texts.planOf(r)
	})
}

// Plan returns a plan by its ID, as [effects.PlanStore] describes. It neither locks nor writes.
func (j *Journal) Plan(ctx context.Context, id string) (*effects.Plan, error) {
	if err := cmp.Or(context.Cause(ctx), j.store.checkVersion()); err != nil {
		return nil, err
	}
	r, err := j.store.loadUnexpired(id)
	if err != nil {
		return nil, err
	}
	return j.store.texts.planOf(r)
}
