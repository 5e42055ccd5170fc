package connector

import (
	"cmp"
	"math"
)

// Limits bound each read. A read that would exceed one fails with [ErrLimit]; its result is never
// silently truncated. A field that is zero takes its default.
type Limits struct {
	// Rows bounds the rows that a read returns. By default there is no limit.
	Rows int64 `json:"rows,omitempty"`

	// Bytes bounds the total size of a table's files, both as stored and when decompressed. For a
	// database it bounds the Arrow bytes that are fetched. By default there is no limit.
	Bytes int64 `json:"bytes,omitempty"`

	// RecordBytes bounds one record of a text file, one row of a workbook, or the lists in one row of a Parquet file.
	// The default is 32 MiB, and a value above 256 MiB is lowered to that.
	RecordBytes int `json:"record_bytes,omitempty"`

	// Columns bounds the columns of a file. The default is 20,000.
	Columns int `json:"columns,omitempty"`

	// Depth bounds the nesting of a value. The default is 500.
	Depth int `json:"depth,omitempty"`

	// FooterBytes bounds the footer of a Parquet file, and each metadata file of an Iceberg table.
	// The default is 256 MiB.
	FooterBytes int `json:"footer_bytes,omitempty"`

	// PageBytes bounds a decompressed Parquet page. The default is 256 MiB.
	PageBytes int `json:"page_bytes,omitempty"`

	// WorkbookBytes bounds an unzipped Excel workbook. The default is 4 GiB.
	WorkbookBytes int64 `json:"workbook_bytes,omitempty"`
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	return Limits{
		Rows:          cmp.Or(l.Rows, math.MaxInt64),
		Bytes:         cmp.Or(l.Bytes, math.MaxInt64),
		RecordBytes:   min(cmp.Or(l.RecordBytes, 32<<20), 256<<20),
		Columns:       cmp.Or(l.Columns, 20_000),
		Depth:         cmp.Or(l.Depth, 500),
		FooterBytes:   cmp.Or(l.FooterBytes, 256<<20),
		PageBytes:     cmp.Or(l.PageBytes, 256<<20),
		WorkbookBytes: cmp.Or(l.WorkbookBytes, 4<<30),
	}
}
