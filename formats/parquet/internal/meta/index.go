package meta

import "github.com/berthdata/berth/formats/parquet/internal/thrift"

// An OffsetIndex lists the data pages of a chunk.
type OffsetIndex struct {
	PageLocations []PageLocation `thrift:"1"`
	UnknownFields thrift.UnknownFields
}

// A PageLocation is where a page lies, with its header, and which row starts it.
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
	BoundaryOrder int32    `thrift:"4"` // 0 claims nothing
	NullCounts    []int64  `thrift:"5"`
}

// PageStatistics returns the statistics of a page. Writers have called a page NULL for want
// of bounds, so only its count says that.
func (x *ColumnIndex) PageStatistics(i int) (s Statistics) {
	if !x.NullPages[i] {
		s.MinValue, s.MaxValue = &x.MinValues[i], &x.MaxValues[i]
	}
	if len(x.NullCounts) == len(x.NullPages) {
		s.NullCount = &x.NullCounts[i]
	}
	return s
}

// A BloomFilterHeader is the header that the bits of a bloom filter follow.
type BloomFilterHeader struct {
	NumBytes    int32             `thrift:"1"`
	Algorithm   SingleMemberUnion `thrift:"2"`
	Hash        SingleMemberUnion `thrift:"3"`
	Compression SingleMemberUnion `thrift:"4"`
}

// A SingleMemberUnion is a union of which the format so far defines one member.
type SingleMemberUnion struct {
	Member *Empty `thrift:"1"`
}
