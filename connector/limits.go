package connector

import (
	"cmp"
	"math"
)

// Limits bound each read. Passing one fails with [ErrLimit]; nothing is ever
// cut short. A field left at zero takes the default given beside it.
type Limits struct {
	Rows  int64 `json:"rows,omitempty"`  // rows returned; no limit
	Bytes int64 `json:"bytes,omitempty"` // size of a file, stored and decompressed; no limit

	RecordBytes int `json:"record_bytes,omitempty"` // one text record, or the lists of one Parquet row; 32 MiB, and at most 256 MiB
	Columns     int `json:"columns,omitempty"`      // columns of a file; 20,000
	Depth       int `json:"depth,omitempty"`        // nesting of a value; 500
	FooterBytes int `json:"footer_bytes,omitempty"` // a Parquet footer; 256 MiB
	PageBytes   int `json:"page_bytes,omitempty"`   // a Parquet page, decompressed; 256 MiB

	WorkbookBytes int64 `json:"workbook_bytes,omitempty"` // an Excel workbook, unpacked; 4 GiB
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	return Limits{
		Rows:        cmp.Or(l.Rows, math.MaxInt64),
		Bytes:       cmp.Or(l.Bytes, math.MaxInt64),
		RecordBytes: min(cmp.Or(l.RecordBytes, 32<<20), 256<<20),
		Columns:     cmp.Or(l.Columns, 20_000),
		Depth:       cmp.Or(l.Depth, 500),
		FooterBytes: cmp.Or(l.FooterBytes, 256<<20),
		PageBytes:   cmp.Or(l.PageBytes, 256<<20),

		WorkbookBytes: cmp.Or(l.WorkbookBytes, 4<<30),
	}
}
