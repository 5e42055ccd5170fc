package ingest

import (
	"context"
	"runtime/debug"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// The modes with a key read the files twice: for their keys, and then for the rows
// that count. They take out every stored row that may have such a key, and put back
// those that stay.

func (r *reader) mergeLatest(ctx context.Context, incoming step, superseded connector.Filter) (change, error) {
	m, err := merge.NewSingle(r.schema, r.Key, r.LatestBy)
	if err != nil {
		return change{}, err
	}
	if err := incoming(ctx, m.Offer); err != nil {
		return change{}, err
	}
	affected := m.Filter()
	stored, picked := r.stored(except(affected, superseded)).through(m.Stored), incoming.through(m.Pick)
	if r.Mode == Append { // Every stored row stays, and so is only looked at.
		return change{superseded, []step{picked}}, stored(ctx, drain)
	}
	return change{either(affected, superseded), []step{stored, picked}}, nil
}

func (r *reader) mergeVersions(ctx context.Context, incoming step, superseded connector.Filter) (change, error) {
	at := func(name string) int { return r.schema.FieldIndices(name)[0] }
	m, err := merge.NewVersions(r.schema, r.Key, merge.Fields{
		Content: len(r.shape.Columns), Order: at(r.LatestBy), LoadedAt: at(LoadedAtColumn), File: at(FileColumn),
		From: at(ValidFromColumn), To: at(ValidToColumn), Current: at(CurrentColumn),
	})
	if err != nil {
		return change{}, err
	}
	if err := incoming(ctx, m.Offer); err != nil {
		return change{}, err
	}
	if err := r.stored(superseded)(ctx, m.Withdraw); err != nil {
		return change{}, err
	}
	affected := m.Filter()
	stored := r.stored(except(affected, superseded))
	if err := stored(ctx, m.Meet); err != nil {
		return change{}, err
	}
	m.Link()
	return change{affected, []step{stored.through(m.Stored), incoming.through(m.Pick)}}, nil
}

// freeKeys gives the memory of many keys back to the system, once they have been
// matched. Go would keep it, while an embedded database asks for its own.
func (r *reader) freeKeys(files []*file) {
	var rows int64
	for _, f := range files {
		rows += f.Rows
	}
	if len(r.Key) > 0 && rows > 1<<20 {
		debug.FreeOSMemory()
	}
}
