package render

// A RecordTemplate is a template for records: the text of a record whose cells are all NULL. A record is made by filling
// in the cells that are not NULL, so a NULL costs almost nothing.
type RecordTemplate struct {
	blank []byte // the record with only NULLs
	holes []int  // the offset in blank of each cell's NULL
	null  int    // the length of a NULL
}

// NewRecordTemplate returns the template in which the text gaps[i] precedes cell i, and the last gap ends the record.
// null is the text of a NULL.
func NewRecordTemplate(gaps []string, null string) RecordTemplate {
	f := RecordTemplate{blank: []byte(gaps[0]), null: len(null)}
	for _, gap := range gaps[1:] {
		f.holes = append(f.holes, len(f.blank))
		f.blank = append(append(f.blank, null...), gap...)
	}
	return f
}

// Append appends one record for each row of columns, which has one column for each cell of f. It takes a tile
// of a few rows at a time, formats their cells column by column in tight loops, and then joins them. It is
// fastest if dst has room.
func (f RecordTemplate) Append(dst []byte, columns []Column, rows int) []byte {
	if len(columns) != len(f.holes) {
		panic("render: a batch does not have the columns of its schema")
	}
	// Choose a tile that stays in the cache. The room in dst is the caller's estimate of the output.
	const cachedCells, maxBytes = 32 << 10, 1 << 20
	rowBytes := 1 + (cap(dst)-len(dst))/max(rows, 1)
	height := max(min(cachedCells/max(len(columns), 1), maxBytes/rowBytes, maxTileRows), 1)
	if height > 8 {
		height &^= 7 // The vector code takes eight values at a time.
	}
	t := newTile(f, height, height*rowBytes)
	defer t.release()
	for first := 0; first < rows; first += height {
		t.fill(columns, first, min(height, rows-first))
		dst = t.join(dst)
	}
	return dst
}
