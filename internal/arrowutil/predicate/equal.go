package predicate

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A textEquality is a quicker node for = and <> on strings, the commonest of filters.
type textEquality struct {
	node
	column int
	text   string
	not    bool
}

// rows compares the lengths and the first eight bytes without a branch, which decides most rows.
func (e textEquality) rows(out []byte, columns []arrow.Array) {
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
	head, not, offsets := binary.LittleEndian.Uint64(padded[:]), bit(e.not), arr.ValueOffsets()[:len(out)+1]
	quick := len(out)
	for quick > 0 && int(offsets[quick-1])+8 > len(data) {
		quick--
	}
	for i, start := range offsets[:quick] {
		word := binary.LittleEndian.Uint64(data[start : start+8])
		out[i] = not ^ bit(int(offsets[i+1]-start) == len(e.text))&bit(word&mask == head)
	}
	for i := quick; i < len(out); i++ {
		out[i] = not ^ bit(arr.Value(i) == e.text)
	}
	for i := 0; i < quick && len(e.text) > 8; i++ {
		if out[i] != not {
			out[i] = not ^ bit(arr.Value(i) == e.text)
		}
	}
	dropNulls(out, arr)
}
