package meta

import "github.com/berthdata/berth/formats/parquet/internal/thrift"

// An OffsetIndex lists the data pages of a chunk.
type OffsetIndex struct {
	PageLocations []PageLocation `thrift:"1"`
	UnknownFields thrift.UnknownFields
}

// A PageLocation gives the position and size of a page, including its header, and its first row.
type PageLocation struct {
	Offset             int64 `thrift:"1"`
	CompressedPageSize int32 `thrift:"2"`
	FirstRowIndex      int64 `thrift:"3"`
}

// A ColumnIndex has the statistics of each page of an OffsetIndex.
type ColumnIndex struct {
	NullPages     []bool   `thrift:"1"`
	MinValues     []string `thrift:"2"`
	MaxValues     []string `thrift:"3"`
	BoundaryOrder int32    `thrift:"4"` // 0 is UNORDERED
	NullCounts    []int64  `thrift:"5"`
}

// PageStatistics returns the statistics of page i. Some writers set NullPages for any page that has
// no bounds, so only the null count is taken as evidence that a page is all NULL.
func (x *ColumnIndex) PageStatistics(i int) (s Statistics) {
	if !x.NullPages[i] {
		s.MinValue, s.MaxValue = &x.MinValues[i], &x.MaxValues[i]
	}
	if len(x.NullCounts) == len(x.NullPages) {
		s.NullCount = &x.NullCounts[i]
	}
	return s
}

// A BloomFilterHeader precedes the bitset of a bloom filter.
type BloomFilterHeader struct {
	NumBytes    int32             `thrift:"1"`
	Algorithm   SingleMemberUnion `thrift:"2"`
	Hash        SingleMemberUnion `thrift:"3"`
	Compression SingleMemberUnion `thrift:"4"`
}

// A SingleMemberUnion is a union for which the format so far defines only one member.
type SingleMemberUnion struct {
	Member *Empty `thrift:"1"`
}
