package postgres

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector/internal/database"
)

// mayAlter is [database.Dialect.MayAlter]. Only a table's owner, the members of the owning role and superusers
// may alter it.
func (al alterer) mayAlter(ctx context.Context, t *database.Table) (bool, error) {
	isOwner, err := database.Text(ctx, al.conn, "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = "+t.Identity)
	return isOwner == "t", err
}

// alterStatements is [database.Dialect.AlterStatements].
func (al alterer) alterStatements(ctx context.Context, a *database.Alteration) ([]string, error) {
	plan, err := al.planAlter(ctx, a)
	return slices.Concat(plan.beforeRows(), plan.finish), err
}
