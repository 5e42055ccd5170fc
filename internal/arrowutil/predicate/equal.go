package predicate

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A textEquality is a faster node for = and <> on strings, which are the most common filters.
// The embedded node handles the statistics.
type textEquality struct {
	node
	column  int
	text    string
	negated bool
}

// matchRows compares the lengths and the first eight bytes without a branch, which decides most rows.
func (e textEquality) matchRows(out []byte, columns []arrow.Array) {
	if len(out) == 0 {
		return
	}
	arr := columns[e.column].(*array.String)
	var data []byte
	if buf := arr.Data().Buffers()[2]; buf != nil {
		data = buf.Bytes()
	}
	var padded [8]byte
	mask := uint64(1)<<(8*copy(padded[:], e.text)) - 1
	head, negated, offsets := binary.LittleEndian.Uint64(padded[:]), bit(e.negated), arr.ValueOffsets()[:len(out)+1]
	// The last few strings start too near the end of the data for eight bytes to be loaded.
	numLoadable := len(out)
	for numLoadable > 0 && int(offsets[numLoadable-1])+8 > len(data) {
		numLoadable--
	}
	for i, start := range offsets[:numLoadable] {
		word := binary.LittleEndian.Uint64(data[start : start+8])
		out[i] = negated ^ bit(int(offsets[i+1]-start) == len(e.text))&bit(word&mask == head)
	}
	for i := numLoadable; i < len(out); i++ {
		out[i] = negated ^ bit(arr.Value(i) == e.text)
	}
	// For a longer text, a match of the first eight bytes has to be confirmed.
	for i := 0; i < numLoadable && len(e.text) > 8; i++ {
		if out[i] != negated {
			out[i] = negated ^ bit(arr.Value(i) == e.text)
		}
	}
	dropNulls(out, arr)
}
