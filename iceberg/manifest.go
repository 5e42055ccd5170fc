package iceberg

import (
	ice "github.com/apache/iceberg-go"
)

// unknownSpecID is the spec ID of a manifest that a version 1 snapshot names without a manifest
// list. The real ID is then only in the manifest's header.
const unknownSpecID = -1

// hasCounts reports whether the manifest list counts a manifest's files and rows. Only version 1 may leave them out.
func hasCounts(m ice.ManifestFile) bool {
	return min(m.AddedDataFiles(), m.ExistingDataFiles(), m.DeletedDataFiles()) >= 0 &&
		min(m.AddedRows(), m.ExistingRows(), m.DeletedRows()) >= 0
}

// liveFiles returns how many files a manifest keeps in the table, or 0 if that is not known.
func liveFiles(m ice.ManifestFile) int64 {
	return int64(max(m.AddedDataFiles(), 0)) + int64(max(m.ExistingDataFiles(), 0))
}

func isDataManifest(m ice.ManifestFile) bool { return m.ManifestContent() == ice.ManifestContentData }

// A manifestEntry is a data file or a delete file, with its status in one manifest.
type manifestEntry struct {
	ice.DataFile

	// spec and partition take the place of DataFile.SpecID and DataFile.Partition, which must not be
	// used. The values are in the order of the spec's fields and have their result types.
	spec      *partitionSpec
	partition []ice.Literal

	status ice.ManifestEntryStatus

	// These are unset for a new file, which inherits them from its manifest when it is read.
	manifestPath       string
	snapshotID         int64
	sequenceNumber     int64 // the data sequence number, which decides what deletes apply
	fileSequenceNumber int64
}

// newParquetFile starts the description of a data file that is in no manifest.
func newParquetFile(location string, rows, size int64) (*ice.DataFileBuilder, error) {
	return ice.NewDataFileBuilder(*ice.UnpartitionedSpec, ice.EntryContentData, location, ice.ParquetFile, nil, nil, nil, rows, size)
}

// hasFormat compares the format of the file without regard to case, in which writers differ.
func (e *manifestEntry) hasFormat(format ice.FileFormat) bool {
	own, _ := ice.FileFormatFromString(string(e.FileFormat()))
	return own == format
}

func (e *manifestEntry) isDeletionVector() bool { return e.hasFormat(ice.PuffinFile) }

// manifestContent returns the kind of manifest that the entry belongs in.
func (e *manifestEntry) manifestContent() ice.ManifestContent {
	if e.ContentType() == ice.EntryContentData {
		return ice.ManifestContentData
	}
	return ice.ManifestContentDeletes
}

func (e *manifestEntry) partitionKey() partitionKey {
	var key []byte
	for _, value := range e.partition {
		key = appendKeyPart(key, encodeLiteral(value), value != nil)
	}
	return partitionKey{specID: e.spec.ID, values: string(key)}
}

// identityValue returns the value that every row of the file has for a column, if the column is
// the source of an identity partition. NULL counts as a value unless the column is required.
func (e *manifestEntry) identityValue(column field) (_ ice.Literal, found bool) {
	for i, f := range e.spec.fieldsFrom(column.ID) {
		if f.isIdentity() && (e.partition[i] != nil || !column.Required) {
			return convertLiteral(e.partition[i], f.resultType, column.Type), true
		}
	}
	return nil, false
}

// valueOr returns what an optional field points to, or else the fallback.
func valueOr[T any](optional *T, fallback T) T {
	if optional == nil {
		return fallback
	}
	return *optional
}
