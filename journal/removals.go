package journal

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// listRemovals shows in the plan all that a commit or a group removes. The list is
// made from the item itself, so that no caller can remove a file and leave it out.
func (d *Draft) listRemovals(it *item, shown *effects.Item) error {
	removed := map[string]bool{}
	for _, part := range it.Table.all() {
		if part.isRemoval() {
			removed[part.place()] = true
		}
	}
	emptied, err := d.j.findEmptied(it, maps.Clone(removed))
	if err != nil {
		return err
	}
	for _, dir := range emptied {
		removed[string(dir)+"/"] = true
	}
	it.Table.Emptied = emptied
	shown.Removes = slices.Sorted(maps.Keys(removed))
	return nil
}

// isPartitionFolder tells whether a folder is named key=value, so that its name is data.
func isPartitionFolder(dir string) bool { return strings.Contains(path.Base(dir), "=") }

// findEmptied returns the partition folders that are empty once some files are
// gone, children before parents. It adds them to gone. For a commit that purges, it
// includes those that earlier removals have left empty.
func (j *Journal) findEmptied(it *item, gone map[string]bool) (emptied []name, _ error) {
	table := string(it.Table.Folder)
	candidates := map[string]bool{}
	for file := range gone {
		for dir := path.Dir(file); within(dir, table) && isPartitionFolder(dir); dir = path.Dir(dir) {
			candidates[dir] = true
		}
	}
	if it.Purge && it.isCommit() {
		if err := j.addPartitionFolders(table, candidates); err != nil {
			return nil, err
		}
	}
	for _, part := range it.parts() {
		if part.isPut() {
			for dir := range ancestors(part.place()) {
				delete(candidates, dir)
			}
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(candidates))) {
		entries, err := j.fs.ReadDir(dir)
		if ignore(err, fs.ErrNotExist) != nil {
			return nil, err
		}
		if !slices.ContainsFunc(entries, func(e vfs.Entry) bool { return !gone[path.Join(dir, e.Name)] }) {
			gone[dir] = true
			emptied = append(emptied, name(dir))
		}
	}
	return emptied, nil
}

// addPartitionFolders adds to found all the partition folders below dir.
func (j *Journal) addPartitionFolders(dir string, found map[string]bool) error {
	entries, err := j.fs.ReadDir(dir)
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	for _, e := range entries {
		if !e.Mode.IsDir() || strings.EqualFold(e.Name, vfs.Private) {
			continue
		}
		child := path.Join(dir, e.Name)
		if isPartitionFolder(child) {
			found[child] = true
		}
		if err := j.addPartitionFolders(child, found); err != nil {
			return err
		}
	}
	return nil
}

// removeEmptied durably removes the partition folders that an applied item has left
// empty. A folder stays if another writer has put something in it since Preview.
func (j *Journal) removeEmptied(it *item) error {
	if it.State != applied {
		return nil
	}
	var parents []string
	for _, emptied := range it.Table.Emptied {
		dir := string(emptied)
		info, found, err := j.look(dir)
		if err == nil && found && info.Mode.IsDir() {
			if err = j.fs.Remove(dir); err != nil {
				if entries, _ := j.fs.ReadDir(dir); len(entries) > 0 {
					continue
				}
			}
		}
		if ignore(err, fs.ErrNotExist) != nil {
			return err
		}
		parents = append(parents, path.Dir(dir))
	}
	return j.syncExisting(parents)
}
