// Package meta declares the parts of Parquet's footer and page headers that
// Berth uses. Field IDs and constants are those of the format's parquet.thrift.
// Every field that holds an offset is declared, so a Rest can move with its struct.
package meta

import "github.com/berthdata/berth/formats/parquet/internal/thrift"

// FileMetaData is the footer.
type FileMetaData struct {
	Version             int32           `thrift:"1"`
	Schema              []SchemaElement `thrift:"2"`
	NumRows             int64           `thrift:"3"`
	RowGroups           []RowGroup      `thrift:"4"`
	KeyValueMetadata    []KeyValue      `thrift:"5"`
	CreatedBy           string          `thrift:"6,optional"`
	ColumnOrders        []ColumnOrder   `thrift:"7"`
	EncryptionAlgorithm *Empty          `thrift:"8"`
	UnknownFields       thrift.UnknownFields
}

// A KeyValue is an entry of key-value metadata.
type KeyValue struct {
	Key   string  `thrift:"1"`
	Value *string `thrift:"2"`
}

// Empty is a struct of which only the presence matters.
type Empty struct{}

// An ColumnOrder says how the bounds of a column were compared. One that this package
// does not know has no field set.
type ColumnOrder struct {
	TypeOrder         *Empty `thrift:"1"`
	IEEE754TotalOrder *Empty `thrift:"2"`
	UnknownFields     thrift.UnknownFields
}

// A RowGroup is a row group.
type RowGroup struct {
	Columns             []ColumnChunk   `thrift:"1"`
	TotalByteSize       int64           `thrift:"2"`
	NumRows             int64           `thrift:"3"`
	SortingColumns      []SortingColumn `thrift:"4"`
	FileOffset          int64           `thrift:"5,optional"`
	TotalCompressedSize int64           `thrift:"6,optional"`
	Ordinal             *int16          `thrift:"7"`
	UnknownFields       thrift.UnknownFields
}

// A SortingColumn names a column by which the rows of a Group are sorted.
type SortingColumn struct{ UnknownFields thrift.UnknownFields }

// A ColumnChunk is one leaf column of a row group.
type ColumnChunk struct {
	FilePath   string          `thrift:"1,optional"`
	FileOffset int64           `thrift:"2"`
	MetaData   *ColumnMetaData `thrift:"3"`

	OffsetIndexOffset int64 `thrift:"4,optional"`
	OffsetIndexLength int32 `thrift:"5,optional"`
	ColumnIndexOffset int64 `thrift:"6,optional"`
	ColumnIndexLength int32 `thrift:"7,optional"`
	UnknownFields     thrift.UnknownFields
}

// A ColumnMetaData describes the pages of a Chunk.
type ColumnMetaData struct {
	Type                  Type             `thrift:"1"`
	Encodings             []Encoding       `thrift:"2"`
	PathInSchema          []string         `thrift:"3"`
	Codec                 CompressionCodec `thrift:"4"`
	NumValues             int64            `thrift:"5"`
	TotalUncompressedSize int64            `thrift:"6"`
	TotalCompressedSize   int64            `thrift:"7"`
	DataPageOffset        int64            `thrift:"9"`
	IndexPageOffset       int64            `thrift:"10,optional"`
	DictionaryPageOffset  int64            `thrift:"11,optional"`
	Statistics            Statistics       `thrift:"12,optional"`
	BloomFilterOffset     int64            `thrift:"14,optional"`
	BloomFilterLength     int32            `thrift:"15,optional"`
	UnknownFields         thrift.UnknownFields
}

// FirstPageOffset returns the offset of the first page.
func (c *ColumnMetaData) FirstPageOffset() int64 {
	if c.DictionaryPageOffset > 0 && (c.DictionaryPageOffset < c.DataPageOffset || c.DataPageOffset == 0) {
		return c.DictionaryPageOffset
	}
	return c.DataPageOffset
}

// Statistics hold bounds in the plain encoding, without a length before them.
type Statistics struct {
	DeprecatedMax   *string `thrift:"1"`
	DeprecatedMin   *string `thrift:"2"`
	NullCount       *int64  `thrift:"3"`
	MaxValue        *string `thrift:"5"`
	MinValue        *string `thrift:"6"`
	IsMaxValueExact *bool   `thrift:"7"`
	IsMinValueExact *bool   `thrift:"8"`
	NaNCount        *int64  `thrift:"9"`
	UnknownFields   thrift.UnknownFields
}

// A CompressionCodec compresses pages.
type CompressionCodec int32

// The codecs.
const (
	Uncompressed CompressionCodec = iota
	Snappy
	Gzip
	LZO
	Brotli
	LZ4
	Zstd
	LZ4Raw
)
