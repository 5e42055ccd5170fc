package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Expire stages the removal of the snapshots from before a time, and of the files that only they
// need. Each branch keeps at least its last keep snapshots, and every tag stays. If before or keep
// is zero, the table's properties decide, and their defaults are five days and one snapshot.
//
// It removes no file outside the table's folder. It removes old metadata files only if the table
// has write.metadata.delete-after-commit.enabled set to true.
func (t *table) Expire(ctx context.Context, to formats.Commit, before time.Time, keep int) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if err := checkGCEnabled(t); err != nil {
		return formats.CommitResult{}, err
	}
	policy := retentionFromProperties(t.meta, tx.nowMillis)
	if !before.IsZero() {
		policy.olderThan = before
	}
	policy.minSnapshots = cmp.Or(int64(keep), policy.minSnapshots)
	if tx.result.Removed, err = tx.expireSnapshots(policy); err != nil {
		return formats.CommitResult{}, err
	}
	return tx.finish(policy.olderThan)
}

// checkGCEnabled refuses a table whose files must not be removed.
func checkGCEnabled(t *table) error {
	if strings.EqualFold(t.meta.properties["gc.enabled"], "false") {
		return connector.Errorf(connector.ErrUnsupported, "%s has gc.enabled set to false: other tables may share its files", t.folder.Path)
	}
	return nil
}

// The table properties that say which snapshots expire.
const (
	maxSnapshotAgeProperty = "history.expire.max-snapshot-age-ms"
	minSnapshotsProperty   = "history.expire.min-snapshots-to-keep"
)

// A retentionPolicy says which snapshots expire. A tagged snapshot never does.
type retentionPolicy struct {
	olderThan    time.Time // snapshots from before this time expire
	minSnapshots int64     // except for this many of the latest on each branch

	// limitsMain leaves the main branch only its latest minSnapshots, however recent the others are.
	// Any other branch then keeps all of its snapshots, unless it has rules of its own.
	limitsMain bool
}

// retentionFromProperties returns the table's own policy, with Iceberg's defaults for what it does not set.
func retentionFromProperties(meta *tableMetadata, nowMillis int64) retentionPolicy {
	const defaultMaxAge = 5 * 24 * time.Hour
	return retentionPolicy{
		olderThan:    time.UnixMilli(nowMillis - meta.positiveProperty(maxSnapshotAgeProperty, defaultMaxAge.Milliseconds())),
		minSnapshots: meta.positiveProperty(minSnapshotsProperty, 1),
	}
}

// retained returns, for the ID of every snapshot of a table, whether it stays.
func (p retentionPolicy) retained(meta *tableMetadata, nowMillis int64) (map[int64]bool, error) {
	var refs map[string]snapshotRef
	if err := meta.get("refs", &refs); err != nil {
		return nil, err
	}
	kept, byID := map[int64]bool{}, map[int64]*snapshot{}
	for _, s := range meta.snapshots {
		byID[s.ID] = s
		kept[s.ID] = !time.UnixMilli(s.TimestampMillis).Before(p.olderThan)
	}
	if p.limitsMain {
		for _, s := range ancestry(byID, meta.currentSnapshotID) {
			kept[s.ID] = false
		}
	}
	keepLatest := func(ref snapshotRef, count int64) {
		for n, s := range ancestry(byID, ref.SnapshotID) {
			if int64(n) < count || nowMillis-s.TimestampMillis < ref.MaxSnapshotAgeMillis {
				kept[s.ID] = true
			}
			if ref.Type == "tag" { // A tag keeps no ancestors.
				return
			}
		}
	}
	keepLatest(snapshotRef{SnapshotID: meta.currentSnapshotID}, p.minSnapshots)
	for name, ref := range refs {
		hasRules := ref.MinSnapshotsToKeep != 0 || ref.MaxSnapshotAgeMillis != 0
		if p.limitsMain && name != mainBranch && !hasRules {
			ref.MinSnapshotsToKeep = math.MaxInt64
		}
		keepLatest(ref, max(p.minSnapshots, ref.MinSnapshotsToKeep))
	}
	return kept, nil
}

// ancestry returns a snapshot and its ancestors, the newest first, as far back as they have not expired.
func ancestry(byID map[int64]*snapshot, id int64) (line []*snapshot) {
	// The limit on the length ends a cycle in damaged metadata.
	for s := byID[id]; s != nil && len(line) < len(byID); s = byID[*s.ParentID] {
		line = append(line, s)
		if s.ParentID == nil {
			break
		}
	}
	return line
}

// expireSnapshots removes the snapshots that a policy does not keep, retires the files that only
// they need, and returns how many files those are.
func (tx *transaction) expireSnapshots(policy retentionPolicy) (files int, _ error) {
	kept, err := policy.retained(tx.base.meta, tx.nowMillis)
	if err != nil {
		return 0, err
	}
	unneeded, err := unneededFiles(tx.reader.manifests, kept)
	if err != nil {
		return 0, err
	}
	// A snapshot that this commit adds has only new files and files of the current snapshot, which is kept.
	kept[tx.result.Snapshot] = true
	if err := tx.removeSnapshots(kept); err != nil {
		return 0, err
	}
	return len(unneeded), retireAll(tx.target.Stage, unneeded)
}

// unneededFiles returns the paths in the table's folder that an expiring snapshot refers to and no kept one does.
func unneededFiles(reader *manifestReader, kept map[int64]bool) ([]string, error) {
	if !slices.Contains(slices.Collect(maps.Values(kept)), false) {
		return nil, nil
	}
	needed := map[string]bool{} // by path, since one file can have several locations
	err := walkTableFiles(reader, kept, func(file referencedFile) {
		if name, inside := reader.files.paths.resolveInTable(file.location); inside {
			needed[name] = needed[name] || file.kept
		}
	})
	maps.DeleteFunc(needed, func(_ string, isNeeded bool) bool { return isNeeded })
	return slices.Sorted(maps.Keys(needed)), err
}

// A referencedFile is a file that a snapshot refers to.
type referencedFile struct {
	location string
	entry    *manifestEntry // nil unless it is a data file or a delete file
	kept     bool           // the reference is from a snapshot that stays
}

// walkTableFiles calls visit for the manifest lists, manifests, live data and delete files, and
// statistics files of all snapshots. It reads each manifest once, but may visit other files several times.
func walkTableFiles(reader *manifestReader, kept map[int64]bool, visit func(referencedFile)) error {
	var manifests []ice.ManifestFile
	manifestKept := map[string]bool{}
	err := reader.forEachList(reader.meta.snapshots, func(s *snapshot, list []ice.ManifestFile) error {
		if s.ManifestList != "" {
			visit(referencedFile{location: s.ManifestList, kept: kept[s.ID]})
		}
		for _, m := range list {
			wasKept, seen := manifestKept[m.FilePath()]
			if !seen {
				manifests = append(manifests, m)
			}
			manifestKept[m.FilePath()] = wasKept || kept[s.ID]
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = reader.forEach(manifests, func(m ice.ManifestFile, entries []*manifestEntry) {
		isKept := manifestKept[m.FilePath()]
		visit(referencedFile{location: m.FilePath(), kept: isKept})
		for _, e := range entries {
			visit(referencedFile{location: e.FilePath(), entry: e, kept: isKept})
		}
	})
	if err != nil {
		return err
	}
	for _, key := range statisticsKeys {
		var files []statisticsFile
		if err := reader.meta.get(key, &files); err != nil {
			return err
		}
		for _, f := range files {
			visit(referencedFile{location: f.Location, kept: kept[f.SnapshotID]})
		}
	}
	return nil
}

// removeSnapshots removes from the next metadata every snapshot that is not kept, with its log
// entries and its statistics.
func (tx *transaction) removeSnapshots(kept map[int64]bool) error {
	for _, s := range tx.base.Snapshots() {
		if !kept[s.ID] {
			tx.result.Expired = append(tx.result.Expired, effects.ExpiredSnapshot{ID: s.ID, Time: s.Time, Operation: s.Operation})
		}
	}

	for _, key := range append([]string{"snapshots", "snapshot-log"}, statisticsKeys...) {
		var items []json.RawMessage
		var owners []snapshotLogEntry // Every kind of item has a "snapshot-id".
		if err := cmp.Or(tx.next.get(key, &items), tx.next.get(key, &owners)); err != nil {
			return tx.base.meta.errDamaged("%v", err)
		}
		if items == nil {
			continue
		}
		remaining := items[:0]
		for i, item := range items {
			if kept[owners[i].SnapshotID] {
				remaining = append(remaining, item)
			} else if key == "snapshot-log" {
				// The log must have no gap, or time travel would find a snapshot that was no longer current.
				remaining = remaining[:0]
			}
		}
		tx.next.set(key, remaining)
	}
	return nil
}
