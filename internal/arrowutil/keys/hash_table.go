package keys

import (
	"bytes"
	"hash/maphash"
)

// A hashTable is a set of encoded keys with open addressing. It holds no pointer for each key, so the garbage
// collector has nothing to trace.
type hashTable struct {
	// A slot has 32 bits of a key's hash, and then its row plus one. A free slot is 0. The top bits of the
	// hash choose the slot, so growing the table reads no key and writes the new slots in order.
	slots []uint64
	shift uint // 64 minus the number of bits in an index
	seed  maphash.Seed

	width int    // of every key, or 0 if keys differ in length
	pages []page // of pageKeys keys each, so that growing never copies many keys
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

func newHashTable(width int) *hashTable {
	return &hashTable{slots: make([]uint64, 1<<8), shift: 64 - 8, seed: maphash.MakeSeed(), width: width}
}

func (t *hashTable) key(row int) []byte {
	p, i := &t.pages[row/pageKeys], row%pageKeys
	switch {
	case t.width > 0:
		return p.bytes[i*t.width:][:t.width]
	case i == 0:
		return p.bytes[:p.ends[0]]
	}
	return p.bytes[p.ends[i-1]:p.ends[i]]
}

func (t *hashTable) hashBits(key []byte) uint64 { return maphash.Bytes(t.seed, key) &^ rowMask }

// add adds n keys. If one is a repeat, it stops and returns that key's index and the row that already has it.
// Otherwise it returns -1 for both.
//
// It hashes a chunk of keys before it inserts them. That leaves an insertion loop so short that the processor
// overlaps its cache misses.
func (t *hashTable) add(n int, encode encodeFunc) (repeat, first int) {
	var entries [256]uint64
	for start := 0; start < n; start += len(entries) {
		chunk := entries[:min(len(entries), n-start)]
		for i := range chunk {
			tag := t.hashBits(t.store(encode, start+i))
			chunk[i] = tag | uint64(t.len)
		}
		for t.len > len(t.slots)/4*3 {
			t.grow()
		}
		for i, entry := range chunk {
			if first := t.insert(entry); first >= 0 {
				return start + i, first
			}
		}
	}
	return -1, -1
}

// store appends the key of a row to the last page, and returns it.
func (t *hashTable) store(encode encodeFunc, row int) []byte {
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

// insert puts an entry in a free slot and returns -1, or else returns the row of an equal key.
func (t *hashTable) insert(entry uint64) int {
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

func (t *hashTable) grow() {
	old := t.slots
	t.slots, t.shift = make([]uint64, 2*len(old)), t.shift-1
	for _, slot := range old {
		if slot != 0 {
			t.insert(slot)
		}
	}
}

// find returns the row of a key, or -1.
func (t *hashTable) find(key []byte) int32 {
	tag := t.hashBits(key)
	for i := int(tag >> t.shift); t.slots[i] != 0; i = (i + 1) & (len(t.slots) - 1) {
		if slot := t.slots[i]; slot^tag <= rowMask && bytes.Equal(t.key(rowOf(slot)), key) {
			return int32(rowOf(slot))
		}
	}
	return -1
}
