package ingest

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// A draft is a commit that is ready, and the checkpoint that it leaves.
type draft struct {
	plan  *effects.Plan // nil in a dry run
	state tableState
}

func (d draft) discard(ctx context.Context, to destination) {
	if d.plan != nil {
		discard(ctx, to, d.plan)
	}
}

// draft streams the rows of files to the destination, which stages them.
func (r *reader) draft(ctx context.Context, files, deleted []*file) (d draft, err error) {
	c, err := r.change(ctx, files, deleted)
	if err != nil {
		return d, err
	}
	d.state = r.nextState(files, deleted)
	if r.opts.DryRun {
		return d, c.emit(ctx, drain)
	}
	var failure error // It is kept here, since a destination may restate it.
	rows, err := formats.Read(ctx, formats.FromBatches(r.schema, func(ctx context.Context, _ formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return c.batches(ctx, &failure)
	}), connector.Scan{Nested: true}, connector.RunOptions{Threads: 1}, connector.Origin{})
	if err != nil {
		return d, err
	}
	effect := effects.ReplaceRows{Table: r.name, Rows: rows, IfVersion: r.checkpoint.Version}
	if effect.All = !r.keepsRows(); !effect.All {
		effect.Where, effect.Evolve = c.where, !slices.Equal(r.shape.Columns, r.state.Columns)
	}
	d.plan, err = preview(ctx, r.to, effect, d.state)
	if rows.Release(); errors.As(failure, new(*fileError)) {
		return d, failure
	}
	return d, err
}

func (r *reader) nextState(files, deleted []*file) tableState {
	s := r.state
	if r.fresh() || r.Mode == Replace {
		s = tableState{header: header{checkpointFormat}, Load: r.Name, Mode: r.Mode, Key: r.Key, LatestBy: r.LatestBy, Since: r.log.next()}
	}
	if s.shape = r.shape; len(files)+len(deleted) > 0 {
		s.Run = r.id
	}
	for _, f := range files {
		if at := r.moment(f); at.After(s.Newest) {
			s.Newest = at
		}
	}
	return s
}

func (c change) emit(ctx context.Context, emit sink) error {
	for _, step := range c.steps {
		if err := step(ctx, emit); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("the destination has stopped reading")

func (c change) batches(ctx context.Context, failure *error) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		*failure = c.emit(ctx, func(batch arrow.RecordBatch) error {
			if batch.Retain(); !yield(batch, nil) {
				return errEnough
			}
			return nil
		})
		if *failure != nil && !errors.Is(*failure, errEnough) {
			yield(nil, *failure)
		}
	}
}
