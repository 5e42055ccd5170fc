package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// PurgeKept adds a purge of the table planItem.Table, which no longer exists. The item changes none of the
// user's files. It erases all that the journal holds of the table, as any purge does. It is a conflict if a
// file appears at the table's former path before Apply, because the purge has not searched that file.
//
// It adds nothing and returns false unless a plan that changed a table of that name still keeps files for an undo.
func (b *PlanBuilder) PurgeKept(ctx context.Context, planItem *effects.Item) (added bool, _ error) {
	paths, err := b.root.windows.pathsOfKeptTable(planItem.Table, b.root.opts.Allow)
	if len(paths) == 0 || err != nil {
		return false, err
	}
	planItem.Purge, planItem.Path = true, string(paths[0])
	addConditions := func(tx *TransactionBuilder) error {
		for _, path := range paths { // Each stands for the file at the path, and for all that is below it.
			files, err := b.root.disk.digestFileNames(string(path))
			if err != nil {
				return err
			}
			b.record.Undo.Dropped = append(b.record.Undo.Dropped, droppedTable{Item: tx.item.ID, Path: path, Files: files})
			tx.addCondition(&item{Table: &tableChange{Dir: path, IsGroup: true}, slot: tx.newSlot()})
		}
		return nil
	}
	if b.transaction == nil {
		return true, b.Transaction(ctx, planItem, addConditions)
	}
	if err := b.Nothing(ctx, planItem); err != nil {
		return true, err
	}
	return true, addConditions(b.transaction)
}

// pathsOfKeptTable returns the paths that a table has in the plans that keep files of it. It fails if allow
// refuses one of those files.
func (s *undoWindowStore) pathsOfKeptTable(name string, allow func(path string) error) (paths []storedPath, _ error) {
	err := s.forEachKept(func(plan keptPlan) error {
		if purged, err := s.wasPurged(plan.ID); purged || err != nil || !plan.keepsFiles(s.store.now()) {
			return err
		}
		for _, it := range inState(plan.Items, applied) {
			for _, step := range plan.stepsOf(it) {
				if step.Table != name || slices.Contains(paths, step.Path) {
					continue
				}
				for _, change := range it.fileChanges() {
					if file := change.userPath(); change.displacedFile() == nil || file != string(step.Path) && !isBelow(file, string(step.Path)) {
						continue
					}
					if err := allow(change.userPath()); err != nil {
						return err
					}
					paths = append(paths, step.Path)
				}
			}
		}
		return nil
	})
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// A droppedTable is the former path of a table whose kept files an item purges.
type droppedTable struct {
	Item  string     `json:"item"`
	Path  storedPath `json:"path"`
	Files string     `json:"files"` // as [disk.digestFileNames] gave it at Preview
}

// checkStillDropped fails with connector.ErrConflict if a dropped table that an item purges may be back.
func (p *undoPreparer) checkStillDropped(r *record, it *item) error {
	for _, dropped := range r.Undo.Dropped {
		if dropped.Item != it.ID {
			continue
		}
		switch files, err := p.disk.digestFileNames(string(dropped.Path)); {
		case err != nil:
			return err
		case files != dropped.Files:
			return conflictf("the table at %q had been dropped, and the files there have changed since the preview; purge it again", dropped.Path)
		}
	}
	return nil
}

// digestFileNames returns a digest of the names of the files at or below a path, which need not exist.
func (d disk) digestFileNames(name string) (string, error) {
	var names []string
	if err := d.walkFiles(name, func(file string, _ vfs.Info) { names = append(names, file) }); err != nil {
		return "", err
	}
	slices.Sort(names)
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return hex.EncodeToString(sum[:]), nil
}

// walkFiles calls visit for each regular file at or below a path, which need not exist. It follows no link.
func (d disk) walkFiles(name string, visit func(name string, info vfs.Info)) error {
	info, found, err := d.lookup(name)
	if !found {
		return err
	}
	for pending := []vfs.Entry{{Name: name, Info: info}}; len(pending) > 0; pending = pending[1:] {
		switch e := pending[0]; {
		case e.Mode.IsRegular():
			visit(e.Name, e.Info)
		case e.Mode.IsDir() && e.Name != vfs.Private:
			children, err := d.ReadDir(e.Name)
			if ignore(err, fs.ErrNotExist) != nil {
				return err
			}
			for _, child := range children {
				pending = append(pending, vfs.Entry{Name: path.Join(e.Name, child.Name), Info: child.Info})
			}
		}
	}
	return nil
}
