package outbox

import (
	"cmp"
	"context"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Preview checks items and stages them, as [effects.Applier] describes.
func (o *Outbox[S]) Preview(ctx context.Context, items ...effects.Effect) (plan *effects.Plan, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	items, release, err := plans.Take(items)
	defer release()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	f, err := o.opts.makeFolder()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	now := o.now()
	draft := &effects.Plan{ID: plans.NewID(now), Connection: o.opts.Connection, Expires: now.Add(plans.Lifetime).Truncate(time.Second), Items: []effects.Item{}}
	if err := o.sweep(ctx, f); err != nil {
		return nil, err
	}
	end, err := f.drafts().Begin(draft.ID)
	if err != nil {
		return nil, err
	}
	defer end()
	if err := f.MkdirPrivate(planDir(draft.ID)); err != nil {
		return nil, err
	}
	defer func() {
		if plan == nil {
			_ = f.removePlan(draft.ID, false) // What is left of it expires.
		}
	}()
	if err := o.fill(ctx, f, draft, items); err != nil {
		return nil, err
	}
	return draft, nil
}

// fill prepares the items of a plan, and makes its record durable.
func (o *Outbox[S]) fill(ctx context.Context, f folder, plan *effects.Plan, items []effects.Effect) (err error) {
	r := record[S]{Place: o.opts.Place, Expires: plan.Expires}
	if r.Header, err = plans.HeaderDigest(*plan); err != nil {
		return err
	}
	ids, owners := map[string]bool{}, map[string]string{}
	for i, effect := range items {
		e := entry[S]{Place: r.Place, Plan: plan.ID, Number: i + 1}
		if err := o.prepare(ctx, f, &e, effect); err != nil {
			return err
		}
		id := e.Item.ID
		if ids[id] || !utf8.ValidString(id) {
			return connector.Errorf(connector.ErrInvalid, "the item ID %q is repeated, or is not UTF-8", id)
		}
		if other, taken := owners[e.destination()]; taken {
			return connector.Errorf(connector.ErrInvalid, "items %q and %q both change %q", other, id, e.destination())
		}
		ids[id], owners[e.destination()] = true, id
		plan.Items = append(plan.Items, e.Item)
		e.Item.Samples = nil
		r.Entries = append(r.Entries, e)
	}
	// A shared lock needs the file to be there, and only an exclusive one makes it.
	lock, err := f.lockPlan(ctx, plan.ID, false)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := write(f, plan.ID, recordFile(plan.ID), r); err != nil { // This syncs the names of the staged files too.
		return err
	}
	if err := f.SyncDir(plansDir); err != nil {
		return err
	}
	return f.SyncDir(home) // It holds the lock file.
}

func (o *Outbox[S]) prepare(ctx context.Context, f folder, e *entry[S], effect effects.Effect) (err error) {
	s := newStage(f, stagedFile(e.Plan, e.Number))
	defer s.close()
	if e.Item, e.State, err = o.target.Prepare(ctx, effect, s); err != nil {
		return err
	}
	if e.Size, e.Sum, err = s.finish(); err != nil {
		return err
	}
	e.Item.ID, e.Item.Kind = cmp.Or(e.Item.ID, strconv.Itoa(e.Number)), cmp.Or(e.Item.Kind, effect.Kind())
	e.Shown, err = plans.Digest(&e.Item)
	return err
}
