package ingest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// readLog reads the log, and tells each table which entries are its own. It also moves the run's time
// past that of every entry, and opens the tables that only the log knows.
func (j *job) readLog(ctx context.Context) error {
	if err := j.log.read(ctx); err != nil {
		return err
	}
	if err := j.adoptLog(ctx); err != nil {
		return err
	}
	if id := j.log.saved.Plan; id != "" && !j.cfg.opts.DryRun {
		// The run that wrote the log's checkpoint may have been killed before it discarded its plan.
		discard(ctx, j.to, &effects.Plan{ID: id})
	}
	loaders := map[string]*tableLoader{}
	for _, t := range j.tables {
		loaders[t.table.name] = t
	}
	for i, e := range j.log.entries {
		if !j.run.time.After(e.Time) {
			j.run.setTime(e.Time.Add(time.Microsecond))
		}
		if loaders[e.Table] == nil && j.cfg.TablePerFile {
			if err := j.openTable(ctx, e.Table, nil); err != nil {
				return err
			}
			loaders[e.Table] = j.tables[len(j.tables)-1]
		}
		if t := loaders[e.Table]; t != nil {
			t.log.earlierEntries = append(t.log.earlierEntries, i)
		}
	}
	if j.cfg.TablePerFile {
		j.tables = slices.DeleteFunc(j.tables, (*tableLoader).isAbandoned)
	}
	slices.SortFunc(j.tables, func(a, b *tableLoader) int { return strings.Compare(a.table.name, b.table.name) })
	return nil
}

// adoptLog copies the log that a load had under its earlier name. Only a load with a
// table for each file needs that, since its log is named after the load and not after a table.
func (j *job) adoptLog(ctx context.Context) error {
	i := slices.IndexFunc(j.tables, func(t *tableLoader) bool { return t.table.hasLoadState && t.table.saved.Load != j.cfg.Name })
	if !j.cfg.opts.Adopt || !j.cfg.TablePerFile || len(j.log.entries) > 0 || i < 0 {
		return nil
	}
	name := j.tables[i].table.saved.Load
	// The second candidate is for a load that had no name of its own, and so was named after its log.
	for _, log := range []string{j.cfg.Table + snakeCase(name) + logSuffix, name + logSuffix} {
		claim, err := j.to.Claim(ctx, log)
		if errors.Is(err, connector.ErrConflict) {
			return connector.Errorf(connector.ErrConflict, "the load %s is still running", name)
		} else if err != nil {
			return err
		}
		defer claim.Close()
		earlier, err := openLog(ctx, destination{j.to.Checkpointer, log})
		if err != nil {
			return err
		}
		if err := earlier.read(ctx); err != nil {
			return err
		}
		if len(earlier.entries) > 0 {
			j.log.entries, j.log.contiguousFrom = earlier.entries, earlier.contiguousFrom
			return j.log.flush(ctx, logCheckpoint{})
		}
	}
	return nil
}
