package iceberg

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
)

// This file has the Avro record of a manifest entry in format version 2, and its schema.

type entryRecord struct {
	Status             int32          `avro:"status"`
	SnapshotID         *int64         `avro:"snapshot_id"`
	SequenceNumber     *int64         `avro:"sequence_number"`
	FileSequenceNumber *int64         `avro:"file_sequence_number"`
	DataFile           dataFileRecord `avro:"data_file"`
}

// In a dataFileRecord, a nil pointer is written as null.
type dataFileRecord struct {
	Content            int32                   `avro:"content"`
	FilePath           string                  `avro:"file_path"`
	FileFormat         string                  `avro:"file_format"`
	Partition          map[string]any          `avro:"partition"`
	RecordCount        int64                   `avro:"record_count"`
	FileSizeInBytes    int64                   `avro:"file_size_in_bytes"`
	ColumnSizes        *[]metricRecord[int64]  `avro:"column_sizes"`
	ValueCounts        *[]metricRecord[int64]  `avro:"value_counts"`
	NullValueCounts    *[]metricRecord[int64]  `avro:"null_value_counts"`
	NaNValueCounts     *[]metricRecord[int64]  `avro:"nan_value_counts"`
	LowerBounds        *[]metricRecord[[]byte] `avro:"lower_bounds"`
	UpperBounds        *[]metricRecord[[]byte] `avro:"upper_bounds"`
	KeyMetadata        *[]byte                 `avro:"key_metadata"`
	SplitOffsets       *[]int64                `avro:"split_offsets"`
	EqualityIDs        *[]int                  `avro:"equality_ids"`
	SortOrderID        *int                    `avro:"sort_order_id"`
	ReferencedDataFile *string                 `avro:"referenced_data_file"`
}

type metricRecord[T any] struct {
	FieldID int `avro:"key"`
	Value   T   `avro:"value"`
}

// newEntryRecord returns the record of an entry in a manifest that the given snapshot writes.
func newEntryRecord(e *manifestEntry, snapshotID int64) *entryRecord {
	r := &entryRecord{Status: int32(e.status), SnapshotID: &snapshotID, DataFile: dataFileRecord{
		Content:            int32(e.ContentType()),
		FilePath:           e.FilePath(),
		FileFormat:         string(e.FileFormat()),
		Partition:          make(map[string]any, len(e.partition)),
		RecordCount:        e.Count(),
		FileSizeInBytes:    e.FileSizeBytes(),
		ColumnSizes:        metricRecords(e.ColumnSizes()),
		ValueCounts:        metricRecords(e.ValueCounts()),
		NullValueCounts:    metricRecords(e.NullValueCounts()),
		NaNValueCounts:     metricRecords(e.NaNValueCounts()),
		KeyMetadata:        nullIfEmpty(e.KeyMetadata()),
		SplitOffsets:       nullIfEmpty(e.SplitOffsets()),
		EqualityIDs:        nullIfEmpty(e.EqualityFieldIDs()),
		SortOrderID:        e.SortOrderID(),
		ReferencedDataFile: e.ReferencedDataFile(),
	}}
	if e.status == ice.EntryStatusEXISTING {
		r.SnapshotID = &e.snapshotID
	}
	if e.status != ice.EntryStatusADDED { // An added file inherits them from its manifest.
		r.SequenceNumber, r.FileSequenceNumber = &e.sequenceNumber, &e.fileSequenceNumber
	}
	if e.status != ice.EntryStatusDELETED { // The bounds of a deleted file are values of rows that are gone.
		r.DataFile.LowerBounds = metricRecords(e.LowerBoundValues())
		r.DataFile.UpperBounds = metricRecords(e.UpperBoundValues())
	}
	for i, f := range e.spec.Fields {
		r.DataFile.Partition[avroName(f.Name)] = avroValue(f.resultType, e.partition[i])
	}
	return r
}

func nullIfEmpty[T any](items []T) *[]T {
	if len(items) == 0 {
		return nil
	}
	return &items
}

// metricRecords returns a map from field IDs as Avro stores it, which is as an array of pairs.
func metricRecords[T any](metrics map[int]T) *[]metricRecord[T] {
	records := make([]metricRecord[T], 0, len(metrics))
	for id, value := range metrics {
		records = append(records, metricRecord[T]{FieldID: id, Value: value})
	}
	slices.SortFunc(records, func(a, b metricRecord[T]) int { return cmp.Compare(a.FieldID, b.FieldID) })
	return nullIfEmpty(records)
}

// avroValue returns a partition value in the Go type that the Avro encoder takes for it.
func avroValue(t ice.Type, literal ice.Literal) any {
	switch v := literal.(type) {
	case nil:
		return nil
	case ice.DateLiteral:
		return int32(v)
	case ice.TimeLiteral:
		return int64(v)
	case ice.TimestampLiteral:
		return int64(v)
	case ice.UUIDLiteral:
		return [16]byte(v)
	case ice.DecimalLiteral:
		fixed := make([]byte, avroDecimalSize(t.(ice.DecimalType)))
		signExtend(fixed, appendDecimalCell(nil, v.Val))
		return fixed
	}
	return literal.Any()
}

// avroDecimalSize returns the fewest bytes that hold every value of a decimal type.
func avroDecimalSize(t ice.DecimalType) int {
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision())), nil)
	return limit.BitLen()/8 + 1
}

const avroInt, avroLong, avroString, avroBytes = `"int"`, `"long"`, `"string"`, `"bytes"`

// manifestSchema returns the Avro schema of an entryRecord. The numbers are the specification's field IDs.
func manifestSchema(spec *partitionSpec) string {
	var partition []string
	for _, f := range spec.Fields {
		partition = append(partition, avroOptional(f.FieldID, avroName(f.Name), avroPartitionType(f)))
	}
	required := func(id int, avroType string) string { return avroRequired(id, manifestFieldNames[id], avroType) }
	optional := func(id int, avroType string) string { return avroOptional(id, manifestFieldNames[id], avroType) }
	return avroRecord("manifest_entry",
		required(0, avroInt),  // status
		optional(1, avroLong), // snapshot_id
		optional(3, avroLong), // sequence_number
		optional(4, avroLong), // file_sequence_number
		required(2, avroRecord("r2", // data_file
			required(134, avroInt),                          // content
			required(100, avroString),                       // file_path
			required(101, avroString),                       // file_format
			required(102, avroRecord("r102", partition...)), // partition
			required(103, avroLong),                         // record_count
			required(104, avroLong),                         // file_size_in_bytes
			optional(108, avroMetrics(117, avroLong)),       // column_sizes
			optional(109, avroMetrics(119, avroLong)),       // value_counts
			optional(110, avroMetrics(121, avroLong)),       // null_value_counts
			optional(137, avroMetrics(138, avroLong)),       // nan_value_counts
			optional(125, avroMetrics(126, avroBytes)),      // lower_bounds
			optional(128, avroMetrics(129, avroBytes)),      // upper_bounds
			optional(131, avroBytes),                        // key_metadata
			optional(132, avroList(133, avroLong)),          // split_offsets
			optional(135, avroList(136, avroInt)),           // equality_ids
			optional(140, avroInt),                          // sort_order_id
			optional(143, avroString),                       // referenced_data_file
		)))
}

func avroRequired(id int, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"field-id":%d}`, name, avroType, id)
}

func avroOptional(id int, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func avroRecord(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func avroList(elementID int, elementType string) string {
	return fmt.Sprintf(`{"type":"array","items":%s,"element-id":%d}`, elementType, elementID)
}

// avroMetrics returns the type of a map from field IDs. Its value has the ID after that of its key.
func avroMetrics(keyID int, valueType string) string {
	name := fmt.Sprintf("k%d_v%d", keyID, keyID+1)
	pair := avroRecord(name, avroRequired(keyID, "key", avroInt), avroRequired(keyID+1, "value", valueType))
	return fmt.Sprintf(`{"type":"array","items":%s,"logicalType":"map"}`, pair)
}

func avroPartitionType(f partitionField) string {
	// Each fixed type needs a name that is unique in the schema.
	fixed := func(size int, attributes string) string {
		return fmt.Sprintf(`{"type":"fixed","name":"fixed_%d","size":%d%s}`, f.FieldID, size, attributes)
	}
	switch t := f.resultType.(type) {
	case ice.DateType:
		return `{"type":"int","logicalType":"date"}`
	case ice.TimeType:
		return `{"type":"long","logicalType":"time-micros"}`
	case ice.TimestampType:
		return `{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":false}`
	case ice.TimestampTzType:
		return `{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":true}`
	case ice.BinaryType:
		return avroBytes
	case ice.DecimalType:
		return fixed(avroDecimalSize(t), fmt.Sprintf(`,"logicalType":"decimal","precision":%d,"scale":%d`, t.Precision(), t.Scale()))
	case ice.FixedType:
		return fixed(t.Len(), "")
	case ice.UUIDType:
		return fixed(16, `,"logicalType":"uuid"`)
	}
	return `"` + f.resultType.Type() + `"` // Avro has the same names for the other types of version 2.
}

// avroName escapes the characters that Avro does not allow in a name, as Iceberg's Java library does.
func avroName(name string) string {
	var b strings.Builder
	for i, r := range name {
		switch isDigit := '0' <= r && r <= '9'; {
		case isDigit && i == 0:
			b.WriteString("_" + string(r))
		case isDigit || r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z':
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "_x%X", r)
		}
	}
	return b.String()
}
