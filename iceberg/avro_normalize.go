package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// The specification identifies the fields of manifests and manifest lists by ID, and readers are to
// skip those that they do not know. iceberg-go finds fields by name, and refuses a manifest that has
// a name that it does not know. So the Avro schema of each file is normalized before iceberg-go sees it.

// A normalizedSchema is the Avro schema of a manifest or a manifest list, in which:
//
//   - fields have the names that the specification gives to their IDs;
//   - there are no logical types, so partition values are decoded as plain numbers and bytes;
//   - the ID of each partition field is its position, since iceberg-go does not keep their order.
//
// It describes the same bytes as the original schema.
type normalizedSchema struct {
	text []byte

	// knownText is the schema without the fields that manifestFieldNames lacks, or nil if there are none.
	knownText []byte

	// partitionFieldIDs has the original IDs of the partition fields in order, with noFieldID for a
	// field that has none.
	partitionFieldIDs []int

	// These hold the *entryDecoders for this schema that are not in use.
	idleDataDecoders, idleDeleteDecoders sync.Pool
}

const (
	noFieldID            = -1
	partitionTupleID     = 102
	partitionSummariesID = 507

	// iceberg-go needs these names for the records of a manifest list.
	manifestListRecord     = "manifest_file"
	partitionSummaryRecord = "r508"
)

// manifestFieldNames has the name of each field that is read from a manifest or a manifest list.
// It leaves out first_row_id of a list, so that iceberg-go lets a version 2 list carry any manifest over.
var manifestFieldNames = map[int]string{
	0: "status", 1: "snapshot_id", 2: "data_file", 3: "sequence_number", 4: "file_sequence_number",

	100: "file_path", 101: "file_format", 102: "partition", 103: "record_count", 104: "file_size_in_bytes",
	105: "block_size_in_bytes", 111: "distinct_counts", 142: "first_row_id",
	108: "column_sizes", 109: "value_counts", 110: "null_value_counts", 125: "lower_bounds", 128: "upper_bounds",
	131: "key_metadata", 132: "split_offsets", 134: "content", 135: "equality_ids", 137: "nan_value_counts",
	140: "sort_order_id", 143: "referenced_data_file", 144: "content_offset", 145: "content_size_in_bytes",

	500: "manifest_path", 501: "manifest_length", 502: "partition_spec_id", 503: "added_snapshot_id",
	504: "added_files_count", 505: "existing_files_count", 506: "deleted_files_count", 507: "partitions",
	509: "contains_null", 510: "lower_bound", 511: "upper_bound", 512: "added_rows_count",
	513: "existing_rows_count", 514: "deleted_rows_count", 515: "sequence_number", 516: "min_sequence_number",
	517: "content", 518: "contains_nan", 519: "key_metadata",
}

func normalizeSchema(text []byte) (*normalizedSchema, error) {
	var root any
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("its schema is not JSON: %w", err)
	}
	n := schemaNormalizer{fixedSizes: map[string]float64{}}
	all, err := n.normalizeType(root, manifestListRecord, false)
	if err != nil {
		return nil, err
	}
	schema := &normalizedSchema{text: toJSON(all), partitionFieldIDs: n.partitionFieldIDs}
	if n.hasUnknownFields {
		n.dropsUnknownFields = true
		known, _ := n.normalizeType(root, manifestListRecord, false) // The same input has just passed.
		schema.knownText = toJSON(known)
	}
	return schema, nil
}

// dropUnknownFields encodes the records of some blocks again, in the schema knownText.
func (s *normalizedSchema) dropUnknownFields(blocks []avroBlock) ([]avroBlock, error) {
	decoder, err := avro.Parse(string(s.text))
	if err != nil {
		return nil, err
	}
	encoder, err := avro.Parse(string(s.knownText))
	if err != nil {
		return nil, err
	}
	converted := make([]avroBlock, len(blocks))
	for i, block := range blocks {
		for rest := block.records; len(rest) > 0; converted[i].count++ {
			var record map[string]any
			sizeBefore := len(rest)
			if rest, err = decoder.Decode(rest, &record); err != nil {
				return nil, err
			}
			if len(rest) == sizeBefore { // A record of no bytes would repeat for ever.
				return nil, errAvroCutOff
			}
			if converted[i].records, err = encoder.AppendEncode(converted[i].records, record); err != nil {
				return nil, err
			}
		}
		if converted[i].count != block.count {
			return nil, errAvroCutOff
		}
	}
	return converted, nil
}

// A schemaNormalizer walks a decoded Avro schema, in which a type is a name (string), a union
// ([]any) or a definition (map[string]any).
type schemaNormalizer struct {
	dropsUnknownFields bool

	fixedSizes        map[string]float64 // of the fixed types that have been defined, by name
	namedTypes        int
	partitionFieldIDs []int
	hasUnknownFields  bool
}

// newTypeName returns a name that no other type of the normalized schema has.
func (n *schemaNormalizer) newTypeName() string {
	n.namedTypes++
	return "t" + strconv.Itoa(n.namedTypes)
}

// normalizeType returns a copy of a type. If the type is or contains a record, the outermost
// record gets recordName unless that is empty, and isPartition says whether it is the partition tuple.
func (n *schemaNormalizer) normalizeType(avroType any, recordName string, isPartition bool) (_ any, err error) {
	switch t := avroType.(type) {
	case string:
		return n.resolveName(t)
	case []any:
		branches := make([]any, len(t))
		for i, branch := range t {
			if branches[i], err = n.normalizeType(branch, recordName, isPartition); err != nil {
				return nil, err
			}
		}
		return branches, nil
	case map[string]any:
		switch t["type"] {
		case "record":
			return n.normalizeRecord(t, recordName, isPartition)
		case "array":
			items, err := n.normalizeType(t["items"], recordName, false)
			return map[string]any{"type": "array", "items": items}, err
		case "map":
			values, err := n.normalizeType(t["values"], "", false)
			return map[string]any{"type": "map", "values": values}, err
		case "enum":
			return "int", nil // It is encoded as one.
		case "fixed":
			name, _ := t["name"].(string)
			n.fixedSizes[withoutNamespace(name)], _ = t["size"].(float64)
			return n.resolveName(name)
		}
		return n.normalizeType(t["type"], recordName, isPartition)
	}
	return nil, errors.New("its schema is malformed")
}

// resolveName refuses a reference to a record. Iceberg has no use for one, since field IDs are
// unique, and a few records that each use the previous one twice would make billions of fields.
func (n *schemaNormalizer) resolveName(name string) (any, error) {
	switch name {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		return name, nil
	}
	if size, ok := n.fixedSizes[withoutNamespace(name)]; ok {
		return map[string]any{"type": "fixed", "name": n.newTypeName(), "size": size}, nil
	}
	return nil, fmt.Errorf("its schema has the unknown type %q", name)
}

func withoutNamespace(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (n *schemaNormalizer) normalizeRecord(record map[string]any, name string, isPartition bool) (_ any, err error) {
	if name == "" {
		name = n.newTypeName()
	}
	stored, _ := record["fields"].([]any)
	fields := []map[string]any{}
	for i, item := range stored {
		original, _ := item.(map[string]any)
		id := noFieldID
		if number, ok := original["field-id"].(float64); ok {
			id = int(number)
		}
		childRecord := ""
		if id == partitionSummariesID {
			childRecord = partitionSummaryRecord
		}
		field := map[string]any{}
		if field["type"], err = n.normalizeType(original["type"], childRecord, id == partitionTupleID); err != nil {
			return nil, err
		}
		switch originalName, _ := original["name"].(string); {
		case isPartition:
			field["name"], field["field-id"] = "p"+strconv.Itoa(i), i
			n.partitionFieldIDs = append(n.partitionFieldIDs, id)
		case manifestFieldNames[id] != "":
			field["name"] = manifestFieldNames[id]
		case originalName == "key" || originalName == "value": // of a map of metrics
			field["name"] = originalName
		case n.dropsUnknownFields:
			continue
		default:
			field["name"], n.hasUnknownFields = "unknown"+strconv.Itoa(i), true
		}
		fields = append(fields, field)
	}
	return map[string]any{"type": "record", "name": name, "fields": fields}, nil
}
