package meta

// A PageHeader precedes each page.
type PageHeader struct {
	Type                 PageType              `thrift:"1"`
	UncompressedPageSize int32                 `thrift:"2"`
	CompressedPageSize   int32                 `thrift:"3"`
	CRC                  *int32                `thrift:"4"`
	DataPageHeader       *DataPageHeader       `thrift:"5"`
	DictionaryPageHeader *DictionaryPageHeader `thrift:"7"`
	DataPageHeaderV2     *DataPageHeaderV2     `thrift:"8"`
}

// Statistics returns the statistics in the header of a data page, or nil if it has none.
func (p *PageHeader) Statistics() *Statistics {
	switch {
	case p.DataPageHeader != nil:
		return p.DataPageHeader.Statistics
	case p.DataPageHeaderV2 != nil:
		return p.DataPageHeaderV2.Statistics
	}
	return nil
}

// A PageType says which header within a PageHeader is set.
type PageType int32

// The page types.
const (
	DataPage PageType = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// A DataPageHeader describes a page whose levels are compressed with its values.
type DataPageHeader struct {
	NumValues               int32       `thrift:"1"`
	Encoding                Encoding    `thrift:"2"`
	DefinitionLevelEncoding Encoding    `thrift:"3"`
	RepetitionLevelEncoding Encoding    `thrift:"4"`
	Statistics              *Statistics `thrift:"5"`
}

// A DataPageHeaderV2 describes a page whose levels are not compressed.
type DataPageHeaderV2 struct {
	NumValues                  int32       `thrift:"1"`
	Encoding                   Encoding    `thrift:"4"`
	DefinitionLevelsByteLength int32       `thrift:"5"`
	RepetitionLevelsByteLength int32       `thrift:"6"`
	IsCompressed               *bool       `thrift:"7"`
	Statistics                 *Statistics `thrift:"8"`
}

// A DictionaryPageHeader describes the values that a chunk's other pages refer to.
type DictionaryPageHeader struct {
	NumValues int32    `thrift:"1"`
	Encoding  Encoding `thrift:"2"`
}

// An Encoding is a way to lay out values or levels in a page.
type Encoding int32

// The encodings.
const (
	Plain Encoding = iota
	_
	PlainDictionary
	RLE
	BitPacked
	DeltaBinaryPacked
	DeltaLengthByteArray
	DeltaByteArray
	RLEDictionary
	ByteStreamSplit
)
