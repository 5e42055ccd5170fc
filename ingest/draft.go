package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A draft is a commit that has been previewed, and is ready to be applied.
type draft struct {
	plan   *effects.Plan // nil in a dry run
	state  tableState    // the checkpoint that it leaves
	losses []effects.Loss

	deletesRows bool // some stored row is not updated in place
}

func (d draft) discard(ctx context.Context, to destination) {
	if d.plan != nil {
		discard(ctx, to, d.plan)
	}
}

// draft streams the rows of files to the destination, which stages them. A dry run
// also asks the destination, unless it would only add rows, since only the destination
// knows what else would be lost.
func (r *reader) draft(ctx context.Context, files, deleted []*file) (d draft, err error) {
	defer func() {
		if errors.Is(err, connector.ErrInvalid) && !errors.As(err, new(*fileError)) {
			err = &refusal{err, refusedByPreview}
		}
	}()
	c, err := r.change(ctx, files, deleted)
	if err != nil {
		return d, err
	}
	lostValues, err := r.keepUserValues(ctx, &c, files)
	if err != nil {
		return d, err
	}
	d.state = r.nextState(files, deleted)
	d.state.Reserve = c.reserve
	effect := effects.ReplaceRows{
		Table: r.name, Where: c.where, All: c.all, KeepColumns: c.all, Key: c.key, Match: c.match,
		Alter: r.alterations(), IfVersion: r.checkpoint.Version,
	}
	onlyAdds := c.where == nil && !c.all && len(c.key)+len(c.edits)+len(effect.Alter) == 0
	if r.opts.DryRun && (onlyAdds || len(r.shape.cleared) > 0) { // The cut values that it leaves would be refused.
		return d, c.rows(ctx, drain)
	}
	if d.plan, err = r.preview(ctx, effect, c, d.state); err != nil {
		return d, err
	}
	d.losses = append(d.plan.Items[0].Losses, lostValues()...)
	changes := d.plan.Items[0].Changes
	d.deletesRows = len(changes) == 0 || slices.ContainsFunc(changes, func(c effects.RowChanges) bool { return c.Deleted > 0 })
	if r.opts.DryRun {
		d.discard(ctx, r.to)
		d.plan = nil
	}
	return d, nil
}

// preview gives an effect the rows and edits of a change, and previews it.
func (r *reader) preview(ctx context.Context, effect effects.ReplaceRows, c change, state tableState) (*effects.Plan, error) {
	var readers []array.RecordReader
	defer func() {
		for _, rows := range readers {
			rows.Release()
		}
	}()
	open := func(s stream, schema *arrow.Schema, failure *error) (array.RecordReader, error) {
		rows, err := s.reader(ctx, schema, failure)
		if err == nil {
			readers = append(readers, rows)
		}
		return rows, err
	}
	for _, e := range c.edits {
		// Readers run concurrently, so they cannot share a failure variable. An edit reads no
		// source file, so the error that the destination returns for it is all that is needed.
		rows, err := open(e.rows, e.schema, new(error))
		if err != nil {
			return nil, err
		}
		effect.Edits = append(effect.Edits, effects.RowEdit{Match: e.match, Rows: rows, Delete: e.delete})
	}
	var failure error
	rows, err := open(c.rows, r.schema, &failure)
	if err != nil {
		return nil, err
	}
	effect.Rows = rows
	plan, err := preview(ctx, r.to, effect, state)
	rows.Release() // This ends its goroutine, after which failure can be read.
	if errors.As(failure, new(*fileError)) {
		return nil, failure
	}
	return plan, err
}

// nextState returns the checkpoint that the commit leaves.
func (r *reader) nextState(files, deleted []*file) tableState {
	s := r.state
	if r.fresh() || r.Mode == Replace {
		s = tableState{Load: r.Name, Mode: r.Mode, Key: r.Key, LatestBy: r.LatestBy, Since: r.log.next()}
	}
	s.Format, s.shape = checkpointFormat, r.shape
	if entries := len(files) + len(deleted); entries > 0 {
		s.Run, s.LastEntry = r.id, r.log.next()+int64(entries)-1
	}
	for _, f := range files {
		if at := r.moment(f); at.After(s.Newest) {
			s.Newest = at
		}
	}
	return s
}
