package iceberg

import (
	"cmp"
	"slices"

	ice "github.com/apache/iceberg-go"
)

// A commit merges small manifests once there are many of them, so that a table which is appended to
// all day can still be planned from a few files.
const (
	minManifestsToMerge = 32
	smallManifestBytes  = 256 << 10
)

// The operations that a snapshot's summary can name.
const (
	opAppend    = "append"
	opDelete    = "delete"
	opOverwrite = "overwrite"
	opReplace   = "replace" // changes files, but not rows
)

// A snapshotUpdate is how a new snapshot differs from its parent.
type snapshotUpdate struct {
	operation       string
	parentManifests []ice.ManifestFile
	added           []*manifestEntry
	removed         []*manifestEntry // read from parentManifests

	// compact merges small manifests however few there are, and drops their deleted entries.
	compact bool
}

// removalOfAll returns an update that removes every data file and delete file, given a plan of the whole table.
func removalOfAll(plan *scanPlan) snapshotUpdate {
	return snapshotUpdate{parentManifests: plan.manifests, removed: slices.Concat(plan.deleteFiles, entriesOf(plan.tasks))}
}

// A snapshotProducer makes the manifests and the summary of a new snapshot.
type snapshotProducer struct {
	update  snapshotUpdate
	meta    *tableMetadata
	reader  *manifestReader
	writer  *manifestWriter
	purging bool
}

// A manifestGroup identifies the entries that can share a manifest.
type manifestGroup struct {
	content ice.ManifestContent
	specID  int
}

// manifests stages the new manifests, and returns them followed by those that are carried over unchanged.
func (p snapshotProducer) manifests() (manifests []ice.ManifestFile, _ error) {
	rewritten, carried := p.splitParentManifests()
	slices.Reverse(rewritten) // Entries stay in the order in which they were added.
	entries, err := p.reader.allLiveEntries(rewritten)
	if err != nil {
		return nil, err
	}
	removed := map[string]bool{}
	for _, e := range p.update.removed {
		removed[e.FilePath()] = true
	}
	for _, e := range entries {
		e.status = ice.EntryStatusEXISTING
		if removed[e.FilePath()] {
			e.status = ice.EntryStatusDELETED
		}
	}
	if p.purging { // Deleted entries serve only readers of the parent snapshot, which a purge expires.
		entries = slices.DeleteFunc(entries, func(e *manifestEntry) bool { return e.status == ice.EntryStatusDELETED })
	}

	groups := groupBy(append(entries, p.update.added...), func(e *manifestEntry) manifestGroup {
		return manifestGroup{content: e.manifestContent(), specID: e.spec.ID}
	})
	slices.SortFunc(groups, func(a, b []*manifestEntry) int {
		return cmp.Or(cmp.Compare(a[0].manifestContent(), b[0].manifestContent()), cmp.Compare(a[0].spec.ID, b[0].spec.ID))
	})
	for _, group := range groups {
		written, err := p.writer.writeManifests(group)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, written...)
	}
	return append(manifests, carried...), nil
}

// splitParentManifests decides which of the parent's manifests are written again, and which are
// carried over. Those without live files are in neither list.
func (p snapshotProducer) splitParentManifests() (rewritten, carried []ice.ManifestFile) {
	mustRewrite := p.manifestsToMerge()
	for _, e := range p.update.removed {
		mustRewrite[e.manifestPath] = true
	}
	for _, m := range p.update.parentManifests {
		// The entry of a file that an earlier snapshot deleted still shows its partition, and may have its bounds.
		dropsDeletedEntries := m.DeletedDataFiles() > 0 && (p.purging || p.update.compact && p.canRewrite(m))
		switch {
		case mustRewrite[m.FilePath()] || !hasCounts(m):
			rewritten = append(rewritten, m)
		case liveFiles(m) == 0:
		case dropsDeletedEntries:
			rewritten = append(rewritten, m)
		default:
			carried = append(carried, m)
		}
	}
	return rewritten, carried
}

// manifestsToMerge returns the paths of the small manifests that have enough others to merge with.
func (p snapshotProducer) manifestsToMerge() map[string]bool {
	small := slices.DeleteFunc(slices.Clone(p.update.parentManifests), func(m ice.ManifestFile) bool {
		return m.Length() >= smallManifestBytes || liveFiles(m) == 0 || !p.canRewrite(m)
	})
	groups := groupBy(small, func(m ice.ManifestFile) manifestGroup {
		return manifestGroup{content: m.ManifestContent(), specID: int(m.PartitionSpecID())}
	})
	merged := map[string]bool{}
	for _, group := range groups {
		if len(group) >= minManifestsToMerge || p.update.compact && len(group) > 1 {
			for _, m := range group {
				merged[m.FilePath()] = true
			}
		}
	}
	return merged
}

// canRewrite reports whether the entries of a manifest can be written to a new one.
func (p snapshotProducer) canRewrite(m ice.ManifestFile) bool {
	spec := p.meta.specByID(int(m.PartitionSpecID()))
	return spec != nil && spec.checkWritable() == nil
}

// groupBy puts the items that have the same key in one group. Groups and their items keep the order of the input.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	positions := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		i, seen := positions[key]
		if !seen {
			i, positions[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
