package merge

import (
	"cmp"
	"slices"
	"strings"
)

// Link finds the versions, after all rows have been offered and met. Of a file's rows
// with one key and time the last counts, and it is a version if it differs from the
// one before. Link returns how many stored rows remain versions, and how many do not.
func (v *Versions) Link() (remaining, redundant int) {
	v.groupByKey()
	kept := v.linked[:0]
	for key := range len(v.starts) - 1 {
		all := v.linked[v.starts[key]:v.starts[key+1]]
		// The last of equal sightings comes first. That is a stored one, if a row was restored needlessly.
		slices.SortFunc(all, func(a, b int32) int {
			return cmp.Or(v.compare(a, *v.sightings.at(b)), cmp.Compare(b, a))
		})
		all = slices.CompactFunc(all, func(a, b int32) bool { return *v.sightings.at(a) == *v.sightings.at(b) })
		all = slices.CompactFunc(all, func(a, b int32) bool { return *v.contents.at(a) == *v.contents.at(b) })
		v.starts[key], kept = int32(len(kept)), append(kept, all...)
	}
	v.starts[len(v.starts)-1], v.contents = int32(len(kept)), pages[[16]byte]{}
	for _, i := range kept {
		if i >= v.offered {
			remaining++
		}
	}
	return remaining, v.sightings.len - int(v.offered) - remaining
}

// groupByKey fills linked and starts with all the sightings, by a counting sort.
func (v *Versions) groupByKey() {
	v.linked, v.starts = make([]int32, v.sightings.len), make([]int32, v.set.Len()+1)
	for i := range int32(v.sightings.len) {
		v.starts[v.sightings.at(i).key]++
	}
	for key := 1; key < len(v.starts); key++ {
		v.starts[key] += v.starts[key-1]
	}
	for i := range int32(v.sightings.len) {
		start := &v.starts[v.sightings.at(i).key]
		*start--
		v.linked[*start] = i
	}
}

// compare orders two sightings of one key in time.
func (v *Versions) compare(i int32, b sighting) int {
	a := v.sightings.at(i)
	x, y := v.stamps[a.stamp], v.stamps[b.stamp]
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(x.LoadedAt, y.LoadedAt), strings.Compare(x.File, y.File))
}

// storedPosition is the position of every row that is already in the table.
const storedPosition = -1

// position returns the index of a sighting among the incoming rows, or storedPosition.
func (v *Versions) position(i int32) int32 {
	if i >= v.offered {
		return storedPosition
	}
	return i
}

// end tells whether the row at a position is a version, and where the next begins.
func (v *Versions) end(s sighting, position int32) (_ rank, isVersion bool) {
	all := v.linked[v.starts[s.key]:v.starts[s.key+1]]
	i, found := slices.BinarySearchFunc(all, s, v.compare)
	if !found || v.position(all[i]) != position {
		return null, false
	} else if i+1 == len(all) {
		return null, true
	}
	return rank{number: v.sightings.at(all[i+1]).order}, true
}

// storedEnd reports whether a row that is already in the table is still a version, and when the
// next version begins. A row with an unknown stamp is not a version. It does not modify v.
func (v *Versions) storedEnd(key int32, p place) (_ rank, isVersion bool) {
	stamp, known := v.stampNumbers[p.Stamp]
	if !known {
		return null, false
	}
	return v.end(sighting{key, stamp, p.order.number}, storedPosition)
}
