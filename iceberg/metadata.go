package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
)

// tableMetadata is a parsed metadata file. It has a field for each key that every operation needs.
// The other keys are decoded from raw when they are used.
type tableMetadata struct {
	raw      jsonObject
	path     string // of the file, in the store
	checksum uint64 // of the file as it is stored

	formatVersion      int
	uuid, location     string
	lastUpdatedMillis  int64
	lastSequenceNumber int64
	lastColumnID       int
	lastPartitionID    int // at least the greatest field ID in specs
	properties         map[string]string
	schemas            []*schema
	currentSchemaID    int
	specs              []*partitionSpec
	defaultSpecID      int
	snapshots          []*snapshot
	currentSnapshotID  int64 // noSnapshot if there is none
}

const (
	noSnapshot = -1
	mainBranch = "main"

	// noPartitionID is the last partition ID of a table that has never been partitioned.
	noPartitionID = ice.PartitionDataIDStart - 1
)

type snapshot struct {
	ID              int64           `json:"snapshot-id"`
	ParentID        *int64          `json:"parent-snapshot-id,omitempty"`
	SequenceNumber  int64           `json:"sequence-number"`
	TimestampMillis int64           `json:"timestamp-ms"`
	ManifestList    string          `json:"manifest-list"`
	Manifests       []string        `json:"manifests,omitempty"` // version 1 may have these in place of a list
	Summary         json.RawMessage `json:"summary"`
	SchemaID        *int            `json:"schema-id,omitempty"`
	EncryptionKeyID string          `json:"key-id,omitempty"`
}

// id returns noSnapshot if s is nil.
func (s *snapshot) id() int64 {
	if s == nil {
		return noSnapshot
	}
	return s.ID
}

// summary returns nil if s is nil. A summary is only informative, so a value that is not a string is ignored.
func (s *snapshot) summary() (summary map[string]string) {
	if s != nil {
		_ = json.Unmarshal(s.Summary, &summary)
	}
	return summary
}

// A snapshotRef is a branch or a tag. A branch may have retention rules of its own.
type snapshotRef struct {
	SnapshotID           int64  `json:"snapshot-id"`
	Type                 string `json:"type"`
	MinSnapshotsToKeep   int64  `json:"min-snapshots-to-keep"`
	MaxSnapshotAgeMillis int64  `json:"max-snapshot-age-ms"`
}

// A snapshotLogEntry records when a snapshot became the current one.
type snapshotLogEntry struct {
	SnapshotID      int64 `json:"snapshot-id"`
	TimestampMillis int64 `json:"timestamp-ms"`
}

// A metadataLogEntry records an earlier metadata file.
type metadataLogEntry struct {
	Location        string `json:"metadata-file"`
	TimestampMillis int64  `json:"timestamp-ms"`
}

// A statisticsFile is an item of either list that statisticsKeys names.
type statisticsFile struct {
	SnapshotID int64  `json:"snapshot-id"`
	Location   string `json:"statistics-path"`
}

var statisticsKeys = []string{"statistics", "partition-statistics"}

// A sortField is a field of a sort order.
type sortField struct {
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`
}

type sortOrder struct {
	ID     int         `json:"order-id"`
	Fields []sortField `json:"fields"`
}

func parseMetadata(path string, data []byte) (*tableMetadata, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errDamaged(path, `the file is empty: its writer was cut off; remove it, or set "metadata" to an earlier one`)
	}
	m := &tableMetadata{path: path, currentSnapshotID: noSnapshot, lastPartitionID: noPartitionID}
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m.raw)
	if err == nil {
		err = m.raw.get("format-version", &m.formatVersion)
	}
	if m.formatVersion > 3 {
		return nil, connector.Errorf(connector.ErrUnsupported, "%s: the table has format version %d, and only 1 to 3 can be read", path, m.formatVersion)
	}
	if err == nil {
		err = m.decode()
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, errDamaged(path, "it is not the metadata of a table: %v", err)
	}

	// The recorded counters may be missing or may lag. A commit with too low a sequence number would
	// lose its rows to older deletes.
	for _, spec := range m.specs {
		spec.bind(m)
		m.lastPartitionID = max(m.lastPartitionID, spec.lastFieldID())
	}
	for _, s := range m.snapshots {
		m.lastSequenceNumber = max(m.lastSequenceNumber, s.SequenceNumber)
	}
	return m, nil
}

// decode fills the fields of m from m.raw.
func (m *tableMetadata) decode() error {
	err := cmp.Or(
		m.raw.get("table-uuid", &m.uuid),
		m.raw.get("location", &m.location),
		m.raw.get("last-updated-ms", &m.lastUpdatedMillis),
		m.raw.get("last-sequence-number", &m.lastSequenceNumber),
		m.raw.get("last-column-id", &m.lastColumnID),
		m.raw.get("last-partition-id", &m.lastPartitionID),
		m.raw.get("properties", &m.properties),
		m.raw.get("schemas", &m.schemas),
		m.raw.get("current-schema-id", &m.currentSchemaID),
		m.raw.get("partition-specs", &m.specs),
		m.raw.get("default-spec-id", &m.defaultSpecID),
		m.raw.get("snapshots", &m.snapshots),
		m.raw.get("current-snapshot-id", &m.currentSnapshotID),
	)
	if m.currentSnapshotID == noSnapshot { // The key is optional, and the main branch says the same.
		var refs map[string]snapshotRef
		err = cmp.Or(err, m.raw.get("refs", &refs))
		if main, ok := refs[mainBranch]; ok {
			m.currentSnapshotID = main.SnapshotID
		}
	}
	// Version 1 may have a single schema and a single spec, under other keys.
	if m.schemas == nil {
		only := newSchema(0, nil, nil)
		err = cmp.Or(err, m.raw.get("schema", only))
		m.schemas, m.currentSchemaID = []*schema{only}, only.ID
	}
	if m.specs == nil {
		only := new(partitionSpec)
		err = cmp.Or(err, m.raw.get("partition-spec", &only.Fields))
		m.specs = []*partitionSpec{only}
	}
	return err
}

func (m *tableMetadata) validate() error {
	switch {
	case m.formatVersion < 1 || m.location == "":
		return errors.New("it lacks a format version or a location")
	case slices.Contains(m.schemas, nil) || slices.Contains(m.specs, nil) || slices.Contains(m.snapshots, nil):
		return errors.New("its schemas, partition specs or snapshots include a null")
	case m.currentSchema() == nil || m.currentSchema().columns == nil:
		return errors.New("it lacks its current schema")
	case m.currentSnapshotID != noSnapshot && m.snapshotByID(m.currentSnapshotID) == nil:
		return errors.New("it lacks its current snapshot")
	}
	return nil
}

// errDamaged returns a parse error that names the metadata file.
func (m *tableMetadata) errDamaged(format string, args ...any) error {
	return errDamaged(m.path, format, args...)
}

// get decodes a key that tableMetadata has no field for.
func (m *tableMetadata) get(key string, into any) error {
	if err := m.raw.get(key, into); err != nil {
		return m.errDamaged("%v", err)
	}
	return nil
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}

func (m *tableMetadata) schemaByID(id int) *schema {
	return find(m.schemas, func(s *schema) bool { return s.ID == id })
}

func (m *tableMetadata) specByID(id int) *partitionSpec {
	return find(m.specs, func(s *partitionSpec) bool { return s.ID == id })
}

func (m *tableMetadata) snapshotByID(id int64) *snapshot {
	return find(m.snapshots, func(s *snapshot) bool { return s.ID == id })
}

func (m *tableMetadata) currentSchema() *schema { return m.schemaByID(m.currentSchemaID) }

// defaultPartitionFields returns the fields of the default partition spec, or nil if that is missing.
func (m *tableMetadata) defaultPartitionFields() []partitionField {
	if spec := m.specByID(m.defaultSpecID); spec != nil {
		return spec.Fields
	}
	return nil
}

// defaultSortFields returns the fields of the default sort order. Berth does not sort, so a damaged
// sort order is treated as none.
func (m *tableMetadata) defaultSortFields() []sortField {
	var orders []sortOrder
	var defaultID int
	_ = m.raw.get("sort-orders", &orders)
	_ = m.raw.get("default-sort-order-id", &defaultID)
	for _, order := range orders {
		if order.ID == defaultID {
			return order.Fields
		}
	}
	return nil
}

func (m *tableMetadata) nextSchemaID() (id int) {
	for _, s := range m.schemas {
		id = max(id, s.ID+1)
	}
	return id
}

func (m *tableMetadata) nextSpecID() (id int) {
	for _, s := range m.specs {
		id = max(id, s.ID+1)
	}
	return id
}

// findField returns the path to a field in the current schema or, if it has been dropped, in the
// newest schema that has it. It returns nil if no schema does.
func (m *tableMetadata) findField(id int) fieldPath {
	path := findField(m.currentSchema().columns, id)
	for i := len(m.schemas) - 1; path == nil && i >= 0; i-- {
		path = findField(m.schemas[i].columns, id)
	}
	return path
}

// positiveProperty returns a table property if it is a positive integer, and otherwise the fallback.
func (m *tableMetadata) positiveProperty(key string, fallback int64) int64 {
	if n, err := strconv.ParseInt(m.properties[key], 10, 64); err == nil && n > 0 {
		return n
	}
	return fallback
}

// deleteAfterCommitProperty makes a commit remove the metadata files that drop out of the metadata log.
const deleteAfterCommitProperty = "write.metadata.delete-after-commit.enabled"

func (m *tableMetadata) deletesOldMetadata() bool {
	return strings.EqualFold(m.properties[deleteAfterCommitProperty], "true")
}
