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

// listRemovals finds the partition directories that a commit or a group leaves empty, and sets
// planItem.Removes to those directories and every removed file. The list comes from the item itself,
// so no caller can remove a file that the plan does not show. removesDir is [GroupBuilder.RemovesDir].
func listRemovals(d disk, it *item, planItem *effects.Item, removesDir bool) error {
	removed := map[string]bool{}
	for _, part := range it.Table.allFiles() {
		if part.isRemoval() {
			removed[part.userPath()] = true
		}
	}
	emptied, err := findEmptiedDirs(d, it, removed, removesDir)
	if err != nil {
		return err
	}
	for _, dir := range emptied {
		removed[string(dir)+"/"] = true
	}
	it.Table.EmptiedDirs = emptied
	planItem.Removes = slices.Sorted(maps.Keys(removed))
	return nil
}

// isPartitionDir reports whether a directory is named key=value, so that its name is data.
func isPartitionDir(dir string) bool { return strings.Contains(path.Base(dir), "=") }

// findEmptiedDirs returns the table's partition directories that will be empty once removedFiles
// are gone, children before parents. For a commit that purges, it also returns the directories that earlier
// removals have left empty. If removesDir is set, it considers every directory of the table, and the table's own.
func findEmptiedDirs(d disk, it *item, removedFiles map[string]bool, removesDir bool) (emptied []storedPath, _ error) {
	tableDir := string(it.Table.Dir)
	candidates := map[string]bool{}
	for file := range removedFiles {
		for dir := path.Dir(file); isBelow(dir, tableDir) && isPartitionDir(dir); dir = path.Dir(dir) {
			candidates[dir] = true
		}
	}
	var err error
	switch {
	case removesDir && tableDir != ".":
		candidates[tableDir] = true
		err = addDirs(d, tableDir, func(string) bool { return true }, candidates)
	case it.Purge && it.isCommit():
		err = addDirs(d, tableDir, isPartitionDir, candidates)
	}
	if err != nil {
		return nil, err
	}
	for _, part := range it.parts() {
		if part.isPut() { // A directory that gains a file does not become empty.
			for dir := range ancestors(part.userPath()) {
				delete(candidates, dir)
			}
		}
	}

	gone := maps.Clone(removedFiles)
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(candidates))) {
		entries, err := d.ReadDir(dir)
		if ignore(err, fs.ErrNotExist) != nil {
			return nil, err
		}
		remains := func(e vfs.Entry) bool { return !gone[path.Join(dir, e.Name)] }
		if !slices.ContainsFunc(entries, remains) {
			gone[dir] = true
			emptied = append(emptied, storedPath(dir))
		}
	}
	return emptied, nil
}

// addDirs adds to found all the wanted directories below dir.
func addDirs(d disk, dir string, isWanted func(string) bool, found map[string]bool) error {
	entries, err := d.ReadDir(dir)
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	for _, e := range entries {
		if !e.Mode.IsDir() || strings.EqualFold(e.Name, vfs.Private) {
			continue
		}
		child := path.Join(dir, e.Name)
		if isWanted(child) {
			found[child] = true
		}
		if err := addDirs(d, child, isWanted, found); err != nil {
			return err
		}
	}
	return nil
}
