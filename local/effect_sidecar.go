package local

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// A sidecar holds the checksums that Hadoop keeps beside a file. Spark refuses a
// file that no longer matches them, and does not miss them.
const (
	sidecarMagic = "crc\x00"
	sidecarNote  = "the .crc file that Hadoop keeps beside it is removed"
)

func sidecarOf(file string) string {
	folder, name := path.Split(file)
	return folder + "." + name + ".crc"
}

// put stages new content for a file that is no member of a folder table.
func (p *preview) put(ctx context.Context, item *effects.Item, cond journal.Condition, content journal.Content) error {
	err := p.draft.Put(ctx, item, cond, content)
	if err == nil && item.Writes != nil {
		p.noteSidecar(item)
	}
	return err
}

// noteSidecar tells the user, and Apply, that the file which an item fills has a sidecar.
func (p *preview) noteSidecar(item *effects.Item) {
	if sidecar := sidecarOf(cmp.Or(item.Destination, item.Path)); p.isSidecar(sidecar) {
		item.Notes = append(item.Notes, sidecarNote)
		item.Removes = append(item.Removes, sidecar)
	}
}

// isSidecar is false for a user's own file of such a name, and for one that may not be changed.
func (c *Conn) isSidecar(name string) bool {
	if info, err := c.fs.Lstat(name); err != nil || !info.Mode.IsRegular() || c.checkWritable(name) != nil {
		return false
	}
	file, err := c.fs.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, len(sidecarMagic))
	_, err = file.ReadAt(magic, 0)
	return err == nil && string(magic) == sidecarMagic
}

// removeSidecars removes those that applied items have noted, unless the plan brought new ones.
func (c *Conn) removeSidecars(plan *effects.Plan, outcomes []effects.Outcome) {
	stale := map[string]bool{}
	for i, o := range outcomes {
		if o.Status == effects.Applied && slices.Contains(plan.Items[i].Notes, sidecarNote) {
			stale[sidecarOf(cmp.Or(o.Destination, o.Path))] = true
		}
	}
	for _, o := range outcomes {
		delete(stale, cmp.Or(o.Destination, o.Path))
	}
	for name := range stale {
		if c.isSidecar(name) && c.fs.Remove(name) == nil {
			_ = c.fs.SyncDir(path.Dir(name)) // The item is applied, whatever becomes of its sidecar.
		}
	}
}
