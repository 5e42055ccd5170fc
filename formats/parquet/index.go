package parquet

import (
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// An index only saves work, so one that is damaged counts as absent. The errors
// here are those of the file.

// section returns nil unless the range lies between the magic and the footer.
func (t *table) section(at int64, size int32) ([]byte, error) {
	if at < int64(len(magic)) || size <= 0 || int64(size) > min(t.footerOffset-at, int64(t.Limits.PageBytes)) {
		return nil, nil
	}
	b := make([]byte, size)
	return b, t.wrapError(t.readAt(b, at), "")
}

// decodeSection returns how many bytes v took, or 0 if it is not there.
func decodeSection[T any](t *table, at int64, size int32, v *T) (int, error) {
	b, err := t.section(at, size)
	if n, damage := thrift.Decode(b, v); err == nil && damage == nil {
		return n, nil
	}
	return 0, err
}

// offsetIndex returns no pages unless they ascend within the chunk and its rows.
func (t *table) offsetIndex(chunk *meta.ColumnChunk, rows int64) (index meta.OffsetIndex, err error) {
	if n, err := decodeSection(t, chunk.OffsetIndexOffset, chunk.OffsetIndexLength, &index); n == 0 {
		return meta.OffsetIndex{}, err
	}
	at, row := chunk.MetaData.FirstPageOffset(), int64(0)
	end := at + chunk.MetaData.TotalCompressedSize
	for i, p := range index.PageLocations {
		if p.Offset < at || p.CompressedPageSize <= 0 || int64(p.CompressedPageSize) > end-p.Offset || p.FirstRowIndex < row || p.FirstRowIndex > rows || i == 0 && p.FirstRowIndex != 0 {
			return meta.OffsetIndex{}, nil
		}
		at, row = p.Offset+int64(p.CompressedPageSize), p.FirstRowIndex
	}
	return index, nil
}
