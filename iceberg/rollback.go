package iceberg

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ formats.Reverter = (*table)(nil)

// CheckRevert implements [formats.Reverter].
func (t *table) CheckRevert(commits []formats.PastCommit) (created bool, _ error) {
	r := rollback{path: t.folder.Path, meta: t.meta, snapshot: t.snapshot}
	changes, err := r.revertibleChanges(commits)
	return err == nil && changes[0].Before == nil, err
}

// A rollback works out whether a table can go back to an earlier state, and what its metadata is then.
type rollback struct {
	path     string // of the table, for errors
	meta     *tableMetadata
	snapshot *snapshot // the current one; nil if there is none
}

// revertibleChanges returns what each of commits has changed, if the table can go back to where they started.
func (r rollback) revertibleChanges(commits []formats.PastCommit) (changes []*stateChange, _ error) {
	name := r.path
	isSameTable := true
	for _, commit := range commits {
		b, err := parseBasis(commit.Basis)
		switch {
		case err != nil:
			return nil, err
		case b.Change == nil:
			return nil, connector.Errorf(connector.ErrUnsupported, "an earlier version of Berth committed to %s, and did not record what a rollback needs", name)
		case b.Change.ExpiredSnapshots > 0:
			return nil, connector.Errorf(connector.ErrUnsupported, "it expired snapshots of %s, which are gone for good", name)
		}
		changes, isSameTable = append(changes, b.Change), isSameTable && b.TableUUID == r.meta.uuid
	}
	if len(changes) == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "no commit to %s is given", name)
	}
	if !isSameTable || !r.hasState(changes[len(changes)-1].After) {
		return nil, connector.Errorf(connector.ErrConflict, "%s has changed since, or the plan is already undone; undo the later plans first", name)
	}
	switch before := changes[0].Before; {
	case before == nil:
		return changes, r.checkNoOtherRefs()
	case before.SnapshotID != noSnapshot && r.meta.snapshotByID(before.SnapshotID) == nil:
		return nil, connector.Errorf(connector.ErrNotFound, "snapshot %d of %s, which has the earlier rows, has expired", before.SnapshotID, name)
	case r.meta.schemaByID(before.SchemaID) == nil || r.meta.specByID(before.SpecID) == nil:
		return nil, connector.Errorf(connector.ErrNotFound, "%s no longer has its earlier schema or partition spec", name)
	}
	return changes, nil
}

func (r rollback) hasState(want tableState) bool {
	state := r.meta.state()
	if want.SnapshotID == noSnapshot && r.snapshot.summary()[summaryKeys[dataFileCount].total] == "0" {
		state.SnapshotID = noSnapshot // See restoreSnapshot.
	}
	return state == want
}

// checkNoOtherRefs refuses to remove a table that someone has since given a tag or a branch.
func (r rollback) checkNoOtherRefs() error {
	var refs map[string]snapshotRef
	if err := r.meta.get("refs", &refs); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if name != mainBranch {
			return connector.Errorf(connector.ErrConflict, "%s has gained the %s %q since it was created", r.path, refs[name].Type, name)
		}
	}
	return nil
}

// Revert stages a rollback. It makes the earlier snapshot, schema, partition spec and sort order the current
// ones again, and restores the properties and the checkpoint. It writes no data file. The reverted
// snapshots stay in the table's history until they expire.
func (t *table) Revert(ctx context.Context, to formats.Commit, commits []formats.PastCommit) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	r := rollback{path: t.folder.Path, meta: t.meta, snapshot: t.snapshot}
	changes, err := r.revertibleChanges(commits)
	if err != nil {
		return formats.CommitResult{}, err
	}
	before := changes[0].Before
	if before == nil {
		return formats.CommitResult{}, connector.Errorf(connector.ErrInvalid, "%s did not exist before, so it has no state to go back to", t.folder.Path)
	}
	meta, mapping, err := r.earlierMetadata(*before, changes)
	if err != nil {
		return formats.CommitResult{}, err
	}
	restored := *t
	restored.meta, restored.snapshot, restored.schema = meta, meta.snapshotByID(meta.currentSnapshotID), meta.currentSchema()
	restored.mapping = mapping
	tx, err := newTransaction(ctx, &restored, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.restoreCheckpoint(before.Checkpoint, commits); err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.restoreSnapshot(before.SnapshotID); err != nil {
		return formats.CommitResult{}, err
	}
	result, err := tx.finish(time.Time{})
	result.Schema = arrowSchema(tx.schema.columns)
	if result.Snapshot == 0 && before.SnapshotID != t.snapshot.id() && before.SnapshotID != noSnapshot {
		result.Snapshot = before.SnapshotID
	}
	return result, err
}

// earlierMetadata returns metadata that has the schema, the partition spec, the sort order and the
// properties from before some changes, and its name mapping. It still has the current snapshot.
func (r rollback) earlierMetadata(before tableState, changes []*stateChange) (*tableMetadata, ice.NameMapping, error) {
	next, properties := maps.Clone(r.meta.raw), map[string]string{}
	maps.Copy(properties, r.meta.properties)
	for _, change := range slices.Backward(changes) {
		if err := cmp.Or(specList.restore(next, change.Spec), sortOrderList.restore(next, change.SortOrder)); err != nil {
			return nil, nil, connector.Errorf(connector.ErrInvalid, "the basis of a commit is damaged: %v", err)
		}
		for key, value := range change.Properties {
			if delete(properties, key); value != nil {
				properties[key] = *value
			}
		}
	}
	next.set("properties", properties)
	next.set("current-schema-id", before.SchemaID)
	next.set("default-spec-id", before.SpecID)
	if _, index := sortOrderList.find(next, before.SortOrderID); index >= 0 {
		next.set("default-sort-order-id", before.SortOrderID)
	}

	// Parsing the metadata again binds the partition specs to the earlier types.
	meta, err := parseMetadata(r.meta.path, next.encode())
	if err != nil {
		return nil, nil, err
	}
	meta.checksum = r.meta.checksum
	mapping, err := parseNameMapping(properties[nameMappingProperty])
	if err != nil {
		return nil, nil, meta.errDamaged("its earlier name mapping cannot be read: %v", err)
	}
	return meta, mapping, nil
}

// restoreSnapshot makes an earlier snapshot the current one.
//
// A table that had no snapshot gets an empty one instead. The snapshot log cannot say that there is none,
// so a read as of a later time would otherwise find the reverted rows.
func (tx *transaction) restoreSnapshot(id int64) error {
	switch id {
	case tx.base.snapshot.id():
		return nil
	case noSnapshot:
		plan, err := tx.reader.planner.planAll()
		if err != nil {
			return err
		}
		update := removalOfAll(plan)
		update.operation = opDelete
		_, err = tx.addSnapshot(update)
		return err
	}
	return tx.pointMainAt(id)
}

// restoreCheckpoint stages the file of an earlier checkpoint under its old name, and retires the current one.
func (tx *transaction) restoreCheckpoint(name string, commits []formats.PastCommit) error {
	if name == tx.base.stored.properties[checkpointProperty] {
		return nil
	}
	if err := tx.retireCheckpoint(); err != nil || !checkpointNamePattern().MatchString(name) {
		return err
	}
	if _, err := tx.reader.files.readPath(metadataPath(tx.base.folder, name)); !errors.Is(err, connector.ErrNotFound) {
		return err // The file is still there, because its commit could not remove it.
	}
	for _, commit := range commits {
		if text := string(commit.Saved); strings.HasSuffix(name, "-"+checkpointChecksum(text)+checkpointExtension) {
			return tx.writeCheckpoint(name, text)
		}
	}
	return connector.Errorf(connector.ErrNotFound,
		"the earlier checkpoint of %s was not saved, because it was missing or larger than %d bytes", tx.base.folder.Path, maxSavedCheckpoint)
}
