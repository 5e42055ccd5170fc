package render

import (
	"math/bits"
	"unsafe"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// maxTileRows is the maximum number of rows in a tile, which is the number of bits in one word of a bitmap.
const maxTileRows = 64

// A tile holds the formatted cells of a few rows, before they are joined into records.
// The assembly code reads its fields.
type tile struct {
	RecordTemplate
	rows    int
	text    []byte   // the blank form, and then the cells
	cells   []span   // in column-major order; the span of a NULL is arbitrary
	words   int      // how many words of present each row has
	present []uint64 // in row-major order, a bit for each cell that is not NULL

	cellMemory []byte // the pooled memory behind cells
}

// newTile returns a tile for the given number of rows. size is an estimate of the length of their records.
func newTile(f RecordTemplate, rows, size int) *tile {
	const usualSlot = 16
	cells := rows * len(f.holes)
	t := &tile{RecordTemplate: f, words: (len(f.holes) + 63) / 64, cellMemory: pool.Get(cells * int(unsafe.Sizeof(span{})))}
	t.text, t.present = append(pool.Get(size + cells*usualSlot)[:0], f.blank...), make([]uint64, rows*t.words)
	t.cells = unsafe.Slice((*span)(unsafe.Pointer(unsafe.SliceData(t.cellMemory))), cells)
	return t
}

func (t *tile) release() {
	pool.Put(t.text)
	pool.Put(t.cellMemory)
}

// fill formats the given number of rows of columns, starting at first.
func (t *tile) fill(columns []Column, first, rows int) {
	t.rows, t.text = rows, t.text[:len(t.blank)]
	clear(t.present)
	for word := range t.words {
		// Transposing the columns' validity into present costs one step for each bit that is set. So for a
		// column that is mostly valid, mark its NULLs instead, and flip that column in every row at the end.
		var mostlyValid uint64
		for i := 64 * word; i < min(64*word+64, len(columns)); i++ {
			valid, bit := columns[i].valid.word(first, rows), uint64(1)<<(i%64)
			t.format(&columns[i], t.cells[i*rows:][:rows], first, valid)
			if 2*bits.OnesCount64(valid) > rows {
				mostlyValid, valid = mostlyValid|bit, valid^firstBits(rows)
			}
			for ; valid != 0; valid &= valid - 1 {
				t.present[bits.TrailingZeros64(valid)*t.words+word] |= bit
			}
		}
		for row := range rows {
			t.present[row*t.words+word] ^= mostlyValid
		}
	}
}

// format formats the rows of c from first on, for the cells whose bit is set in valid.
func (t *tile) format(c *Column, cells []span, first int, valid uint64) {
	// A bulk formatter also formats the NULLs, so it pays only if over a quarter of the cells are valid.
	if c.bulk != nil && 4*bits.OnesCount64(valid) > len(cells) {
		valid &= c.bulk(t, cells, first, c.wrap)
	}
	text := t.text
	for ; valid != 0; valid &= valid - 1 {
		i, start := bits.TrailingZeros64(valid), len(text)
		text = c.Cell(text, first+i)
		cells[i] = spanOf(start, len(text)-start, bare)
	}
	t.text = text
}
