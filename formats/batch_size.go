package formats

// BatchRows returns how many rows a batch with so many columns should have at most, when
// the size of the input does not bound its cells. A NULL takes as much memory as a value,
// although it may take no room in the file.
func BatchRows(columns int) int {
	const (
		batchCells = 256 << 10
		leastRows  = 32 // With fewer, the arrays' own headers outweigh their values.
	)
	return max(batchCells/max(columns, 1), leastRows)
}
