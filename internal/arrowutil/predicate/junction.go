package predicate

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A junction is true where all of its terms are, or where any is.
type junction struct {
	all   bool
	terms []node
}

func (j junction) rows(out []byte, columns []arrow.Array) {
	j.combine(out, func(term node, out []byte) { term.rows(out, columns) })
}

func (j junction) parts(out []byte, bounds []Bounds) {
	j.combine(out, func(term node, out []byte) { term.parts(out, bounds) })
}

func (j junction) combine(out []byte, evaluate func(node, []byte)) {
	if len(j.terms) == 0 {
		for i := range out {
			out[i] = bit(j.all)
		}
		return
	}
	evaluate(j.terms[0], out)
	mask := pool.Get(len(out))
	defer pool.Put(mask)
	for _, term := range j.terms[1:] {
		evaluate(term, mask)
		merge(out, mask, j.all)
	}
}

// merge sets out to its AND with mask, or else to their OR, eight elements at a time.
func merge(out, mask []byte, and bool) {
	either := uint64(bit(and)) - 1 // all ones for OR
	for ; len(out) >= 8 && len(mask) >= 8; out, mask = out[8:], mask[8:] {
		a, b := binary.LittleEndian.Uint64(out), binary.LittleEndian.Uint64(mask)
		binary.LittleEndian.PutUint64(out, a&b|(a|b)&either)
	}
	for i, m := range mask {
		out[i] = out[i]&m | (out[i]|m)&byte(either)
	}
}
