package local

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

func (p *preview) compactTable(ctx context.Context, e effects.CompactTable) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	result, err := p.upkeep(ctx, item, e.IfVersion, formats.Maintainer.Compact)
	item.Rows = &result.Rows
	item.Notes = append(item.Notes, fmt.Sprintf("data files: %d become %d; no row changes", result.Removed, result.Added))
	return err
}

func (p *preview) expireSnapshots(ctx context.Context, e effects.ExpireSnapshots) error {
	if e.Keep < 0 {
		return connector.Errorf(connector.ErrInvalid, "it cannot keep %d snapshots", e.Keep)
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	result, err := p.upkeep(ctx, item, e.IfVersion, func(t formats.Maintainer, ctx context.Context, to formats.Commit) (formats.CommitResult, error) {
		return t.Expire(ctx, to, e.Before, e.Keep)
	})
	item.Notes = append(item.Notes, fmt.Sprintf("snapshots that EXPIRE: %d; files that are REMOVED: %d", len(result.Expired), countFiles(item.Removes)))
	return err
}

var _ effects.Maintainer = (*Conn)(nil)

// MaintenanceDue reads only the metadata file of an Iceberg table, as [effects.Maintainer] describes.
func (c *Conn) MaintenanceDue(ctx context.Context, name string) (bool, error) {
	due, err := inRun(ctx, c, func(ctx context.Context, r *run) (bool, error) {
		table, declared, err := c.checkpointed(ctx, name)
		if err != nil || !declared {
			return false, err
		}
		t, _, err := r.pinSnapshot(ctx, table)
		if errors.Is(err, connector.ErrNotFound) {
			return false, nil
		}
		maintainer, ok := t.(formats.Maintainer)
		return err == nil && ok && maintainer.MaintenanceDue(), err
	})
	return due, doing("reading table", name, err)
}

func (p *preview) maintainTable(ctx context.Context, e effects.MaintainTable) error {
	if e.Keep < 0 {
		return connector.Errorf(connector.ErrInvalid, "it cannot keep %d snapshots", e.Keep)
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	result, err := p.upkeep(ctx, item, "", func(t formats.Maintainer, ctx context.Context, to formats.Commit) (formats.CommitResult, error) {
		keep := e.Keep
		if _, creator, _ := strings.Cut(t.Creator(), "/"); !strings.HasPrefix(creator, e.CreatedBy) { // The plan's ID comes first: see effectOf.
			keep = 0
		}
		to.SmallFiles = true
		return t.Maintain(ctx, to, keep)
	})
	item.Notes = append(item.Notes, fmt.Sprintf("data files: %d become %d; snapshots that EXPIRE: %d; files that are REMOVED: %d",
		result.Removed, result.Added, len(result.Expired), countFiles(item.Removes)))
	return err
}

// countFiles counts the paths that are not those of folders.
func countFiles(paths []string) (files int) {
	for _, path := range paths {
		if !strings.HasSuffix(path, "/") {
			files++
		}
	}
	return files
}

// upkeep stages a change that leaves the rows of a table as they are.
func (p *preview) upkeep(
	ctx context.Context, item *effects.Item, ifVersion string, change func(formats.Maintainer, context.Context, formats.Commit) (formats.CommitResult, error),
) (result formats.CommitResult, _ error) {
	table, err := p.snapshotTable(ctx, item.Table)
	if err != nil {
		return result, err
	}
	err = p.onSnapshot(ctx, table, func(ctx context.Context, at *snapshotPlace) (err error) {
		if at.absent != nil {
			return at.absent
		}
		maintainer, err := ability[formats.Maintainer](at.pinned, table, "be compacted or expired")
		if err != nil {
			return err
		}
		result, err = at.commit(ctx, item, journal.Condition{Versions: []string{ifVersion}}, func(to formats.Commit) (formats.CommitResult, error) {
			return change(maintainer, ctx, to)
		})
		return err
	})
	return result, err
}

func (p *preview) snapshotTable(ctx context.Context, name string) (Table, error) {
	table, err := p.table(ctx, name)
	if err == nil && !table.entry().HasSnapshots() {
		err = filescan.NoSnapshots(table.Path)
	}
	return table, err
}
