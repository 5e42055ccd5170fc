package render

import (
	"math/bits"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// slack is how far past the end of a span a copy of fixed size may reach.
const slack = 32

// join appends the records of t. The vector code joins as many as fit in dst. joinRow then joins one
// more, which grows dst.
func (t *tile) join(dst []byte) []byte {
	t.text = pool.Grow(t.text, slack)
	for row := 0; row < t.rows; row++ {
		if dst, row = t.joinVector(dst, row); row < t.rows {
			dst = t.joinRow(dst, row)
		}
	}
	return dst
}

// joinRow appends one record: the blank form, with each cell that is not NULL in place of its hole.
func (t *tile) joinRow(dst []byte, row int) []byte {
	at := 0
	for word, present := range t.present[row*t.words:][:t.words] {
		for ; present != 0; present &= present - 1 {
			i := 64*word + bits.TrailingZeros64(present)
			dst = t.cells[i*t.rows+row].appendTo(appendShort(dst, t.text[at:t.holes[i]]), t.text)
			at = t.holes[i] + t.null
		}
	}
	return append(dst, t.blank[at:]...)
}
