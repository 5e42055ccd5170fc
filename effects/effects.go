package effects

import "context"

// An Effect is one change that a program asks for. A connector may define its own
// kinds, and must refuse the kinds that it does not support with connector.ErrUnsupported.
type Effect interface {
	// Kind names the effect in plans and outcomes, such as "store_rows".
	Kind() string
}

// An Applier is a connector that writes. It is safe for concurrent use.
type Applier interface {
	// Preview checks items and stages what Apply will need. It must not change what
	// readers see of any table or file. If it refuses one item, it returns no plan.
	Preview(ctx context.Context, items ...Effect) (*Plan, error)

	// Apply carries out each item of plan, provided that its table or file is still as
	// Preview saw it. It is idempotent: applying a plan again repeats only the items that
	// are known not to have happened.
	//
	// It returns one outcome for each item, in order. It returns none if it attempted
	// nothing, for example because the plan was edited, was discarded, has expired, or has an
	// interrupted attempt that could not be recovered.
	//
	// The error is nil only if every item is [Applied]. There is one case in which all are
	// Applied and the error is not nil: a purge that could not remove an old file.
	Apply(ctx context.Context, plan *Plan) ([]Outcome, error)

	// Discard removes all that Preview staged, after which the plan cannot be
	// applied. It undoes nothing. While an item is [Unknown] it fails with
	// connector.ErrConflict.
	//
	// With an [Audit] in ctx it is a rejection. If every item is already applied, that fails with
	// connector.ErrConflict and changes nothing, unless the audit is the one that approved or resolved an item.
	Discard(ctx context.Context, plan *Plan) error

	// Reconcile finds out what became of the items of the given plans. With no IDs, it does
	// so for every plan that has an interrupted or [Unknown] item. It must not change what
	// readers see of any table or file. An item that stays Unknown is not an error. One that
	// nobody has tried to apply is [Waiting].
	Reconcile(ctx context.Context, planIDs ...string) ([]Outcome, error)
}

// A Resolver is an [Applier] that keeps a log of outcomes, and lets a person decide the
// items that Reconcile cannot. The commands "berth log" and "berth resolve" use it.
type Resolver interface {
	Applier

	// Resolve records that a person has found an [Unknown] item to be [Applied] or [Failed],
	// after which other plans may change its table or file again. It must not change any
	// table or file itself.
	//
	// It fails with connector.ErrNotFound if there is no such plan or item, and with
	// connector.ErrInvalid if status is Unknown or the item's outcome is already known.
	Resolve(ctx context.Context, planID, itemID string, status Status) (Outcome, error)

	// Log returns the latest outcome of each item that recent plans have tried to apply,
	// oldest first. It must include every item that is still running or was interrupted,
	// as [Unknown], and it must not change anything.
	Log(ctx context.Context) ([]Outcome, error)
}

// A PlanStore is an [Applier] that keeps its plans by their IDs. A host can therefore preview a plan in
// one process and apply it in another, with no store of its own.
type PlanStore interface {
	Applier

	// Plans returns the plans that have an item left to apply, oldest first. That is an item that is
	// [Waiting] or [Unknown], or has failed for a reason that may pass. It leaves out the plans
	// that were previewed under [WithTransient]. It must not change anything.
	Plans(ctx context.Context) ([]*Plan, error)

	// Plan returns a plan in a form that Apply accepts. That is the plan as Preview returned it, but
	// without the values of rows once the item that shows them is applied, can never be applied, or
	// is on a table that was purged.
	//
	// It fails with connector.ErrNotFound if the plan was discarded, has expired or never existed, and
	// with connector.ErrUnsupported if an earlier release stored the plan without its text.
	Plan(ctx context.Context, id string) (*Plan, error)
}
