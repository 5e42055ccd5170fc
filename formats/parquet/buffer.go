package parquet

import "github.com/berthdata/berth/formats/parquet/internal/meta"

// remoteReadSize is how much of a column chunk is asked of a distant file at once.
const remoteReadSize = 4 << 20

// A chunkBuffer is what was fetched last of a column chunk, or of its row group.
// Its data never changes, so chunks may share it.
type chunkBuffer struct {
	offset int64
	data   []byte
}

// fetchSmall reads at once the chunks that a scan needs of a row group, if they are
// small and adjoin, as a streaming writer leaves them. Reading their pages one by one
// would cost more than decoding them. Otherwise, and on any trouble, it returns nothing.
func (c *cursor) fetchSmall(g *meta.RowGroup) (fetched chunkBuffer) {
	const usualChunk, most = 32 << 10, 1 << 20
	if c.req.Select != nil || len(c.table.footer.RowGroups) == 1 {
		return fetched
	}
	var start, end, chunks int64
	for _, n := range c.fields {
		for _, l := range n.leaves {
			column := g.Columns[l.index].MetaData
			if chunks++; chunks == 1 {
				start = column.FirstPageOffset()
			} else if column.FirstPageOffset() < end || column.FirstPageOffset() > end+headerReadSize {
				return fetched
			}
			end = column.FirstPageOffset() + column.TotalCompressedSize
		}
	}
	if chunks == 0 || end-start > min(chunks*usualChunk, most) {
		return fetched
	}
	if data := make([]byte, end-start); c.table.readAt(data, start) == nil {
		fetched = chunkBuffer{start, data}
	}
	return fetched
}

// readAt fills b from the chunk. Where each read is a request, it takes many pages
// at once, and nothing of the next column.
func (r *pageReader) readAt(b []byte, offset int64) error {
	c := r.buffer
	if c == nil {
		return r.table.readAt(b, offset)
	}
	if held := offset - c.offset; held >= 0 && held < int64(len(c.data)) {
		n := copy(b, c.data[held:])
		b, offset = b[n:], offset+int64(n)
	}
	if len(b) == 0 {
		return nil
	}
	data := make([]byte, max(int64(len(b)), min(r.end-offset, remoteReadSize)))
	if err := r.table.readAt(data, offset); err != nil {
		return err
	}
	c.offset, c.data = offset, data
	copy(b, data)
	return nil
}
