package merge

import (
	"cmp"
	"slices"
	"strings"
)

// Resolve decides which rows are versions. If a file has several rows with one key and time, the last one
// counts. A row is a version if its content differs from that of the version before it.
//
// It returns how many stored rows remain versions, and how many do not.
func (h *History) Resolve() (remaining, redundant int) {
	h.groupByKey()
	kept := h.versions[:0]
	for key := range len(h.starts) - 1 {
		all := h.versions[h.starts[key]:h.starts[key+1]]
		// Of equal occurrences, put the last one first, since CompactFunc keeps the first. If a row was restored
		// although it is still in the table, the stored row is thus kept.
		slices.SortFunc(all, func(a, b int32) int {
			return cmp.Or(h.compare(a, *h.occurrences.at(b)), cmp.Compare(b, a))
		})
		all = slices.CompactFunc(all, func(a, b int32) bool { return *h.occurrences.at(a) == *h.occurrences.at(b) })
		all = slices.CompactFunc(all, func(a, b int32) bool { return *h.contents.at(a) == *h.contents.at(b) })
		h.starts[key] = int32(len(kept))
		kept = append(kept, all...)
	}
	h.starts[len(h.starts)-1] = int32(len(kept))
	h.contents = pagedList[[16]byte]{} // This frees their memory.
	for _, i := range kept {
		if i >= h.incoming {
			remaining++
		}
	}
	return remaining, h.occurrences.len - int(h.incoming) - remaining
}

// groupByKey fills versions and starts with all the occurrences, by a counting sort.
func (h *History) groupByKey() {
	h.versions, h.starts = make([]int32, h.occurrences.len), make([]int32, h.set.Len()+1)
	for i := range int32(h.occurrences.len) {
		h.starts[h.occurrences.at(i).key]++
	}
	for key := 1; key < len(h.starts); key++ {
		h.starts[key] += h.starts[key-1]
	}
	for i := range int32(h.occurrences.len) {
		start := &h.starts[h.occurrences.at(i).key]
		*start--
		h.versions[*start] = i
	}
}

// compare orders the occurrence at index i and another of the same key in time.
func (h *History) compare(i int32, b occurrence) int {
	a := h.occurrences.at(i)
	x, y := h.stamps[a.stamp], h.stamps[b.stamp]
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(x.LoadedAt, y.LoadedAt), strings.Compare(x.File, y.File))
}

// storedPosition is the position of every row that is already in the table.
const storedPosition = -1

// position returns the index of an occurrence among the incoming rows, or storedPosition.
func (h *History) position(i int32) int32 {
	if i >= h.incoming {
		return storedPosition
	}
	return i
}

// end reports whether the row with an occurrence and a position is a version. If it is, end also returns
// when the next version begins, or nullRank if there is none.
func (h *History) end(s occurrence, position int32) (_ rank, isVersion bool) {
	all := h.versions[h.starts[s.key]:h.starts[s.key+1]]
	i, found := slices.BinarySearchFunc(all, s, h.compare)
	if !found || h.position(all[i]) != position {
		return nullRank, false
	} else if i+1 == len(all) {
		return nullRank, true
	}
	return rank{number: h.occurrences.at(all[i+1]).order}, true
}

// storedEnd reports whether a row that is already in the table is still a version, and when the
// next version begins. A row with an unknown stamp is not a version. It does not modify h.
func (h *History) storedEnd(key int32, p rowOrder) (_ rank, isVersion bool) {
	stamp, known := h.stampNumbers[p.Stamp]
	if !known {
		return nullRank, false
	}
	return h.end(occurrence{key, stamp, p.value.number}, storedPosition)
}
