package database

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// RunOptions returns the options with which the Run was begun.
func (r *run) RunOptions() connector.RunOptions { return r.opts }

// Declares reports whether the connection declares a table, which need not exist yet.
func (r *run) Declares(ctx context.Context, table string) (isDeclared bool) {
	_ = r.useSession(ctx, func() error { // A Run that has failed reports that when it is read.
		if err := r.readySession(); err != nil {
			return err
		}
		name, err := r.session.Dialect().parseSourceName(table)
		if err == nil {
			_, isDeclared = r.conn.declared(r.session.Dialect(), name)
		}
		return err
	})
	return isDeclared
}
