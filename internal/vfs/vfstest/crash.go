package vfstest

import (
	"bytes"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A change is one atomic update of directory entries, such as a rename.
type change struct {
	entries  []entry
	unsynced []*node // the folders that have yet to be synced
}

// change sets entries, and updates the timestamps that a real system would.
func (s *Sim) change(entries ...entry) {
	c, now := &change{entries: entries}, s.tick()
	for _, e := range entries {
		for _, n := range []*node{e.dir, e.node, e.dir.entries[e.base]} {
			if n != nil {
				n.info.Changed = now
			}
		}
		e.dir.info.Modified = now
		c.unsynced = append(c.unsynced, e.dir)
	}
	c.apply()
	s.changes = append(s.changes, c)
}

func (c *change) apply() {
	for _, e := range c.entries {
		if e.dir.entries[e.base] = e.node; e.node == nil {
			delete(e.dir.entries, e.base)
		}
	}
}

// SyncAll makes everything durable.
func (s *Sim) SyncAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = nil
	s.root.walk(func(n *node) { n.durable, n.checkpoint = n.data, maps.Clone(n.entries) })
}

// Kill returns a copy as it would be if every process died now: nothing is lost
// yet, nothing more is durable, and no lock is held.
func (s *Sim) Kill() *Sim {
	copied, _ := s.clone()
	return &Sim{Frozen: s.Frozen, disk: copied}
}

// clone returns a deep copy of d without its locks and open files, and all the nodes of that copy.
func (d *disk) clone() (*disk, []*node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var (
		copies   = map[*node]*node{nil: nil}
		all      []*node
		copyNode func(*node) *node
	)
	folder := func(entries map[string]*node) map[string]*node {
		entries = maps.Clone(entries)
		for _, base := range slices.Sorted(maps.Keys(entries)) {
			entries[base] = copyNode(entries[base])
		}
		return entries
	}
	copyNode = func(n *node) *node {
		t, done := copies[n]
		if !done {
			t = new(*n)
			copies[n], all = t, append(all, t)
			t.data, t.entries, t.checkpoint = slices.Clip(n.data), folder(n.entries), folder(n.checkpoint)
		}
		return t
	}
	copied := newDisk(copyNode(d.root), d.clock)
	for _, c := range d.changes {
		t := new(change)
		for _, e := range c.entries {
			t.entries = append(t.entries, entry{copyNode(e.dir), e.base, copyNode(e.node)})
		}
		for _, dir := range c.unsynced {
			t.unsynced = append(t.unsynced, copyNode(dir))
		}
		copied.changes = append(copied.changes, t)
	}
	return copied, all
}

// PowerCuts returns copies as a power cut now might leave them: one for each
// subset of the unsynced changes. If there are more than limit subsets, it picks limit
// of them at random. The first copy loses all that it can, and the second keeps every name.
func (s *Sim) PowerCuts(random *rand.Rand, limit int) []*Sim {
	s.mu.Lock()
	unsynced := 0
	for _, c := range s.changes {
		unsynced += min(len(c.unsynced), 1)
	}
	s.mu.Unlock()
	subsets := uint64(1) << min(unsynced, 63)
	cuts := make([]*Sim, min(subsets, uint64(limit)))
	for i := range cuts {
		var kept uint64 // one bit for each unsynced change
		switch {
		case i == 0:
			kept = 0
		case i == 1:
			kept = math.MaxUint64
		case subsets > uint64(limit):
			kept = random.Uint64()
		default:
			kept = uint64(i) - 1
		}
		cuts[i] = &Sim{Frozen: s.Frozen, disk: s.cut(kept, random)}
		cuts[i].SyncAll()
	}
	return cuts
}

// cut returns a copy after a power cut, which keeps the unsynced changes whose bits are set in kept.
func (d *disk) cut(kept uint64, random *rand.Rand) *disk {
	copied, nodes := d.clone()
	for _, n := range nodes {
		if n.entries != nil {
			clear(n.entries)
			maps.Copy(n.entries, n.checkpoint)
		}
		if kept == 0 {
			n.data = slices.Clip(n.durable)
		} else if !bytes.Equal(n.data, n.durable) {
			n.data = tear(n.data, random)
		}
		n.syncFailed = false
	}
	for _, c := range copied.changes {
		if len(c.unsynced) == 0 || kept&1 == 1 {
			c.apply()
		}
		if len(c.unsynced) > 0 {
			kept = bits.RotateLeft64(kept, -1)
		}
	}
	return copied
}

// tear returns data whole, truncated, or with a hole of zeros.
func tear(data []byte, random *rand.Rand) []byte {
	torn, at := bytes.Clone(data), random.IntN(len(data)+1)
	switch random.IntN(3) {
	case 0:
		torn = torn[:at]
	case 1:
		clear(torn[at/2 : at])
	}
	return torn
}
