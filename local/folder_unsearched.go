package local

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// This file lists what a delete from a folder table did not search. It covers the folder as a whole.
// What was not searched within each file of the table, or member, is found by a [rowedit.Coverage].

// listMixedColumns adds to item each of the searched fields whose type differs between members.
func listMixedColumns(item *effects.Item, folder *folderTable, searched []int) {
	schema := folder.opened.Layout().Schema
	for _, field := range searched {
		if field < schema.NumFields() && folder.opened.FellBackToText(field) {
			reason := fmt.Sprintf(
				"its files disagree on the type of %q, so the column was compared as text, and the same value written in another way does not match", schema.Field(field).Name)
			item.Unsearched = append(item.Unsearched, effects.Unsearched{Path: folder.pinned.path, Reason: reason})
		}
	}
}

// listNonMembers adds to item each file under the table's path that is not a member, and that the item does not remove.
func listNonMembers(ctx context.Context, item *effects.Item, root *disk.Disk, folder *folderTable) error {
	excluded, err := root.ListExcluded(ctx, folder.table.Path, folder.pinned.FileSet)
	if err != nil {
		return err
	}
	removedCRCs := map[string]bool{}
	for _, changed := range item.Changes {
		removedCRCs[crcPath(changed.Path)] = true
	}
	for _, file := range excluded {
		if removedCRCs[file.Path] && file.Mode.IsRegular() {
			continue
		}
		reason := "not searched: " + exclusionReason(file, folder.pinned.Prefix())
		item.Unsearched = append(item.Unsearched, effects.Unsearched{Path: file.Path, Reason: reason})
	}
	slices.SortStableFunc(item.Unsearched, func(a, b effects.Unsearched) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

// exclusionReason says why a file is not a member of the table whose paths start with prefix.
func exclusionReason(file disk.Excluded, prefix string) string {
	switch {
	case file.Mode.IsDir():
		return "the folder cannot be listed"
	case filescan.IsIgnoredFile(path.Base(file.Path)):
		return "its name is that of a hidden, temporary or marker file"
	case isInSkippedFolder(strings.TrimPrefix(file.Path, prefix)):
		return "it lies in a hidden or temporary folder"
	case file.Mode&fs.ModeSymlink != 0:
		return "it is a link, and does not lead to a member"
	case !file.Mode.IsRegular():
		return "it is not a regular file"
	case !file.Matched:
		return "the glob matches its folder, but not the file"
	}
	return "its extension is unknown, or not that of the table's format"
}

// isInSkippedFolder reports whether a path, relative to its table, leads through a hidden or temporary folder.
func isInSkippedFolder(relative string) bool {
	parts := strings.Split(relative, "/")
	return slices.ContainsFunc(parts[:len(parts)-1], filescan.IsIgnoredFolder)
}
