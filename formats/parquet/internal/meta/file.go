// Package meta declares the parts of Parquet's footer, page headers and indexes that Berth uses.
// The types, fields, IDs and constants follow parquet.thrift in the format's specification, which
// is their full documentation.
//
//	FileMetaData
//	    Schema     []SchemaElement
//	    RowGroups  []RowGroup
//	        Columns  []ColumnChunk    locates the OffsetIndex and the ColumnIndex
//	            MetaData  ColumnMetaData    locates the pages and the BloomFilterHeader
//
// Fields that are not declared here are kept in UnknownFields. Every field that holds a file offset
// is declared, so the unknown fields stay valid when a rewrite moves a row group.
package meta

import "github.com/berthdata/berth/formats/parquet/internal/thrift"

// FileMetaData is the footer of a file.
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

// A KeyValue is one entry of a file's key-value metadata.
type KeyValue struct {
	Key   string  `thrift:"1"`
	Value *string `thrift:"2"`
}

// Empty stands for a struct whose fields are not needed. Only its presence matters.
type Empty struct{}

// A ColumnOrder says how the min and max of a column were compared. For an order that this package
// does not know, neither field is set.
type ColumnOrder struct {
	TypeOrder         *Empty `thrift:"1"`
	IEEE754TotalOrder *Empty `thrift:"2"`
	UnknownFields     thrift.UnknownFields
}

// A RowGroup is a horizontal slice of the table, with one chunk for each leaf column.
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

// A SortingColumn names a column by which a row group is sorted. Its direction is only ever copied.
type SortingColumn struct {
	ColumnIndex   int32 `thrift:"1"`
	UnknownFields thrift.UnknownFields
}

// A ColumnChunk is one leaf column of one row group.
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

// ColumnMetaData describes the pages of a ColumnChunk.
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

// FirstPageOffset returns where the chunk starts: at its dictionary page, or else its first data page.
func (c *ColumnMetaData) FirstPageOffset() int64 {
	if c.DictionaryPageOffset > 0 && (c.DictionaryPageOffset < c.DataPageOffset || c.DataPageOffset == 0) {
		return c.DictionaryPageOffset
	}
	return c.DataPageOffset
}

// Statistics describe a column chunk or a page. The bounds are in the plain encoding, without a
// length prefix. DeprecatedMin and DeprecatedMax are the specification's min and max, which were
// found by signed comparison whatever the type.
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

// A CompressionCodec is the compression of a chunk's pages.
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
