package ingest

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/effects"
)

// How many snapshots the tables of a load keep, unless their own properties tell. The log and the
// rejects only ever gain rows, so their snapshots serve nothing but a read that is under way.
const (
	keptSnapshots     = 50
	keptSideSnapshots = 10
)

// maintain keeps the tables that the run has written from growing in files and metadata, if the
// destination needs that. It comes after the run's last commit, and changes no row and no checkpoint.
// A failure is therefore only a note, and the next run tries again.
func (j *job) maintain(ctx context.Context) {
	maintainer, ok := j.to.Checkpointer.(effects.Maintainer)
	if !ok || j.opts.DryRun {
		return
	}
	upkeep := []effects.MaintainTable{{Table: j.LogTable(), Keep: keptSideSnapshots}}
	if j.MaxRejects != 0 {
		upkeep = append(upkeep, effects.MaintainTable{Table: j.RejectsTable(), Keep: keptSideSnapshots})
	}
	for _, t := range j.tables {
		if t.err == nil && t.state.Run == j.id {
			upkeep = append(upkeep, effects.MaintainTable{Table: t.name, Keep: keptSnapshots, CreatedBy: j.to.item()})
		}
	}
	for _, effect := range upkeep {
		if err := j.maintainIfDue(ctx, maintainer, effect); err != nil && ctx.Err() == nil {
			j.notes.add("", []string{fmt.Sprintf("the table %s was not maintained, and a later run will try again: %v", effect.Table, err)})
		}
	}
}

func (j *job) maintainIfDue(ctx context.Context, maintainer effects.Maintainer, effect effects.MaintainTable) error {
	if due, err := maintainer.MaintenanceDue(ctx, effect.Table); err != nil || !due {
		return err
	}
	if _, own, err := readCheckpoint(ctx, j.to, effect.Table, new(header)); err != nil || !own { // Another table may have the name of the rejects.
		return err
	}
	effect.ID = j.to.item() + effect.Table // The next run frees the plans with such an ID that a crash has left.
	plan, err := j.to.Preview(ctx, effect)
	if err == nil {
		_, err = apply(ctx, j.to, plan)
	}
	return err
}
