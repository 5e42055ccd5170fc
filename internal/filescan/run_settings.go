package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// RunOptions returns the options with which the run was begun.
func (r *Run) RunOptions() connector.RunOptions { return r.Options }

// DeclaredTable returns the declaration of a table, whose files need not exist.
func (r *Run) DeclaredTable(ctx context.Context, name string) (TableConfig, error) {
	ctx, finish, err := r.StartTask(ctx)
	if err != nil {
		return TableConfig{}, err
	}
	defer finish()
	return r.root.DeclaredTable(ctx, name)
}
