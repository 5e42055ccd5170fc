package parquet

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// copyJob returns the job that prepares a row group to be copied byte for byte. A corrupt page index
// is dropped, because its offsets cannot be adjusted.
func copyJob(source *inputFile, group *meta.RowGroup) rowGroupJob {
	return func() (_ *outputRowGroup, err error) {
		out := &outputRowGroup{RowGroup: *group, source: source, indexes: make([]pageIndex, len(group.Columns))}
		out.Columns = slices.Clone(group.Columns)
		for i := range out.Columns {
			chunk, index := &out.Columns[i], &out.indexes[i]
			if index.offsetIndex, err = readOffsetIndex(source, chunk, group.NumRows); err != nil {
				return nil, err
			}
			if index.offsetIndex.PageLocations != nil {
				if index.columnIndex, err = source.readSection(chunk.ColumnIndexOffset, chunk.ColumnIndexLength); err != nil {
					return nil, err
				}
			}
			// Clear the positions of the indexes, and clone the metadata, whose offsets will be adjusted.
			*chunk = meta.ColumnChunk{FileOffset: chunk.FileOffset, MetaData: new(*chunk.MetaData), UnknownFields: chunk.UnknownFields}
		}
		return out, nil
	}
}

// readOffsetIndex returns the offset index of a chunk. The index is empty if it is missing, or if
// its pages are not in order or not within the chunk and its rows.
func readOffsetIndex(input *inputFile, chunk *meta.ColumnChunk, numRows int64) (index meta.OffsetIndex, err error) {
	if n, err := decodeSection(input, chunk.OffsetIndexOffset, chunk.OffsetIndexLength, &index); n == 0 {
		return meta.OffsetIndex{}, err
	}
	minOffset, minRow := chunk.MetaData.FirstPageOffset(), int64(0)
	chunkEnd := minOffset + chunk.MetaData.TotalCompressedSize
	for i, page := range index.PageLocations {
		size := int64(page.CompressedPageSize)
		bytesFit := page.Offset >= minOffset && size > 0 && size <= chunkEnd-page.Offset
		rowsFit := minRow <= page.FirstRowIndex && page.FirstRowIndex <= numRows && (i > 0 || page.FirstRowIndex == 0)
		if !bytesFit || !rowsFit {
			return meta.OffsetIndex{}, nil
		}
		minOffset, minRow = page.Offset+size, page.FirstRowIndex
	}
	return index, nil
}

// copyChunk copies the pages of one column of a row group from its source, and adjusts its offsets.
func (w *fileWriter) copyChunk(group *outputRowGroup, column int) error {
	chunk := group.Columns[column].MetaData
	start := chunk.FirstPageOffset()
	shift := w.offset - start
	for _, offset := range []*int64{&group.Columns[column].FileOffset, &chunk.DataPageOffset, &chunk.DictionaryPageOffset, &chunk.IndexPageOffset} {
		if start <= *offset && *offset < start+chunk.TotalCompressedSize {
			*offset += shift
		} else {
			*offset = 0 // It pointed at nothing, or at a second copy of the chunk's metadata.
		}
	}
	group.indexes[column].shift(shift)
	return w.copyBytes(group.source, start, chunk.TotalCompressedSize)
}

// copyBloomFilter copies the bloom filter of a chunk, and records its new position. A corrupt one is dropped.
func (w *fileWriter) copyBloomFilter(source *inputFile, chunk *meta.ColumnMetaData) error {
	filter, err := readBloomFilter(source, chunk)
	if filter == nil {
		chunk.BloomFilterOffset, chunk.BloomFilterLength = 0, 0
		return err
	}
	start := chunk.BloomFilterOffset
	length := int32(filter.bitsetOffset-start) + filter.header.NumBytes
	chunk.BloomFilterOffset, chunk.BloomFilterLength = w.offset, length
	return w.copyBytes(source, start, int64(length))
}

// copyBytes copies a range of source by reading it straight into the write buffer.
func (w *fileWriter) copyBytes(source *inputFile, from, size int64) error {
	for end := from + size; from < end; {
		if w.out.Available() == 0 {
			if err := cmp.Or(w.ctx.Err(), w.out.Flush()); err != nil {
				return err
			}
		}
		b := w.out.AvailableBuffer()[:min(end-from, int64(w.out.Available()))]
		if err := source.readAt(b, from); err != nil {
			return source.wrapError(err, "")
		}
		w.write(b)
		from += int64(len(b))
	}
	return nil
}
