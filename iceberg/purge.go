package iceberg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Purge stages one commit that deletes rows and erases them from the table's folder:
//
//   - Its snapshot has no delete files and no deleted manifest entries. A data file is copied if it
//     has a matching row, deletes, a dropped column or an unused dictionary entry.
//   - Every other snapshot expires, unless a tag or another branch names it. If such a snapshot
//     holds a matching row, Purge fails with [connector.ErrInvalid].
//   - The files that the remaining snapshots do not need are retired, along with all earlier
//     metadata files and all statistics files.
//
// It does all this even if no current row matches, because an earlier delete leaves its rows in the
// history. The edit must only delete. The function matches reports whether a batch of the edit's
// fields has a row to erase. Unlike Edit.Match, it also sees rows of the history, and may see a row
// more than once.
func (t *table) Purge(ctx context.Context, to formats.Commit, edit formats.Edit, matches func(arrow.RecordBatch) (bool, error)) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if edit.Match == nil || edit.Append != nil {
		return formats.CommitResult{}, connector.Errorf(connector.ErrInvalid, "a purge of %s must match rows, and append none", t.folder.Path)
	}
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if err := checkGCEnabled(t); err != nil {
		return formats.CommitResult{}, err
	}
	tx.purging = true
	p := &purger{tx: tx, paths: tx.reader.files.paths, finder: newRowFinder(t, tx.reader, edit.Request, matches), needed: map[string]bool{}}

	kept, err := p.keepRefs()
	if err != nil {
		return formats.CommitResult{}, err
	}
	if err := p.deleteRows(edit); err != nil {
		return formats.CommitResult{}, err
	}
	kept[tx.result.Snapshot] = true
	if err := p.retireFiles(); err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.removeSnapshots(kept); err != nil {
		return formats.CommitResult{}, err
	}
	for _, key := range statisticsKeys {
		delete(tx.next, key)
	}
	return tx.finish(time.Time{})
}

// A purger has the state of one call of Purge.
type purger struct {
	tx     *transaction
	paths  pathResolver
	finder *rowFinder
	needed map[string]bool // the canonical names of the files that the remaining snapshots need
}

func (p *purger) markNeeded(location string) { p.needed[p.paths.canonical(location)] = true }

// reportUnsearched reports a file that stays although it was not searched in full.
func (p *purger) reportUnsearched(path, reason string) {
	p.tx.result.Unsearched = append(p.tx.result.Unsearched, effects.Unsearched{Path: path, Reason: reason})
}

// keepRefs returns the IDs of the snapshots that tags and other branches name, after checking that
// none of them holds a matching row.
func (p *purger) keepRefs() (map[int64]bool, error) {
	const advice = "remove it with the engine that made it, and purge again"
	meta, ctx, table := p.tx.base.meta, p.tx.reader.files.ctx, p.paths.tablePath
	var refs map[string]snapshotRef
	if err := meta.get("refs", &refs); err != nil {
		return nil, err
	}
	kept := map[int64]bool{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[name]
		s := meta.snapshotByID(ref.SnapshotID)
		if name == mainBranch || s == nil || kept[s.ID] {
			continue
		}
		kept[s.ID] = true
		holder, err := p.keepSnapshot(s)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, connector.Errorf(connector.ErrInvalid, "%s: the %s %q may hold the rows, and cannot be searched (%v); %s", table, ref.Type, name, err, advice)
		case holder != "":
			return nil, connector.Errorf(connector.ErrInvalid, "%s: the %s %q holds the rows, in %s; %s", table, ref.Type, name, holder, advice)
		}
	}
	return kept, nil
}

// keepSnapshot marks the files of a snapshot as needed. If one of them holds a matching row, or
// values from such a row, it stops and returns the name of that file.
func (p *purger) keepSnapshot(s *snapshot) (holder string, _ error) {
	manifests, err := p.tx.reader.manifests.list(s)
	if err != nil {
		return "", err
	}
	p.markNeeded(s.ManifestList)
	entries, err := p.tx.reader.manifests.allLiveEntries(manifests)
	if err != nil {
		return "", err
	}
	livePartitions := map[partitionKey]bool{}
	for _, e := range entries {
		name := p.paths.canonical(e.FilePath())
		if found, err := p.finder.inFile(e); found || err != nil {
			return name, err
		}
		if !p.needed[name] && e.ContentType() == ice.EntryContentData {
			if err := p.reportHiddenValues(e, "a tag or a branch keeps it"); err != nil {
				return "", err
			}
		}
		p.needed[name], livePartitions[e.partitionKey()] = true, true
	}
	for _, m := range manifests {
		if found, err := p.finder.inDeletedEntries(m, livePartitions); found || err != nil {
			return p.paths.canonical(m.FilePath()), err
		}
		p.markNeeded(m.FilePath())
	}
	return "", nil
}

// reportHiddenValues reports a file that stays, if it has values that no search can see.
func (p *purger) reportHiddenValues(e *manifestEntry, whyItStays string) error {
	footer, err := p.finder.inspect(e)
	if footer.hasHiddenValues {
		p.reportUnsearched(p.paths.canonical(e.FilePath()), whyItStays+"; its dropped columns and unused dictionary entries were not searched")
	}
	return err
}

// deleteRows adds the snapshot that lacks the matching rows, and marks its files as needed.
func (p *purger) deleteRows(edit formats.Edit) error {
	tx := p.tx
	editor := newRowEditor(tx.reader, tx.schema.columns)
	defer editor.release()
	if err := editor.search(searchOf(edit)); err != nil {
		return err
	}
	tx.result.Changed = editor.changes()
	plan, err := tx.reader.planner.planAll()
	if err != nil {
		return err
	}

	update := snapshotUpdate{operation: opDelete, parentManifests: plan.manifests, removed: plan.deleteFiles}
	var copied []*scanTask // These have no matching live row, but do have bytes that no live row accounts for.
	mustReplace := func(task *scanTask) (bool, error) {
		if editor.isChanged(task) || task.hasDeletes() {
			return true, nil
		}
		footer, err := p.finder.inspect(task.manifestEntry)
		return footer.hasHiddenValues, err
	}
	err = parallel.InOrder(tx.reader.files.ctx, plan.tasks, mustReplace, func(task *scanTask, replace bool) error {
		if !replace {
			p.markNeeded(task.FilePath())
			return nil
		}
		update.removed = append(update.removed, task.manifestEntry)
		if !editor.isChanged(task) {
			copied = append(copied, task)
		}
		return nil
	}, nil)
	if err != nil {
		return err
	}
	if update.added, err = tx.writeRows(concatBatches(editor.rewrittenRows, tx.reader.data.liveRows(copied, tx.schema.columns))); err != nil {
		return err
	}
	if update.added != nil {
		update.operation = opOverwrite
	}
	manifests, err := tx.addSnapshot(update)
	for _, m := range manifests {
		p.markNeeded(m.FilePath())
	}
	return err
}

// retireFiles retires the files of the expiring snapshots, and the orphan files that may hold a matching row.
func (p *purger) retireFiles() error {
	history, err := p.historyFiles()
	if err != nil {
		return err
	}
	sweep := &orphanSweep{
		table: p.tx.base, files: p.tx.reader.files, stager: p.tx.stager, finder: p.finder,
		needed: p.needed, retired: history, reportUnsearched: p.reportUnsearched,
	}
	if err := sweep.run(); err != nil {
		return err
	}
	return retireAll(p.tx.target.Stage, slices.Sorted(maps.Keys(sweep.retired)))
}

// historyFiles returns the paths in the table's folder that only the expiring snapshots need. A file
// outside the folder may belong to someone else and is never removed, so the purge is refused if
// such a file holds a matching row.
func (p *purger) historyFiles() (map[string]bool, error) {
	inside, seen := map[string]bool{}, map[string]bool{}
	var outside []referencedFile
	err := walkTableFiles(p.tx.reader.manifests, nil, func(file referencedFile) {
		name := p.paths.canonical(file.location)
		if p.needed[name] || seen[name] {
			return
		}
		seen[name] = true
		if _, isInside := p.paths.resolveInTable(file.location); isInside {
			inside[name] = true
		} else {
			outside = append(outside, file)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, file := range outside {
		if err := p.checkOutsideFile(file); err != nil {
			return nil, err
		}
	}
	return inside, nil
}

func (p *purger) checkOutsideFile(file referencedFile) error {
	name := p.paths.canonical(file.location)
	if file.entry == nil {
		p.reportUnsearched(name, "it is metadata of the history, but lies outside the table's folder and is not removed")
		return nil
	}
	found, err := p.finder.inFile(file.entry)
	switch {
	case errors.Is(err, connector.ErrChanged): // The file is already gone.
		return nil
	case found:
		return connector.Errorf(connector.ErrUnsupported,
			"%s holds the rows, and a purge removes no file outside the table's folder %s; delete the rows without purging, remove that file, and purge",
			name, p.paths.tablePath)
	case err != nil:
		return err
	}
	return p.reportHiddenValues(file.entry, "it lies outside the table's folder")
}
