package predicate

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A junction is the AND of its terms if all is set, and otherwise their OR.
type junction struct {
	all   bool
	terms []node
}

func (j junction) matchRows(out []byte, columns []arrow.Array) {
	j.combine(out, func(term node, out []byte) { term.matchRows(out, columns) })
}

func (j junction) matchParts(out []byte, bounds []Bounds) {
	j.combine(out, func(term node, out []byte) { term.matchParts(out, bounds) })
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
		mergeMasks(out, mask, j.all)
	}
}

// mergeMasks sets out to out AND mask, or to out OR mask, eight elements at a time.
func mergeMasks(out, mask []byte, and bool) {
	either := uint64(bit(and)) - 1 // all ones for OR
	for ; len(out) >= 8 && len(mask) >= 8; out, mask = out[8:], mask[8:] {
		a, b := binary.LittleEndian.Uint64(out), binary.LittleEndian.Uint64(mask)
		binary.LittleEndian.PutUint64(out, a&b|(a|b)&either)
	}
	for i, m := range mask {
		out[i] = out[i]&m | (out[i]|m)&byte(either)
	}
}
