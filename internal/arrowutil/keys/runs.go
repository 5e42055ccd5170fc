package keys

import (
	"encoding/binary"
	"slices"
)

// runs holds ascending integers as runs of consecutive ones.
type runs struct {
	firsts []int64 // the first key of each run
	rows   []int32 // and its row
	len    int32
	last   int64
}

// add adds all the values if they keep ascending, and otherwise none. It reports which it did.
func (r *runs) add(values []int64) bool {
	grown := *r
	for _, v := range values {
		if grown.len > 0 && v <= grown.last {
			return false
		}
		if grown.len == 0 || v != grown.last+1 {
			grown.firsts, grown.rows = append(grown.firsts, v), append(grown.rows, grown.len)
		}
		grown.last, grown.len = v, grown.len+1
	}
	*r = grown
	return true
}

// end returns the row after run i.
func (r *runs) end(i int) int32 {
	if i+1 < len(r.rows) {
		return r.rows[i+1]
	}
	return r.len
}

// find returns the row of a key, or -1.
func (r *runs) find(v int64) int32 {
	i, found := slices.BinarySearch(r.firsts, v)
	if !found {
		i--
	}
	// The distance from the start of the run may overflow an int64, but is right as a uint64.
	if i < 0 || uint64(v-r.firsts[i]) >= uint64(r.end(i)-r.rows[i]) {
		return -1
	}
	return r.rows[i] + int32(v-r.firsts[i])
}

// toHashTable returns a hashTable with the same keys.
func (r *runs) toHashTable() *hashTable {
	t, i := newHashTable(8), 0 // Each key is 8 bytes wide. i is the current run.
	t.add(int(r.len), func(dst []byte, row int) []byte {
		if int32(row) == r.end(i) {
			i++
		}
		return binary.NativeEndian.AppendUint64(dst, uint64(r.firsts[i]+int64(row)-int64(r.rows[i])))
	})
	return t
}
