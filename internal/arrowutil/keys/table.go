package keys

import (
	"bytes"
	"hash/maphash"
)

// A table is a hash set of encoded keys with open addressing. It holds no
// pointer for each key, so the garbage collector has nothing to trace.
type table struct {
	// A slot is 32 bits of a key's hash, then its row plus one; 0 is free. The top
	// bits of the hash choose the slot, so growing reads no key and writes in order.
	slots []uint64
	shift uint // 64 less the bits of an index
	seed  maphash.Seed

	width int
	pages []page // of pageKeys keys each, so that none is ever copied far
	len   int
}

type page struct {
	bytes []byte
	ends  []int // where each key ends, unless they all have one width
}

const (
	pageKeys = 4096
	rowMask  = 1<<32 - 1
)

func newTable(width int) *table {
	return &table{slots: make([]uint64, 1<<8), shift: 64 - 8, seed: maphash.MakeSeed(), width: width}
}

func (t *table) key(row int) []byte {
	p, i := &t.pages[row/pageKeys], row%pageKeys
	switch {
	case t.width > 0:
		return p.bytes[i*t.width:][:t.width]
	case i == 0:
		return p.bytes[:p.ends[0]]
	}
	return p.bytes[p.ends[i-1]:p.ends[i]]
}

func (t *table) tag(key []byte) uint64 { return maphash.Bytes(t.seed, key) &^ rowMask }

// add adds n keys, and returns the first that is a repeat and the row that
// already has it, or -1. Hashing a few keys ahead of placing them leaves a loop
// so short that the processor overlaps its cache misses.
func (t *table) add(n int, encode encode) (repeat, first int) {
	var entries [256]uint64
	for start := 0; start < n; start += len(entries) {
		chunk := entries[:min(len(entries), n-start)]
		for i := range chunk {
			tag := t.tag(t.store(encode, start+i))
			chunk[i] = tag | uint64(t.len)
		}
		for t.len > len(t.slots)/4*3 {
			t.grow()
		}
		for i, entry := range chunk {
			if first := t.place(entry); first >= 0 {
				return start + i, first
			}
		}
	}
	return -1, -1
}

// store appends the key of a row to the last page, and returns it.
func (t *table) store(encode encode, row int) []byte {
	if t.len%pageKeys == 0 {
		var next page
		if n := len(t.pages); n > 0 {
			size := len(t.pages[n-1].bytes)
			next = page{make([]byte, 0, size+size/16), make([]int, 0, len(t.pages[n-1].ends))}
		}
		t.pages = append(t.pages, next)
	}
	p := &t.pages[len(t.pages)-1]
	start := len(p.bytes)
	if p.bytes = encode(p.bytes, row); t.width == 0 {
		p.ends = append(p.ends, len(p.bytes))
	}
	t.len++
	return p.bytes[start:]
}

// place puts an entry in its slot, or returns the row of an equal key.
func (t *table) place(entry uint64) int {
	for i := int(entry >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		slot := t.slots[i]
		if slot == 0 {
			t.slots[i] = entry
			return -1
		}
		if slot^entry <= rowMask && bytes.Equal(t.key(rowOf(slot)), t.key(rowOf(entry))) {
			return rowOf(slot)
		}
	}
}

func rowOf(slot uint64) int { return int(slot&rowMask) - 1 }

func (t *table) grow() {
	old := t.slots
	t.slots, t.shift = make([]uint64, 2*len(old)), t.shift-1
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

func (t *table) find(key []byte) int32 {
	tag := t.tag(key)
	for i := int(tag >> t.shift); t.slots[i] != 0; i = (i + 1) & (len(t.slots) - 1) {
		if slot := t.slots[i]; slot^tag <= rowMask && bytes.Equal(t.key(rowOf(slot)), key) {
			return int32(rowOf(slot))
		}
	}
	return -1
}
