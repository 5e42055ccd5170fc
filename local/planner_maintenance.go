package local

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

func (p *planner) compactTable(ctx context.Context, e effects.CompactTable) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	compact := func(ctx context.Context, table formats.Maintainer, commit formats.Commit) (formats.CommitResult, error) {
		return table.Compact(ctx, commit)
	}
	result, err := p.stageMaintenance(ctx, item, e.IfVersion, compact)
	if err != nil {
		return err
	}
	item.Rows = &result.Rows
	item.Notes = append(item.Notes, fmt.Sprintf("data files: %d become %d; no row changes", result.Removed, result.Added))
	return nil
}

func (p *planner) expireSnapshots(ctx context.Context, e effects.ExpireSnapshots) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	expire := func(ctx context.Context, table formats.Maintainer, commit formats.Commit) (formats.CommitResult, error) {
		return table.Expire(ctx, commit, e.Before, e.Keep)
	}
	result, err := p.stageMaintenance(ctx, item, e.IfVersion, expire)
	if err != nil {
		return err
	}
	item.Notes = append(item.Notes, expiryNote(item, result))
	return nil
}

func (p *planner) maintainTable(ctx context.Context, e effects.MaintainTable) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	maintain := func(ctx context.Context, table formats.Maintainer, commit formats.Commit) (formats.CommitResult, error) {
		keep := e.Keep
		creatingItem := itemIDOf(table.Creator())
		if !strings.HasPrefix(creatingItem, e.CreatedBy) {
			keep = 0 // Someone else created the table, so only its own retention rule applies.
		}
		commit.SmallFiles = true
		return table.Maintain(ctx, commit, keep)
	}
	const anyVersion = ""
	result, err := p.stageMaintenance(ctx, item, anyVersion, maintain)
	if err != nil {
		return err
	}
	item.Notes = append(item.Notes, fmt.Sprintf("data files: %d become %d; %s", result.Removed, result.Added, expiryNote(item, result)))
	return nil
}

func expiryNote(item *effects.Item, result formats.CommitResult) string {
	removedFiles := 0
	for _, path := range item.Removes {
		if isFolder := strings.HasSuffix(path, "/"); !isFolder {
			removedFiles++
		}
	}
	return fmt.Sprintf("snapshots that EXPIRE: %d; files that are REMOVED: %d", len(result.Expired), removedFiles)
}

// A maintenanceTask stages a commit that leaves the rows of a table as they are.
type maintenanceTask func(context.Context, formats.Maintainer, formats.Commit) (formats.CommitResult, error)

func (p *planner) stageMaintenance(ctx context.Context, item *effects.Item, ifVersion string, task maintenanceTask) (result formats.CommitResult, _ error) {
	table, err := p.catalog.lookupForWrite(ctx, item.Table)
	if err != nil {
		return result, err
	}
	if !table.spec().HasSnapshots() {
		return result, filescan.NoSnapshotsError(table.Path)
	}
	err = p.tables.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error {
		if !w.exists() {
			return w.notFound
		}
		maintainer, err := requireAbility[formats.Maintainer](w.pinned, table, "be compacted or expired")
		if err != nil {
			return err
		}
		result, err = w.commit(ctx, item, []string{ifVersion}, func(commit formats.Commit) (formats.CommitResult, error) {
			return task(ctx, maintainer, commit)
		})
		return err
	})
	return result, err
}
