package local

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A drop removes files as a delete of a file does, by moving them into the plan's directory. So an undo can
// put them back. A table need not be readable to be dropped, unless only its metadata says which files it has.

// checkExists fails with [connector.ErrNotFound] if nothing of a table is on disk.
func (s *tableStager) checkExists(ctx context.Context, table Table) error {
	err := s.runner.do(ctx, func(ctx context.Context, r *run) error {
		switch kind, err := s.root.kindOf(ctx, table); {
		case err != nil:
			return err
		case kind == snapshotKind:
			_, _, err := r.pinSnapshot(ctx, table)
			return err
		case kind == folderKind:
			folder, err := r.pinFolder(ctx, table)
			if err == nil && len(folder.Files) == 0 {
				return connector.Errorf(connector.ErrNotFound, "%s has no files with rows", folder.path)
			}
			return err
		}
		table.IgnoreStoredTypes = true
		_, err := r.pinFile(ctx, table)
		return err
	})
	return asConflict(err, connector.ErrChanged)
}

// drop stages the removal of a table's files, and describes them in item.
func (s *tableStager) drop(ctx context.Context, item *effects.Item, table Table, ifVersion string) error {
	switch kind, err := s.root.kindOf(ctx, table); {
	case err != nil:
		return err
	case kind == snapshotKind:
		return s.dropSnapshots(ctx, item, table, ifVersion)
	case kind == folderKind:
		return s.withFolder(ctx, item, table, []string{ifVersion}, nil, func(ctx context.Context, w *folderWriter) error { return dropFolder(ctx, w, item) })
	}
	return asConflict(s.dropFile(ctx, item, table, ifVersion), connector.ErrChanged, connector.ErrNotFound)
}

func (s *tableStager) dropFile(ctx context.Context, item *effects.Item, table Table, ifVersion string) error {
	fileType, err := table.spec().FileTypeOf(table.Path)
	if err != nil {
		return err
	}
	return s.runner.do(ctx, func(ctx context.Context, r *run) error {
		table.IgnoreStoredTypes = true
		file, err := r.pinFile(ctx, table)
		if err != nil {
			return err
		}
		rows, err := inspectDroppedFile(ctx, fileType, file.path, file.object)
		if err != nil {
			return err
		}
		item.Path, item.Format = file.path, fileType.Name
		if err := s.builder.Remove(ctx, item, journal.Condition{Versions: []string{ifVersion, file.object.Version()}}); err != nil {
			return err
		}
		countDroppedRows(item, rows)
		return nil
	})
}

// inspectDroppedFile refuses a file that holds more than the table, such as a workbook with other sheets. It returns
// the number of rows, or -1 if the file does not record it.
func inspectDroppedFile(ctx context.Context, fileType *filescan.FileType, path string, file formats.File) (rows int64, _ error) {
	in := formats.Input{Name: path, File: file, Options: fileType.Options}
	if container, ok := fileType.Codec.(formats.ReplaceChecker); ok {
		if err := container.CheckReplace(ctx, in); err != nil {
			return -1, fmt.Errorf("its file may hold more than this table, so remove it with DeleteFile if all of that is to go: %w", err)
		}
	}
	if fileType.Untyped {
		return -1, nil
	}
	opened, err := formats.Open(ctx, fileType.Codec, in)
	if err != nil {
		return -1, context.Cause(ctx) // A damaged file can still be dropped.
	}
	return opened.Layout().Rows, nil
}

// countDroppedRows shows in item how many rows go, unless that is -1.
func countDroppedRows(item *effects.Item, rows int64) {
	if rows >= 0 {
		item.Changes = []effects.RowChanges{{Path: item.Path, Deleted: rows}}
	}
}

func dropFolder(ctx context.Context, w *folderWriter, item *effects.Item) error {
	var total int64 // -1 once a member's count is unknown
	for _, member := range w.folder.pinned.Files {
		fileType, err := w.folder.table.spec().FileTypeOf(member.Path)
		if err != nil {
			return err
		}
		rows, err := inspectDroppedFile(ctx, fileType, member.Path, member)
		if err != nil {
			return err
		}
		if rows < 0 || total < 0 {
			total = -1
		} else {
			total += rows
		}
		if err := w.members.remove(ctx, member); err != nil {
			return err
		}
	}
	if w.folder.opened != nil {
		item.Format = w.folder.opened.FormatNames()
	}
	countDroppedRows(item, total)
	return nil
}

// dropSnapshots stages the removal of all the files of a table that has a table format, as one atomic item.
func (s *tableStager) dropSnapshots(ctx context.Context, item *effects.Item, table Table, ifVersion string) (err error) {
	format, _ := table.spec().TableFormat() // The caller has checked that it has one.
	if _, err := asWritableFormat(format); err != nil {
		return err
	}
	if item.Path, err = disk.Clean(table.Path); err != nil {
		return err
	}
	item.Format, item.Preview = format.Name, effects.FullDiff
	// The table is pinned after the group starts, because starting it finishes any earlier group that a crash interrupted.
	err = s.builder.Group(ctx, item, func(group *journal.GroupBuilder) error {
		inventory, err := s.inventoryOf(ctx, item, table, ifVersion)
		if err != nil {
			return err
		}
		group.RemovesDir = true
		if group.Basis, err = json.Marshal(folderBasis{Commit: encodeCommitBasis(format.Name, inventory.Basis)}); err != nil {
			return err
		}
		for _, file := range inventory.Files {
			if err := group.Remove(ctx, &effects.Item{Path: file}, journal.Condition{}); err != nil {
				return err
			}
		}
		countDroppedRows(item, inventory.Rows)
		if len(inventory.Foreign) > 0 {
			item.Notes = append(item.Notes, "files that are not the table's stay: "+filescan.SummarizePaths(inventory.Foreign))
		}
		if len(inventory.Outside) > 0 {
			item.Notes = append(item.Notes, "the table's files outside its folder stay: "+filescan.SummarizePaths(inventory.Outside))
		}
		return nil
	})
	// The table was there a moment ago, so whatever is missing now was removed by another writer.
	return asConflict(err, connector.ErrChanged, connector.ErrNotFound)
}

// inventoryOf lists the files of a table that must be at ifVersion, and notes in item what is lost with them.
func (s *tableStager) inventoryOf(ctx context.Context, item *effects.Item, table Table, ifVersion string) (formats.Inventory, error) {
	return inRun(ctx, s.runner, func(ctx context.Context, r *run) (inventory formats.Inventory, _ error) {
		snapshot, path, err := r.pinSnapshot(ctx, table)
		if err != nil {
			return inventory, err
		}
		if ifVersion != "" && ifVersion != snapshot.Version() {
			return inventory, connector.Errorf(connector.ErrConflict, "%s is no longer at version %s", path, ifVersion)
		}
		dropper, err := requireAbility[formats.Dropper](snapshot, table, "be dropped")
		if err != nil {
			return inventory, err
		}
		item.Notes = append(item.Notes, fmt.Sprintf("the history goes with the table; snapshots that are REMOVED: %d", len(snapshot.Snapshots())))
		if merger, ok := snapshot.(formats.Merger); ok {
			if checkpoint, _ := merger.Checkpoint(ctx); checkpoint != "" { // One that cannot be read is of no use to a load.
				item.Notes = append(item.Notes, plans.LoadStartsOverNote)
			}
		}
		return dropper.Inventory(ctx)
	})
}
