package database

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

var _ effects.ReadChecker = (*run)(nil)

// CheckReads implements [effects.ReadChecker]. Another program's write does not change the version of a table, so
// it compares digests of the rows that were read: one from this Run's snapshot, and one from a new snapshot.
func (r *run) CheckReads(ctx context.Context) error {
	digests, err := r.digestReads(ctx)
	if err != nil || len(digests) == 0 {
		return err
	}
	return r.conn.withSession(ctx, Reading, func(s Session) error {
		for _, then := range digests {
			now, err := readTableState(ctx, s, then.state.name)
			if err != nil {
				return err
			}
			var digest string
			if now.version == then.state.version {
				if digest, err = fingerprint(ctx, s, now.table, then.where, true); err != nil {
					return err
				}
			}
			if digest != then.digest {
				return connector.Errorf(connector.ErrConflict, "rows of %q have changed since they were read", s.Dialect().sourceName(now.name))
			}
		}
		return nil
	})
}

// A readDigest identifies the rows that a Run has read from one table.
type readDigest struct {
	state         tableState
	where, digest string
}

func (r *run) digestReads(ctx context.Context) (digests []readDigest, _ error) {
	err := r.useSession(ctx, func() error {
		for _, value := range r.reads.Range {
			reads := value.(*tableReads)
			if len(reads.filters) == 0 && !reads.isWhole { // The table was only described.
				continue
			}
			if err := r.readySession(); err != nil {
				return err
			}
			where := reads.covered(false)
			digest, err := fingerprint(r.ctx, r.session, reads.state.table, where, true)
			if err != nil {
				return err
			}
			digests = append(digests, readDigest{state: reads.state, where: where, digest: digest})
		}
		return nil
	})
	return digests, err
}
