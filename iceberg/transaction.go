package iceberg

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A transaction stages one commit. Its user writes data files, adds at most one snapshot, makes any
// other changes to the next metadata, and then calls finish. Nothing is published by this package.
type transaction struct {
	base   *table // the version that the commit builds on
	reader *tableReader
	target formats.Commit
	stager *fileStager

	next      jsonObject // the next metadata file
	nowMillis int64      // never before the last commit
	result    formats.CommitResult

	// New rows are written with this schema and this spec.
	schema *schema
	spec   *partitionSpec

	// purging makes the commit keep no record of earlier files or earlier metadata.
	purging bool

	// previousVersions is how many earlier metadata files are kept, unless a table property says so.
	previousVersions int64
}

// CheckWritable returns an error that gives the reason if the table can only be read.
func (t *table) CheckWritable() error {
	refuse := func(kind error, reason string) error {
		return connector.Errorf(kind, "%s cannot be written: %s", t.folder.Path, reason)
	}
	switch m := t.meta; {
	case t.options != formats.TimeTravel{}:
		return refuse(connector.ErrInvalid, `its entry sets "snapshot", "as_of" or "metadata", and so reads its past`)
	case t.versions.externalCatalog:
		return refuse(connector.ErrUnsupported, "another catalog owns it, and would not see the commit, so the table would fork; write through that catalog")
	case m.formatVersion == 1:
		return refuse(connector.ErrUnsupported, "it has format version 1, whose readers would not understand the manifests of version 2; upgrade it to 2")
	case m.formatVersion != writtenFormatVersion:
		return refuse(connector.ErrUnsupported, "it has format version 3, in which every commit must keep the lineage of each row; only version 2 is written")
	case t.versions.current.version == math.MaxInt:
		return refuse(connector.ErrUnsupported, "the version number of "+t.versions.current.name+" is too large to have a successor")
	case m.properties["encryption.key-id"] != "":
		return errEncrypted(t.folder)
	case t.versions.exists() && m.specByID(m.defaultSpecID) == nil:
		return m.errDamaged("it lacks its default partition spec")
	}
	return nil
}

// newTransaction starts a commit that builds on base. It fails if the table can only be read.
func newTransaction(ctx context.Context, base *table, to formats.Commit) (*transaction, error) {
	if err := base.CheckWritable(); err != nil {
		return nil, err
	}
	reader := base.newReader(ctx)
	tx := &transaction{
		base:             base,
		reader:           reader,
		target:           to,
		stager:           newFileStager(to.Stage, reader.files.paths),
		next:             maps.Clone(base.meta.raw),
		nowMillis:        max(time.Now().UnixMilli(), base.meta.lastUpdatedMillis),
		schema:           base.schema,
		spec:             base.meta.specByID(base.meta.defaultSpecID),
		previousVersions: 100,
	}
	if base.snapshot != nil {
		tx.result.Follows = base.snapshot.ID
	}
	return tx, nil
}

// targetFileSize returns the size at which a new data file is started. The default is a quarter of
// Iceberg's, because a delete copies every file that it touches.
func (tx *transaction) targetFileSize() int64 {
	size := int64(128 << 20)
	if tx.target.SmallFiles {
		size = 8 << 20
	}
	return tx.base.meta.positiveProperty("write.target-file-size-bytes", size)
}

// writeRows stages data files, and returns their entries.
func (tx *transaction) writeRows(rows batchSeq) ([]*manifestEntry, error) {
	if err := tx.spec.checkWritable(); err != nil {
		return nil, err
	}
	if err := checkReadable(tx.schema.columns); err != nil {
		return nil, err
	}
	partitioner, err := newPartitioner(tx.schema.columns, tx.spec)
	if err != nil {
		return nil, tx.base.meta.errDamaged("%v", err)
	}
	w := &dataWriter{
		ctx:            tx.reader.files.ctx,
		stager:         tx.stager,
		columns:        tx.schema.columns,
		spec:           tx.spec,
		targetFileSize: tx.targetFileSize(),
	}
	entries, err := w.write(rows, partitioner)
	for _, e := range entries {
		tx.result.Rows += e.Count()
	}
	return entries, err
}

// commit adds a snapshot and finishes the transaction.
func (tx *transaction) commit(update snapshotUpdate) (formats.CommitResult, error) {
	if _, err := tx.addSnapshot(update); err != nil {
		return formats.CommitResult{}, err
	}
	return tx.finish(time.Time{})
}

// addSnapshot stages the manifests of a new snapshot, and makes it the current one in the next
// metadata. It returns the snapshot's manifests.
func (tx *transaction) addSnapshot(update snapshotUpdate) ([]ice.ManifestFile, error) {
	meta, parent := tx.base.meta, tx.base.snapshot
	s := &snapshot{
		ID:              rand.Int64N(math.MaxInt64) + 1,
		SequenceNumber:  meta.lastSequenceNumber + 1,
		TimestampMillis: tx.nowMillis,
		SchemaID:        &tx.schema.ID,
	}
	if parent != nil {
		s.ParentID = &parent.ID
	}
	if tx.base.mapping != nil && len(tx.base.conversions) > 0 {
		tx.next.setNameMapping(mapConvertedColumns(tx.base.mapping, tx.base.conversions))
	}
	if err := tx.stageCheckpoint(); err != nil {
		return nil, err
	}

	writer := &manifestWriter{stager: tx.stager, snapshot: s, schemas: append(slices.Clone(meta.schemas), tx.schema), currentSpecID: tx.spec.ID}
	producer := snapshotProducer{update: update, meta: meta, reader: tx.reader.manifests, writer: writer, purging: tx.purging}
	manifests, err := producer.manifests()
	if err != nil {
		return nil, err
	}
	if s.ManifestList, err = writer.writeList(manifests); err != nil {
		return nil, err
	}
	s.Summary = toJSON(producer.summary(parent, tx.target.Effect))
	if err := tx.setCurrentSnapshot(s); err != nil {
		return nil, err
	}
	tx.result.Snapshot = s.ID
	tx.result.Added = int(countEntries(update.added)[dataFileCount])
	tx.result.Removed = int(countEntries(update.removed)[dataFileCount])
	return manifests, nil
}

func (tx *transaction) setCurrentSnapshot(s *snapshot) error {
	tx.next.set("last-sequence-number", s.SequenceNumber)
	tx.next.appendTo("snapshots", toJSON(s))
	return tx.pointMainAt(s.ID)
}

// pointMainAt makes a snapshot of the next metadata the head of the main branch.
func (tx *transaction) pointMainAt(id int64) error {
	var refs map[string]jsonObject
	if err := tx.next.get("refs", &refs); err != nil {
		return tx.base.meta.errDamaged("%v", err)
	}
	if refs == nil {
		refs = map[string]jsonObject{}
	}
	if refs[mainBranch] == nil {
		refs[mainBranch] = jsonObject{"type": toJSON("branch")}
	}
	refs[mainBranch].set("snapshot-id", id)
	tx.next.set("refs", refs)
	tx.next.set("current-snapshot-id", id)
	tx.next.appendTo("snapshot-log", toJSON(snapshotLogEntry{SnapshotID: id, TimestampMillis: tx.nowMillis}))
	return nil
}

// finish repairs the next metadata and stages it. If the table's properties allow that, it also
// retires the metadata files that drop out of the log, and those modified before retireBefore.
func (tx *transaction) finish(retireBefore time.Time) (formats.CommitResult, error) {
	if err := newRepairer(tx).repair(); err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.updateMetadataLog(retireBefore); err != nil {
		return formats.CommitResult{}, err
	}
	tx.next.set("last-updated-ms", tx.nowMillis)

	base, stage := tx.base, tx.target.Stage
	file := fileSystemVersion(base.versions.current.version + 1)
	if err := stage.Commit(metadataPath(base.folder, file.name), tx.next.encode()); err != nil {
		return formats.CommitResult{}, err
	}
	if err := stage.Hint(metadataPath(base.folder, versionHintName), []byte(strconv.Itoa(file.version))); err != nil {
		return formats.CommitResult{}, err
	}
	change, err := tx.stateChange()
	if err != nil {
		return formats.CommitResult{}, err
	}
	tx.result.Notes = tx.reader.notes.all()
	tx.result.Basis = toJSON(basis{
		MetadataFile:       base.versions.current.name,
		MetadataChecksum:   base.meta.checksum,
		TableUUID:          base.meta.uuid,
		LastSequenceNumber: base.meta.lastSequenceNumber,
		NewSnapshotID:      tx.result.Snapshot,
		Change:             change,
	})
	// Hadoop would check the new hint against the checksum of the old one.
	return tx.result, stage.Retire(metadataPath(base.folder, versionHintChecksumName))
}

// updateMetadataLog adds the current metadata file to the log, and retires the files that are no longer kept.
func (tx *transaction) updateMetadataLog(retireBefore time.Time) error {
	meta, versions := tx.base.meta, tx.base.versions
	var log []metadataLogEntry
	if err := meta.get("metadata-log", &log); err != nil {
		return err
	}
	if versions.exists() {
		location := tx.stager.paths.locationOf("metadata/" + versions.current.name)
		log = append(log, metadataLogEntry{Location: location, TimestampMillis: meta.lastUpdatedMillis})
	}
	keep := int(meta.positiveProperty("write.metadata.previous-versions-max", tx.previousVersions))
	log = log[max(len(log)-keep, 0):]
	if tx.purging {
		log = nil
	}
	for i, file := range versions.all {
		beyondLimit := i < len(versions.all)-keep // Files are counted, since version numbers may have gaps.
		outdated := file.version < versions.current.version && (beyondLimit || file.modified.Before(retireBefore))
		if tx.purging || outdated && meta.deletesOldMetadata() {
			if err := tx.target.Stage.Retire(metadataPath(tx.base.folder, file.name)); err != nil {
				return err
			}
			log = slices.DeleteFunc(log, func(entry metadataLogEntry) bool { return path.Base(entry.Location) == file.name })
		}
	}
	tx.next.set("metadata-log", append([]metadataLogEntry{}, log...)) // An empty log is [] and not null.
	return nil
}
