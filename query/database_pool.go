package query

import (
	"cmp"
	"context"
	"runtime"

	"github.com/berthdata/berth/internal/duck"
)

// A databasePool lends DuckDB instances to the queries of one program. Starting an instance takes
// longer than planning a query, so queries that run one after another share one.
// It is not safe for concurrent use.
type databasePool struct {
	threads     int // 0 means one for each core
	memoryLimit int64

	// isShared says that the program has several queries. Otherwise an instance is closed as soon as it
	// is given back, which frees its memory for the effect that follows.
	isShared bool

	idle *duck.DB
}

// take returns an instance that holds no table or function, and whose configuration is locked.
func (p *databasePool) take(ctx context.Context) (db *duck.DB, err error) {
	var setup []string
	if db, p.idle = p.idle, nil; db == nil {
		if db, err = duck.Open(cmp.Or(p.threads, runtime.GOMAXPROCS(0)), p.memoryLimit); err != nil {
			return nil, err
		}
		setup = []string{"SET allowed_configs = ['disabled_optimizers']", "SET lock_configuration = true"}
	}
	// Within one transaction, now() has one value. The filters that are pushed down
	// therefore agree with those that the query evaluates later.
	if err := execAll(ctx, db, append(setup, "BEGIN")...); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// giveBack ends the use of an instance. The rollback removes all that its borrower has added.
func (p *databasePool) giveBack(db *duck.DB) {
	if p.isShared && p.idle == nil && db.Exec(context.Background(), "ROLLBACK") == nil {
		p.idle = db
	} else {
		db.Close()
	}
}

// close closes the idle instance, and each one that is given back later.
func (p *databasePool) close() {
	if p.idle != nil {
		p.idle.Close()
	}
	p.idle, p.isShared = nil, false
}
