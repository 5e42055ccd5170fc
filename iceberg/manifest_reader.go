package iceberg

import (
	"errors"
	"slices"
	"strconv"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A manifestReader reads the manifest lists and the manifests of one table, and checks that they
// are complete. It is safe for concurrent use.
type manifestReader struct {
	files *fileIO
	meta  *tableMetadata
	notes *noteList
}

// An avroFile is a manifest or a manifest list that has been read and decompressed.
type avroFile struct {
	avroContainer
	name   string
	schema *normalizedSchema
}

// readAvro fails if the file has fewer than minSize bytes.
func (r *manifestReader) readAvro(location string, minSize int64) (avroFile, error) {
	input, err := r.files.openLocation(location)
	if err != nil {
		return avroFile{}, err
	}
	defer input.Close()
	file := avroFile{name: input.name}
	if input.Size() < minSize {
		return file, errDamaged(file.name, "it has %d bytes, and its manifest list says %d", input.Size(), minSize)
	}
	data, err := r.files.readRange(input, 0, input.Size())
	if err != nil {
		return file, err
	}
	file.avroContainer, err = unpackAvro(data, r.files.sizeLimit())
	if errors.Is(err, errAvroTooLarge) {
		return file, r.files.errTooLarge(file.name)
	}
	if err == nil {
		file.schema, err = normalizedSchemas.get(file.header[avroSchemaKey])
	}
	if err != nil {
		return file, errDamaged(file.name, "%v", err)
	}
	return file, nil
}

// forEach reads manifests on all cores, and calls visit with the live entries of each, in order.
func (r *manifestReader) forEach(manifests []ice.ManifestFile, visit func(ice.ManifestFile, []*manifestEntry)) error {
	return parallel.InOrder(r.files.ctx, manifests, r.liveEntries, func(m ice.ManifestFile, entries []*manifestEntry) error {
		visit(m, entries)
		return nil
	}, nil)
}

// allLiveEntries returns the live entries of several manifests, in order.
func (r *manifestReader) allLiveEntries(manifests []ice.ManifestFile) (all []*manifestEntry, _ error) {
	err := r.forEach(manifests, func(_ ice.ManifestFile, entries []*manifestEntry) { all = append(all, entries...) })
	return all, err
}

// liveEntries returns the entries of the files that a manifest keeps in the table.
func (r *manifestReader) liveEntries(m ice.ManifestFile) ([]*manifestEntry, error) {
	if m.KeyMetadata() != nil {
		return nil, errEncrypted(r.files.folder)
	}
	// Either the count or the length shows that a manifest is complete. The count is preferred,
	// because tools that move a table rewrite its manifests without updating their lengths.
	var minSize int64
	if !hasCounts(m) {
		minSize = m.Length()
	}
	file, err := r.readAvro(m.FilePath(), minSize)
	if err != nil {
		return nil, err
	}
	entries, err := r.decodeEntries(m, file, func(status ice.ManifestEntryStatus) bool { return status != ice.EntryStatusDELETED })
	if err == nil && hasCounts(m) && liveFiles(m) != int64(len(entries)) {
		return nil, errDamaged(file.name, "it has %d files, and its manifest list says %d", len(entries), liveFiles(m))
	}
	return entries, err
}

// deletedEntries returns the entries of the files that a manifest's snapshot removed from the table.
func (r *manifestReader) deletedEntries(m ice.ManifestFile) ([]*manifestEntry, error) {
	file, err := r.readAvro(m.FilePath(), 0)
	if err != nil {
		return nil, err
	}
	return r.decodeEntries(m, file, func(status ice.ManifestEntryStatus) bool { return status == ice.EntryStatusDELETED })
}

func (r *manifestReader) decodeEntries(m ice.ManifestFile, file avroFile, wanted func(ice.ManifestEntryStatus) bool) ([]*manifestEntry, error) {
	decoded, err := decodeManifest(file, m.ManifestContent())
	if err != nil {
		return nil, errDamaged(file.name, "%v", err)
	}
	specID := int(m.PartitionSpecID())
	if specID == unknownSpecID {
		specID, _ = strconv.Atoi(string(file.header["partition-spec-id"])) // Without the key it is spec 0.
	}
	spec := r.meta.specByID(specID)
	if spec == nil {
		return nil, errDamaged(file.name, "the table lacks its partition spec, %d", specID)
	}

	entries := make([]*manifestEntry, 0, len(decoded))
	for _, d := range decoded {
		if !wanted(d.Status()) {
			continue
		}
		e := &manifestEntry{
			DataFile:           d.DataFile(),
			spec:               spec,
			status:             d.Status(),
			manifestPath:       m.FilePath(),
			snapshotID:         d.SnapshotID(),
			sequenceNumber:     d.SequenceNum(),
			fileSequenceNumber: valueOr(d.FileSequenceNum(), m.SequenceNum()),
		}
		if e.snapshotID == inherited {
			e.snapshotID = m.SnapshotID()
		}
		if e.sequenceNumber == inherited {
			e.sequenceNumber = m.SequenceNum()
		}
		var ok bool
		e.partition, ok = decodePartition(spec, file.schema.partitionFieldIDs, e.Partition())
		if !ok || e.FilePath() == "" {
			return nil, errDamaged(file.name, "its entry for %q is malformed", e.FilePath())
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// decodePartition returns the partition values of an entry, or false if they do not suit the spec.
// The stored values are keyed by their positions in the manifest, and storedIDs has their field IDs.
func decodePartition(spec *partitionSpec, storedIDs []int, stored map[int]any) (_ []ice.Literal, ok bool) {
	if len(storedIDs) != len(spec.Fields) || slices.Contains(storedIDs, noFieldID) {
		return nil, false
	}
	values := make([]ice.Literal, len(spec.Fields))
	for i, f := range spec.Fields {
		position := slices.Index(storedIDs, f.FieldID)
		if position < 0 { // Version 1 did not keep partition field IDs stable.
			position = i
		}
		if stored[position] == nil || f.isVoid() { // The manifest may be from before the field became void.
			continue
		}
		cell := cellFromAvro(stored[position])
		if f.isBound() {
			values[i] = decodeLiteral(f.resultType, cell)
		}
		if !f.isBound() || f.wasWider && values[i] == nil { // The value still tells partitions apart, which decides what deletes apply.
			values[i] = ice.BinaryLiteral(cell)
		}
		if cell == nil || values[i] == nil {
			return nil, false
		}
	}
	return values, true
}

// cellFromAvro returns the cell of a decoded Avro primitive, or nil for any other value.
func cellFromAvro(value any) []byte {
	switch v := value.(type) {
	case bool:
		return appendBoolCell(nil, v)
	case int32:
		return appendIntCell(nil, int64(v))
	case int64:
		return appendIntCell(nil, v)
	case float32:
		return appendFloatCell(nil, float64(v))
	case float64:
		return appendFloatCell(nil, v)
	case string:
		return append([]byte{}, v...)
	case []byte:
		return append([]byte{}, v...)
	}
	return nil
}
