package outbox

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/transient"
)

// Preview implements [effects.Applier]. It calls [Target.Prepare] for each effect in order,
// and refuses a plan in which two items have the same destination. It may also spend a moment
// on removing plans that have expired.
func (o *Outbox[S]) Preview(ctx context.Context, items ...effects.Effect) (_ *effects.Plan, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	items, release, err := plans.Take(items)
	defer release()
	request, auditErr := plans.AuditFrom(ctx)
	if err = cmp.Or(err, auditErr, o.opts.Log.Validate(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	s, err := o.location.openOrCreate()
	if err != nil {
		return nil, err
	}
	defer s.Close()

	now := o.now()
	plan := &effects.Plan{ID: plans.NewID(now), Connection: o.opts.Connection, Expires: plans.ExpiryTime(now), Request: request, Items: []effects.Item{}}
	if err := o.sweeper.sweep(ctx, s); err != nil {
		return nil, err
	}
	draft, err := s.plans().Create(plan.ID)
	if err != nil {
		return nil, err
	}
	defer draft.End()
	saved := false
	defer func() {
		if !saved {
			_ = s.removeFiles(plan.ID, removeEverything) // Whatever this leaves is removed when it expires.
		}
	}()

	r, err := o.prepareItems(ctx, s, plan, items)
	if err != nil {
		return nil, err
	}
	scope := transient.ScopeFrom(ctx)
	r.Transient = scope != nil
	if err := o.log.storePolicy(s, plan.ID); err != nil {
		return nil, err
	}
	if err := r.save(ctx, s, plan.ID); err != nil {
		return nil, err
	}
	saved = true
	if scope != nil {
		id, kept := plan.ID, draft.PassOn()
		scope.Hold(id, func() { o.releaseTransient(kept, id) })
	}
	o.logger.Previewed(ctx, plan)
	return plan, nil
}

// prepareItems adds an item to plan for each effect, and returns the plan's record.
func (o *Outbox[S]) prepareItems(ctx context.Context, s store, plan *effects.Plan, items []effects.Effect) (_ *record[S], err error) {
	r := &record[S]{header: header{TargetID: o.opts.TargetID, Expires: plan.Expires, Connection: plan.Connection, Request: plan.Request, HasText: true}}
	ids := plans.ItemIDs{}
	itemByDestination := map[string]string{}
	for i, effect := range items {
		e := &entry[S]{TargetID: r.TargetID, Plan: plan.ID, Number: i + 1}
		if err := o.prepareItem(ctx, s, e, effect); err != nil {
			return nil, err
		}
		if e.Item.ID, err = ids.Add(e.Item.ID); err != nil {
			return nil, err
		}
		for _, destination := range e.destinations() {
			if other, taken := itemByDestination[destination]; taken {
				return nil, connector.Errorf(connector.ErrInvalid, "items %q and %q both change %q", other, e.Item.ID, destination)
			}
			itemByDestination[destination] = e.Item.ID
		}
		plan.Items = append(plan.Items, e.Item)
		r.Entries = append(r.Entries, e)
	}

	encoding, err := plans.Encode(plan)
	if err != nil {
		return nil, err
	}
	for i, e := range r.Entries {
		e.Digest = encoding.Items[i].Digest
	}
	r.HeaderDigest = encoding.Header.Digest
	return r, nil
}

// prepareItem calls the Target's Prepare, fsyncs what it staged, and fills in e.
func (o *Outbox[S]) prepareItem(ctx context.Context, s store, e *entry[S], effect effects.Effect) (err error) {
	transaction, isTransaction := effect.(effects.Transaction)
	if isTransaction {
		if err := effects.Validate(transaction); err != nil {
			return err
		}
	}
	stage := newStageWriter(s, stagedFile(e.Plan, e.Number))
	defer stage.close()
	if e.Item, e.State, err = o.target.Prepare(ctx, effect, stage); err != nil {
		return err
	}
	fillInItem(&e.Item, effect)
	if isTransaction {
		if err := fillInSteps(&e.Item, transaction); err != nil {
			return err
		}
	}
	e.StagedSize, e.StagedSum, err = stage.finish()
	return err
}

// fillInItem sets the fields that Prepare may leave empty.
func fillInItem(item *effects.Item, effect effects.Effect) {
	item.Kind = cmp.Or(item.Kind, effect.Kind())
	item.Preview = cmp.Or(item.Preview, effects.Targeted)
	item.Path = cmp.Or(item.Path, item.Table)
}

// fillInSteps does the same for the steps of a transaction, and gives each an ID.
func fillInSteps(item *effects.Item, transaction effects.Transaction) (err error) {
	if len(item.Items) != len(transaction.Items) {
		return connector.Errorf(connector.ErrInvalid, "the connector described %d of the transaction's %d effects", len(item.Items), len(transaction.Items))
	}
	item.ID = transaction.ID
	ids := plans.ItemIDs{}
	for i := range item.Items {
		step := &item.Items[i]
		fillInItem(step, transaction.Items[i])
		if step.ID, err = ids.Add(step.ID); err != nil {
			return err
		}
	}
	return nil
}

// save writes the record. If it returns nil, the plan and its staged files are durable.
func (r *record[S]) save(ctx context.Context, s store, id string) error {
	// Only an exclusive lock creates the lock file, and Apply's shared lock needs it to exist.
	lock, err := s.lockPlan(ctx, id, exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	// This fsyncs the plan's directory, and so the names of the staged files too.
	if err := r.write(s, id); err != nil {
		return err
	}
	if err := s.SyncDir(plansDir); err != nil {
		return err
	}
	return s.SyncDir(topDir) // for the name of the lock file
}
