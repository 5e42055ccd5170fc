// Package effects describes changes to tables and files as plain values.
//
// A host hands each [Effect] to an [Applier], which checks it and answers with
// a [Plan]. Nothing changes until that plan is applied, and each of its items
// then has an [Outcome].
//
// Every effect here has these two fields. ID names the item within its plan, and
// by default is its position, from 1. IfVersion, if set, is the version of the
// table or file that the host read: any other is a conflict. Rows that a Run
// reads from the same table imply it.
//
// Preview reads each array.RecordReader to its end, and releases it on every path.
package effects

import "context"

// An Effect is one change that a host asks for. A connector may define its own
// kinds, and refuses those that it lacks with connector.ErrUnsupported.
type Effect interface {
	// Kind names the effect in plans and outcomes, such as "store_rows".
	Kind() string
}

// An Applier is a connector that writes. It is safe for concurrent use.
type Applier interface {
	// Preview checks items and prepares them, without changing any table or file.
	// If one item is refused there is no plan.
	Preview(ctx context.Context, items ...Effect) (*Plan, error)

	// Apply carries out the items of plan, each only if what Preview saw still
	// holds. Applying a plan again does only what provably has not been done.
	//
	// The error is nil only if every item is [Applied]. There is an outcome for
	// each item, in order, or none if this call attempted nothing: the plan was
	// edited, has expired, or its earlier attempts could not be settled. A purge
	// that could not remove an old file is Applied, and yet returns an error.
	Apply(ctx context.Context, plan *Plan) ([]Outcome, error)

	// Discard frees all that Preview prepared, after which the plan cannot be
	// applied. It undoes nothing. While an item is [Unknown] it fails with
	// connector.ErrConflict.
	Discard(ctx context.Context, plan *Plan) error

	// Reconcile finds out what became of the items of some plans, or with no IDs
	// of every plan that is unsettled. It never changes a table or a file. An item
	// that stays [Unknown] is not an error.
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
