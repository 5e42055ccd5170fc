package ingest

import (
	"context"

	"github.com/berthdata/berth/effects"
)

// How many snapshots the tables of a load keep, unless their own properties say otherwise. The log and
// the rejects only ever gain rows, so their old snapshots are of use only to a read that is under way.
const (
	keptSnapshots     = 50
	keptSideSnapshots = 10
)

// maintenance keeps the files and metadata of a load's tables from piling up, where the destination needs that.
type maintenance struct {
	cfg   *runConfig
	to    destination
	notes *notes
}

// run maintains the log, the rejects table and the tables that the run committed to. It comes after the
// run's last commit, and changes no row and no checkpoint. A failure is therefore only a note, and
// the next run tries again.
func (m *maintenance) run(ctx context.Context, committedTables []string) {
	maintainer, ok := m.to.Checkpointer.(effects.Maintainer)
	if !ok {
		return
	}
	tasks := []effects.MaintainTable{{Table: m.cfg.LogTable(), Keep: keptSideSnapshots}}
	if m.cfg.MaxRejects != 0 {
		tasks = append(tasks, effects.MaintainTable{Table: m.cfg.RejectsTable(), Keep: keptSideSnapshots})
	}
	for _, name := range committedTables {
		tasks = append(tasks, effects.MaintainTable{Table: name, Keep: keptSnapshots, CreatedBy: m.to.effectIDPrefix()})
	}
	for _, task := range tasks {
		if err := m.maintainIfDue(ctx, maintainer, task); err != nil && ctx.Err() == nil {
			m.notes.addf("the table %s was not maintained, and a later run will try again: %v", task.Table, err)
		}
	}
}

func (m *maintenance) maintainIfDue(ctx context.Context, maintainer effects.Maintainer, effect effects.MaintainTable) error {
	if due, err := maintainer.MaintenanceDue(ctx, effect.Table); err != nil || !due {
		return err
	}
	// Someone else's table may have the name of the rejects table.
	if _, byLoad, err := readCheckpoint(ctx, m.to, effect.Table, new(checkpointHeader)); err != nil || !byLoad {
		return err
	}
	effect.ID = m.to.effectIDPrefix() + effect.Table // If a crash leaves the plan behind, the next run finds it by this ID.
	plan, err := m.to.Preview(ctx, effect)
	if err == nil {
		_, err = apply(ctx, m.to, plan)
	}
	return err
}
