package render

// A Form is a template for records: the text of a record whose cells are all NULL. A record is made by filling
// in the cells that are not NULL, so a NULL costs almost nothing.
type Form struct {
	blank []byte
	holes []int // where each NULL starts
	null  int   // its length
}

// NewForm returns the form in which gaps[i] precedes cell i, and one more gap ends the record.
func NewForm(gaps []string, null string) Form {
	f := Form{blank: []byte(gaps[0]), null: len(null)}
	for _, gap := range gaps[1:] {
		f.holes, f.blank = append(f.holes, len(f.blank)), append(append(f.blank, null...), gap...)
	}
	return f
}

// Append appends one record for each row of columns, which has one column for each cell of f. It takes a tile
// of a few rows at a time, formats their cells column by column in tight loops, and then joins them. It is
// fastest if dst has room.
func (f Form) Append(dst []byte, columns []Column, rows int) []byte {
	if len(columns) != len(f.holes) {
		panic("render: a batch does not have the columns of its schema")
	}
	const cachedCells, mostBytes = 32 << 10, 1 << 20
	rowBytes := 1 + (cap(dst)-len(dst))/max(rows, 1)
	height := max(min(cachedCells/max(len(columns), 1), mostBytes/rowBytes, mostRows), 1)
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
