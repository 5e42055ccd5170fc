package iceberg

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// The table properties that maintenance sets.
const (
	// maintainedProperty is the table's last sequence number when it was last maintained.
	maintainedProperty = "berth.maintenance.sequence-number"

	// keepProperty is how many snapshots the main branch keeps, if the table has no history.expire properties.
	keepProperty = "berth.maintenance.keep-snapshots"
)

const (
	maintenanceInterval        = 20        // in snapshots
	maintainedPreviousVersions = 10        // how many earlier metadata files a table with keepProperty keeps
	minFilesToMerge            = 4         // fewer data files or manifests are not worth a snapshot
	tinyFileBytes              = 256 << 10 // a file of this size is always cheap to copy
)

// MaintenanceDue reports whether enough snapshots have been added since Maintain last ran.
func (t *table) MaintenanceDue() bool {
	added := t.meta.lastSequenceNumber - t.meta.positiveProperty(maintainedProperty, 0)
	return added >= maintenanceInterval && t.CheckWritable() == nil
}

// Maintain stages the routine maintenance of a table as one commit. It merges small data files and
// manifests, and expires snapshots by the first of these rules that applies:
//
//   - gc.enabled is false: no snapshot expires.
//   - A history.expire property is set: snapshots expire as Expire does by default.
//   - berth.maintenance.keep-snapshots is set: the main branch keeps that many snapshots.
//
// If none applies, no snapshot expires. The first maintenance of a table sets
// berth.maintenance.keep-snapshots to keep, unless keep is 0.
func (t *table) Maintain(ctx context.Context, to formats.Commit, keep int) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if t.meta.properties[maintainedProperty] != "" {
		keep = 0 // If keepProperty is missing now, the table's owner has removed it.
	}
	limit := t.meta.positiveProperty(keepProperty, int64(keep))
	if limit > 0 {
		tx.next.setProperty(keepProperty, strconv.FormatInt(limit, 10))
		tx.previousVersions = maintainedPreviousVersions
	}
	if err := tx.mergeSmallFiles(); err != nil {
		return formats.CommitResult{}, err
	}

	policy := retentionFromProperties(t.meta, tx.nowMillis)
	if t.meta.properties[maxSnapshotAgeProperty] == "" && t.meta.properties[minSnapshotsProperty] == "" {
		policy.minSnapshots, policy.limitsMain = limit, true
	}
	if checkGCEnabled(t) == nil && policy.minSnapshots > 0 {
		if _, err := tx.expireSnapshots(policy); err != nil {
			return formats.CommitResult{}, err
		}
	}
	sequenceNumber := t.meta.lastSequenceNumber
	if tx.result.Snapshot != 0 {
		sequenceNumber++
	}
	tx.next.setProperty(maintainedProperty, strconv.FormatInt(sequenceNumber, 10))
	return tx.finish(time.Time{})
}

// mergeSmallFiles adds a snapshot with fewer data files and manifests, if there are enough to merge.
func (tx *transaction) mergeSmallFiles() error {
	plan, err := tx.reader.planner.planAll()
	if err != nil {
		return err
	}
	tasks := filesToMerge(plan.tasks, tx.spec.ID, tx.targetFileSize())
	smallManifests := 0
	for _, m := range plan.manifests {
		if m.Length() < smallManifestBytes {
			smallManifests++
		}
	}
	if len(tasks) == 0 && smallManifests < minFilesToMerge {
		return nil
	}
	update, err := tx.rewriteFiles(plan, tasks)
	if err != nil {
		return err
	}
	_, err = tx.addSnapshot(update)
	return err
}

// filesToMerge returns the small files of one spec that are worth copying, partition by partition
// and the oldest first.
//
// A file is copied only together with smaller files that have at least as many bytes in total.
// Every copy therefore at least doubles the size of the file that a row is in, so a row is copied a
// few times in its life, and not at every maintenance.
func filesToMerge(all []*scanTask, specID int, targetSize int64) (tasks []*scanTask) {
	candidates := slices.DeleteFunc(slices.Clone(all), func(t *scanTask) bool {
		return t.FileSizeBytes() >= targetSize/2 || t.spec.ID != specID
	})
	for _, group := range groupBy(candidates, (*scanTask).partitionKey) {
		bySize := slices.SortedFunc(slices.Values(group), func(a, b *scanTask) int { return cmp.Compare(a.FileSizeBytes(), b.FileSizeBytes()) })
		var smallerBytes, sizeLimit int64
		for _, t := range bySize {
			if t.FileSizeBytes() <= max(smallerBytes, tinyFileBytes) {
				sizeLimit = t.FileSizeBytes()
			}
			smallerBytes += t.FileSizeBytes()
		}
		group = slices.DeleteFunc(group, func(t *scanTask) bool { return t.FileSizeBytes() > sizeLimit })
		if len(group) >= minFilesToMerge {
			tasks = append(tasks, group...)
		}
	}
	return tasks
}

// Creator returns the [formats.Commit.Effect] of the change that created the table. It returns "" if another
// engine created the table, or if that is no longer known, as after the first snapshot has expired.
func (t *table) Creator() string {
	first := find(t.meta.snapshots, func(s *snapshot) bool { return s.SequenceNumber == 1 && s.ParentID == nil })
	if first == nil || !first.isFromBerth() || !wasCreatedWith(first, t.meta, t.versions.current) {
		return ""
	}
	return first.summary()[EffectKey]
}

// wasCreatedWith reports whether a table's first snapshot came with its first metadata file. Berth
// creates a table in that way, whereas other engines create it empty.
func wasCreatedWith(first *snapshot, meta *tableMetadata, current metadataFile) bool {
	if int64(current.version) == meta.lastSequenceNumber { // Every metadata file has added a snapshot.
		return true
	}
	if !meta.deletesOldMetadata() { // newTable sets that property.
		return false
	}
	var log []metadataLogEntry
	_ = meta.get("metadata-log", &log) // If the log is damaged, the properties decide.
	if len(log) > 0 && path.Base(log[0].Location) == fileSystemVersion(1).name {
		return log[0].TimestampMillis == first.TimestampMillis
	}
	for name := range meta.properties {
		if name != deleteAfterCommitProperty && name != checkpointProperty {
			return false
		}
	}
	return true
}
