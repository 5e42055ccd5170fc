package parquet

// maxDecodedBytes bounds the bytes of all rows in memory, or is 0 if they are too
// many to tell. Through a dictionary, each value may be as long as its whole chunk.
func (t *table) maxDecodedBytes() int64 {
	const widest = 32 // of the values that are wider in memory than in the file
	var size float64  // which cannot overflow
	for _, g := range t.footer.RowGroups {
		for _, chunk := range g.Columns {
			if c := chunk.MetaData; c != nil {
				size += float64(c.NumValues) * (float64(c.TotalUncompressedSize) + widest)
			}
		}
	}
	if size > 1<<62 {
		return 0
	}
	return int64(size)
}
