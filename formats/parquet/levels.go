package parquet

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// levels has an entry for each value, NULL and empty list of a nested leaf. The
// repetition level says at which list an entry continues the one before it, and
// the definition level how much of its path is there.
type levels struct{ rep, def []uint32 }

var levelsPool = sync.Pool{New: func() any { return new(levels) }}

func newLevels() *levels { return levelsPool.Get().(*levels) }

func (lv *levels) release() {
	if lv != nil {
		lv.rep, lv.def = lv.rep[:0], lv.def[:0]
		levelsPool.Put(lv)
	}
}

// The loops over levels count where they could branch, as lengths of lists are
// hard to predict.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// validity returns the bitmap of the values at a place above the leaf, or at it.
// It is nil if none is NULL. The counts are right if each entry that continues a list
// is defined down to that list, which offsets checks.
func (lv *levels) validity(mem memory.Allocator, at levelInfo) (valid *memory.Buffer, length, nulls int) {
	rep, absent := lv.rep[:len(lv.def)], encoding.CountBelow(lv.def, at.ancestorDefLevel)
	length, nulls = max(encoding.CountBelow(rep, at.repLevel+1)-absent, 0), encoding.CountBelow(lv.def, at.defLevel)-absent
	if nulls == 0 {
		return nil, length, 0
	}
	valid = newBitmap(mem, len(rep))
	bitmap, n := valid.Bytes(), 0
	for i, def := range lv.def {
		here := boolToInt(rep[i] <= at.repLevel) & boolToInt(def >= at.ancestorDefLevel)
		bitmap[n>>3] |= byte(here&boolToInt(def >= at.defLevel)) << (n & 7)
		n += here
	}
	return valid, length, nulls
}

// fillOffsets fills in where each list at a place starts, and where the last ends.
// It fails if an entry continues a list that is not there.
func (lv *levels) fillOffsets(out []int32, at levelInfo) bool {
	var lists, elements, open, stray int
	rep := lv.rep[:len(lv.def)]
	for i, def := range lv.def {
		starts, filled := boolToInt(rep[i] <= at.repLevel), boolToInt(def > at.defLevel)
		stray |= (starts | open&filled) ^ 1
		if lists >= len(out) {
			return false
		}
		out[lists] = int32(elements)
		lists += starts & boolToInt(def >= at.ancestorDefLevel)
		elements += filled & boolToInt(rep[i] <= at.repLevel+1)
		open = filled
	}
	out[len(out)-1] = int32(elements)
	return stray == 0
}

// agreeDownTo reports whether two leaves agree on all down to a place above both.
func (lv *levels) agreeDownTo(other *levels, at levelInfo) bool {
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		i, j = lv.skipDeeper(i, at), other.skipDeeper(j, at)
		if i == len(lv.rep) || j == len(other.rep) {
			return i == len(lv.rep) && j == len(other.rep)
		}
		if lv.rep[i] != other.rep[j] || min(lv.def[i], at.defLevel) != min(other.def[j], at.defLevel) {
			return false
		}
	}
}

// skipDeeper skips entries that continue a list below a place.
func (lv *levels) skipDeeper(i int, at levelInfo) int {
	for i < len(lv.rep) && lv.rep[i] > at.repLevel {
		i++
	}
	return i
}

func appendCopies(levels []uint32, level uint32, n int) []uint32 {
	levels = slices.Grow(levels, n)[:len(levels)+n]
	encoding.Fill(levels[len(levels)-n:], level)
	return levels
}
