package effects

import (
	"context"

	"github.com/berthdata/berth/internal/transient"
)

// WithTransient returns a context for plans that the caller applies or discards itself, and that are
// not for anyone to approve. [Do] and loads preview their plans in such a context.
//
// [PlanStore.Plans] never lists a plan that was previewed with the context. Once end is called or the
// process dies, the next Preview, or Reconcile with no IDs, discards the plan if it has an item left to
// apply. A plan with an [Unknown] item is kept until that item is reconciled or resolved.
//
// The caller must call end. Each plan keeps a file open until then, or until it is discarded with the context.
func WithTransient(ctx context.Context) (_ context.Context, end func()) {
	ctx, scope := transient.NewScope(ctx)
	return ctx, scope.End
}
