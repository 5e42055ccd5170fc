package iceberg

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// A commit merges the small manifests of a table once there are many, so that a
// table which is appended to all day is planned from few files.
const (
	manyManifests = 32
	smallManifest = 256 << 10
)

// A revision is what one snapshot changes.
type revision struct {
	operation      string
	manifests      []*manifest // of its parent
	added, removed []*entry    // removed are entries of manifests
	merge          bool        // however few the small manifests are
}

// commit stages the manifests and the metadata of the next snapshot.
func (d *draft) commit(r revision) (Result, error) {
	if _, err := d.addSnapshot(r); err != nil {
		return Result{}, err
	}
	return d.finish(time.Time{})
}

// addSnapshot stages the manifests of the next snapshot, makes it the current one
// in the next metadata, and returns its manifest list.
func (d *draft) addSnapshot(r revision) ([]*manifest, error) {
	s := &snapshot{ID: rand.Int64N(1<<63-1) + 1, Sequence: d.meta.lastSequence + 1, Time: d.now, Schema: &d.schema.ID}
	if d.snapshot != nil {
		s.Parent = &d.snapshot.ID
	}
	d.mapConvertedColumns()
	if err := d.keepCheckpoint(); err != nil {
		return nil, err
	}
	list, err := d.revise(s, r)
	if err != nil {
		return nil, err
	}
	if s.ManifestList, err = d.writeManifestList(s, list); err != nil {
		return nil, err
	}
	s.Summary = jsonOf(d.summarize(r))

	var refs map[string]document
	if get(d.next, "refs", &refs, &err); err != nil {
		return nil, d.badMetadata("%v", err)
	}
	if refs == nil {
		refs = map[string]document{}
	}
	if refs["main"] == nil {
		refs["main"] = document{"type": jsonOf("branch")}
	}
	refs["main"]["snapshot-id"] = jsonOf(s.ID)
	d.next["refs"], d.next["current-snapshot-id"], d.next["last-sequence-number"] = jsonOf(refs), jsonOf(s.ID), jsonOf(s.Sequence)
	d.next.push("snapshots", jsonOf(s))
	d.next.push("snapshot-log", jsonOf(logEntry{s.ID, s.Time}))
	d.result.Snapshot = s.ID
	return list, nil
}

// revise returns the manifests of s, the newest first. It writes again those
// that lose a file, and carries the others over.
func (d *draft) revise(s *snapshot, r revision) (list []*manifest, _ error) {
	type group struct {
		content int64
		spec    int
	}
	removed, touched := map[string]bool{}, map[string]bool{} // by location
	for _, e := range r.removed {
		removed[e.location], touched[e.manifest.location] = true, true
	}
	small := map[group][]*manifest{}
	for _, m := range r.manifests {
		if m.size < smallManifest && m.live() > 0 && d.isWritable(m) {
			small[group{m.content, m.spec}] = append(small[group{m.content, m.spec}], m)
		}
	}
	for _, manifests := range small {
		for _, m := range manifests {
			touched[m.location] = touched[m.location] || len(manifests) >= manyManifests || r.merge && len(manifests) > 1
		}
	}
	var rewritten, carried []*manifest
	for _, m := range r.manifests {
		// The entry of a file that an earlier snapshot deleted may have its bounds and its partition.
		hasTraces := m.files[deleted] > 0 && (d.purging || r.merge && d.isWritable(m))
		if touched[m.location] || !m.isCounted() || hasTraces && m.live() > 0 {
			rewritten = append(rewritten, m)
		} else if m.live() > 0 {
			carried = append(carried, m)
		}
	}
	slices.Reverse(rewritten)
	var entries []*entry
	if err := d.eachManifest(rewritten, func(_ *manifest, live []*entry) { entries = append(entries, live...) }); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.status = existing; removed[e.location] {
			e.status, e.lows, e.highs = deleted, nil, nil // Bounds are values of rows that are gone.
		}
	}
	if d.purging { // Deleted entries serve only readers of the parent snapshot, which a purge ends.
		entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.status == deleted })
	}
	order := func(a, b *entry) int {
		return cmp.Or(cmp.Compare(min(a.content, 1), min(b.content, 1)), cmp.Compare(a.spec.ID, b.spec.ID))
	}
	entries = append(entries, r.added...)
	for slices.SortStableFunc(entries, order); len(entries) > 0; {
		n := 1
		for n < len(entries) && order(entries[0], entries[n]) == 0 {
			n++
		}
		written, err := d.writeManifests(s, entries[:n])
		if err != nil {
			return nil, err
		}
		list, entries = append(list, written...), entries[n:]
	}
	return append(list, carried...), nil
}

// isWritable tells whether the entries of a manifest can be written to another.
func (d *draft) isWritable(m *manifest) bool {
	spec := d.meta.spec(m.spec)
	return spec != nil && spec.checkWritable() == nil
}
