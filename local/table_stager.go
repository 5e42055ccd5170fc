package local

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A tableWriter stages changes to one table, which it has pinned at one version. There is one
// for each way of storing a table: [fileWriter], [folderWriter] and [snapshotWriter]. A writer
// knows nothing of keys and filters, since a [rowedit.Change] says which rows change.
//
// create and edit each add item to the plan, and describe in it what they did. They fail with
// a conflict unless the table is at all of versions. An empty version requires nothing.
type tableWriter interface {
	// layout describes the table. It fails with [connector.ErrNotFound] if the table is not on disk.
	layout() (formats.Layout, error)

	// files returns the table as it is read from plain files, or nil if it has a table format.
	// It may be called only if layout has succeeded.
	files() formats.Table

	// create stages rows as the first content of a table that is not on disk.
	create(ctx context.Context, item *effects.Item, versions []string, rows array.RecordReader) error

	// edit stages a change to a table that is on disk.
	edit(ctx context.Context, item *effects.Item, versions []string, change *rowedit.Change) error
}

// A tableStager picks the writer for a table, pins the table, and stages one item with it.
//
// Each table is pinned in a run of its own, which ends as soon as the item is staged. So a plan
// for many tables does not keep all their files open.
type tableStager struct {
	builder       *journal.PlanBuilder
	root          *rootDir
	runner        *runner
	inspector     inspector
	files         *fileStager
	defaultFormat string
}

// replace stages rows as the whole content of a table, which need not exist. If the table is
// being created, declaration is published with it.
func (s *tableStager) replace(
	ctx context.Context, item *effects.Item, table Table, rows array.RecordReader, cond journal.Condition, declaration ...journal.Metadata,
) error {
	// WriteFile and a created table always write one file, even if its path looks like a glob.
	mayBeFolder := item.Table != "" && len(declaration) == 0
	switch kind, err := s.root.kindOf(ctx, table); {
	case err != nil:
		return err
	case kind == snapshotKind:
		return s.replaceSnapshot(ctx, item, table, rows, cond, declaration)
	case mayBeFolder && kind == folderKind:
		return s.replaceFolder(ctx, item, table, rows, cond.Versions)
	}
	return s.files.putRows(ctx, item, table, rows, cond, declaration)
}

func (s *tableStager) replaceSnapshot(
	ctx context.Context, item *effects.Item, table Table, rows array.RecordReader, cond journal.Condition, declaration []journal.Metadata,
) error {
	return s.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error {
		if w.exists() && !cond.Overwrite {
			return connector.Errorf(connector.ErrExists, "%s already exists at %s", filescan.TableNoun(w.format), w.path)
		}
		versions := slices.Concat(cond.Versions, impliedVersions(s.root, rows, w.path))
		if err := w.replace(ctx, item, versions, rows); err != nil {
			return err
		}
		if err := s.builder.SetMetadata(declaration); err != nil {
			return err
		}
		if w.exists() {
			w.noteReplaced(ctx, item)
		}
		return nil
	})
}

func (s *tableStager) replaceFolder(ctx context.Context, item *effects.Item, table Table, rows array.RecordReader, versions []string) error {
	return s.withFolder(ctx, item, table, versions, rows, func(ctx context.Context, w *folderWriter) error {
		if err := w.replace(ctx, item, rows); err != nil {
			return err
		}
		if len(w.folder.pinned.Files) > 0 {
			s.inspector.noteColumnChanges(ctx, item, table)
		}
		return nil
	})
}

// edit stages an append, an upsert, an update or a delete.
func (s *tableStager) edit(ctx context.Context, table Table, e rowEffect) error {
	kind, err := s.root.kindOf(ctx, table)
	if err != nil {
		return err
	}
	if kind == folderKind {
		return s.withFolder(ctx, e.item, table, []string{e.ifVersion}, e.rows, func(ctx context.Context, w *folderWriter) error {
			return e.stage(ctx, w, table, nil) // withFolder has checked the versions.
		})
	}
	err = s.runner.do(ctx, func(ctx context.Context, r *run) (err error) {
		var w tableWriter
		if kind == snapshotKind {
			w, err = newSnapshotWriter(ctx, r, s.builder, s.inspector, table)
		} else {
			w, err = newFileWriter(ctx, r, s.files, e.item.Table, table)
		}
		path, _ := disk.Clean(table.Path) // For a bad path, err is already set.
		versions := append(impliedVersions(s.root, e.rows, path), e.ifVersion)
		if err == nil {
			err = e.stage(ctx, w, table, versions)
		}
		return preferChanged(ctx, r.store, err, path, versions)
	})
	return asConflict(err, connector.ErrChanged, connector.ErrExists)
}

// withSnapshot calls stage with the writer of a table that has a table format.
func (s *tableStager) withSnapshot(ctx context.Context, table Table, stage func(context.Context, *snapshotWriter) error) error {
	err := s.runner.do(ctx, func(ctx context.Context, r *run) error {
		w, err := newSnapshotWriter(ctx, r, s.builder, s.inspector, table)
		if err != nil {
			return err
		}
		return stage(ctx, w)
	})
	return asConflict(err, connector.ErrChanged)
}

// withFolder calls stage with the writer of a folder table. Everything that the writer stages becomes one atomic
// item. The table must be at versions, and unchanged since rows were read from it. rows may be nil.
func (s *tableStager) withFolder(
	ctx context.Context, item *effects.Item, table Table, versions []string, rows array.RecordReader, stage func(context.Context, *folderWriter) error,
) (err error) {
	if err := table.spec().CheckSnapshotKeys(); err != nil {
		return err
	}
	if item.Path, err = s.root.disk.BaseFolder(table.Path); err != nil {
		return err
	}
	// The members are pinned after the group starts, because starting it finishes any earlier
	// group that a crash interrupted.
	err = s.builder.Group(ctx, item, func(group *journal.GroupBuilder) error {
		return s.runner.do(ctx, func(ctx context.Context, r *run) error {
			pinned, err := r.pinFolder(ctx, table)
			if err != nil {
				return err
			}
			check := folderReadCheck{root: s.root, store: r.store, folder: pinned}
			if err := check.unchanged(ctx, versions, rows); err != nil {
				return err
			}
			// Apply compares the folder with this record of its state, and fails if a member has changed.
			basis := folderBasis{Path: []byte(table.Path), Format: table.Format, Version: pinned.version, Members: membersDigest(pinned.Files)}
			group.Basis, err = json.Marshal(basis)
			if err != nil {
				return err
			}
			folder := &folderTable{table: table, pinned: pinned}
			folder.opened, folder.openErr = r.openFolder(ctx, item.Table, table)
			item.Notes = append(item.Notes, pinned.Notes()...)
			return stage(ctx, s.newFolderWriter(folder, group))
		})
	})
	return asConflict(err, connector.ErrChanged, connector.ErrExists)
}

func (s *tableStager) newFolderWriter(folder *folderTable, group *journal.GroupBuilder) *folderWriter {
	members := memberStager{group: group, fs: s.root.fs}
	adder := &memberAdder{folder: folder, members: members, fs: s.root.fs, inspector: s.inspector, defaultFormat: s.defaultFormat}
	return &folderWriter{folder: folder, members: members, adder: adder, disk: s.root.disk}
}
