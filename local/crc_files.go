package local

import (
	"cmp"
	"path"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// crcFiles removes the checksum files that Hadoop keeps beside data files, when an effect
// replaces such a data file. Spark refuses a file that does not match its .crc file, but
// accepts one that has none.
//
// This type handles single files, whose .crc file is removed after Apply. In a folder table
// the removal is part of the atomic change: see [memberStager].
type crcFiles struct {
	fs     vfs.FS
	policy writePolicy
}

const (
	crcMagic = "crc\x00"

	// crcNote is stored in plans, and Apply looks for it. Its text must not change.
	crcNote = "the .crc file that Hadoop keeps beside it is removed"
)

// crcPath returns where Hadoop keeps the checksums of a file.
func crcPath(file string) string {
	folder, name := path.Split(file)
	return folder + "." + name + ".crc"
}

// planRemoval looks for a .crc file beside the file that item writes. If there is one, it records the removal in item.
func (c crcFiles) planRemoval(item *effects.Item) {
	if crc := crcPath(cmp.Or(item.Destination, item.Path)); c.isRemovable(crc) {
		item.Notes = append(item.Notes, crcNote)
		item.Removes = append(item.Removes, crc)
	}
}

// removePlanned removes the .crc files that the applied items of a plan recorded. It keeps a .crc
// file that the plan itself wrote.
func (c crcFiles) removePlanned(plan *effects.Plan, outcomes []effects.Outcome) {
	stale := map[string]bool{}
	var written []string
	note := func(item *effects.Item, status effects.Status) {
		path := cmp.Or(item.Destination, item.Path)
		written = append(written, path)
		if status == effects.Applied && slices.Contains(item.Notes, crcNote) {
			stale[crcPath(path)] = true
		}
	}
	for i, outcome := range outcomes {
		item := &plan.Items[i]
		note(item, outcome.Status)
		for step := range item.Items {
			note(&item.Items[step], outcome.Status)
		}
	}
	for _, path := range written {
		delete(stale, path)
	}
	for crc := range stale {
		if !c.isRemovable(crc) {
			continue
		}
		if err := c.fs.Remove(crc); err == nil {
			_ = c.fs.SyncDir(path.Dir(crc)) // The item is applied, whatever becomes of its .crc file.
		}
	}
}

// isRemovable reports whether name is a Hadoop checksum file that effects may change. It is
// false for a user's own file that merely has such a name.
func (c crcFiles) isRemovable(name string) bool {
	if info, err := c.fs.Lstat(name); err != nil || !info.Mode.IsRegular() || c.policy.check(name) != nil {
		return false
	}
	file, err := c.fs.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, len(crcMagic))
	_, err = file.ReadAt(magic, 0)
	return err == nil && string(magic) == crcMagic
}
