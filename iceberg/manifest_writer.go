package iceberg

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	ice "github.com/apache/iceberg-go"
)

const (
	// writtenFormatVersion is the only format version that this package writes.
	writtenFormatVersion = 2

	// targetManifestBytes is the size, before compression, at which a new manifest is started.
	targetManifestBytes = 8 << 20
)

// A manifestWriter stages the manifests and the manifest list of one snapshot.
//
// It encodes manifests itself, with the Avro library that iceberg-go uses. ice.ManifestWriter fails
// for a spec with two decimal fields or with a name such as "order date", and drops
// referenced_data_file from the delete files that it carries over.
type manifestWriter struct {
	stager   *fileStager
	snapshot *snapshot

	schemas       []*schema // all of the table's, ending with the current one
	currentSpecID int
}

// writeManifests stages entries that have one spec and one kind of content. It returns their
// manifests in the order of a manifest list, which has the last one first.
func (w *manifestWriter) writeManifests(entries []*manifestEntry) ([]ice.ManifestFile, error) {
	spec := entries[0].spec
	if err := spec.checkWritable(); err != nil {
		return nil, err
	}
	header := w.header(spec, entries[0].manifestContent())
	encoder, err := manifestEncoders.get(header[avroSchemaKey])
	if err != nil {
		return nil, fmt.Errorf("partition spec %d cannot be written to a manifest: %w", spec.ID, err)
	}
	var manifests []ice.ManifestFile
	for len(entries) > 0 {
		var records []byte
		count := 0
		for ; count < len(entries) && len(records) < targetManifestBytes; count++ {
			if records, err = encoder.AppendEncode(records, newEntryRecord(entries[count], w.snapshot.ID)); err != nil {
				return nil, fmt.Errorf("%s cannot be written to a manifest: %w", entries[count].FilePath(), err)
			}
		}
		file := avroContainer{header: header, blocks: []avroBlock{{count: int64(count), records: records}}}.pack(avroDeflate)
		location, err := w.stager.writeAvro(file)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, w.describe(location, int64(len(file)), entries[:count]))
		entries = entries[count:]
	}
	slices.Reverse(manifests)
	return manifests, nil
}

func (w *manifestWriter) header(spec *partitionSpec, content ice.ManifestContent) map[string][]byte {
	schema := w.schemaFor(spec)
	return map[string][]byte{
		avroSchemaKey:       []byte(manifestSchema(spec)),
		"format-version":    []byte(strconv.Itoa(writtenFormatVersion)),
		"content":           []byte(content.String()),
		"schema":            toJSON(schema),
		"schema-id":         []byte(strconv.Itoa(schema.ID)),
		"partition-spec":    toJSON(append([]partitionField{}, spec.Fields...)),
		"partition-spec-id": []byte(strconv.Itoa(spec.ID)),
	}
}

// schemaFor returns the schema for the header of a manifest. Java binds the spec to that schema, so
// it is the newest one that has every source column, and no other column named as a partition field.
func (w *manifestWriter) schemaFor(spec *partitionSpec) *schema {
	for _, candidate := range slices.Backward(w.schemas) {
		names, _ := indexNames(candidate.columns)
		cannotBind := func(f partitionField) bool {
			return findField(candidate.columns, f.SourceID()) == nil || names.conflictsWith(f)
		}
		if !slices.ContainsFunc(spec.Fields, cannotBind) {
			return candidate
		}
	}
	return w.schemas[len(w.schemas)-1]
}

// describe returns what the manifest list says about a new manifest.
func (w *manifestWriter) describe(location string, size int64, entries []*manifestEntry) ice.ManifestFile {
	var byStatus [3]fileCounts
	minSequenceNumber := w.snapshot.SequenceNumber
	for _, e := range entries {
		byStatus[e.status].files++
		byStatus[e.status].rows += e.Count()
		if e.status == ice.EntryStatusEXISTING {
			minSequenceNumber = min(minSequenceNumber, e.sequenceNumber)
		}
	}
	added, existing, deleted := byStatus[ice.EntryStatusADDED], byStatus[ice.EntryStatusEXISTING], byStatus[ice.EntryStatusDELETED]
	spec := entries[0].spec
	m := ice.NewManifestFile(writtenFormatVersion, location, size, int32(spec.ID), w.snapshot.ID).
		Content(entries[0].manifestContent()).
		SequenceNum(w.snapshot.SequenceNumber, minSequenceNumber).
		AddedFiles(int32(added.files)).AddedRows(added.rows).
		ExistingFiles(int32(existing.files)).ExistingRows(existing.rows).
		DeletedFiles(int32(deleted.files)).DeletedRows(deleted.rows)

	// This commit may void the fields of an old spec that has no live files. Summaries of their
	// values could then no longer be decoded.
	if added.files+existing.files > 0 || spec.ID == w.currentSpecID {
		m.Partitions(summarizePartitions(entries))
	}
	return m.Build()
}

// summarizePartitions returns a summary of each partition field. If the bounds of one field could
// mislead, it returns none at all, because a summary without bounds means that all values are NULL.
func summarizePartitions(entries []*manifestEntry) (summaries []ice.FieldSummary) {
	for i := range entries[0].spec.Fields {
		summary := ice.FieldSummary{ContainsNaN: new(false)}
		var lower, upper ice.Literal
		for _, e := range entries {
			switch value := e.partition[i]; {
			case value == nil:
				summary.ContainsNull = true
			case isNaN(value):
				*summary.ContainsNaN = true
			case lower == nil:
				lower, upper = value, value
			case compareLiterals(value, lower) < 0:
				lower = value
			case compareLiterals(value, upper) > 0:
				upper = value
			}
		}
		if isUUIDRange(lower, upper) {
			return nil
		}
		if lower != nil {
			summary.LowerBound, summary.UpperBound = new(encodeLiteral(lower)), new(encodeLiteral(upper))
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// writeList stages the manifest list, and returns its location.
func (w *manifestWriter) writeList(manifests []ice.ManifestFile) (string, error) {
	var file bytes.Buffer
	s := w.snapshot
	if err := ice.WriteManifestList(writtenFormatVersion, &file, s.ID, s.ParentID, &s.SequenceNumber, 0, manifests); err != nil {
		return "", fmt.Errorf("the manifest list cannot be written: %w", err)
	}
	return w.stager.writeAvro(file.Bytes())
}
