package parquet

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// levels holds the repetition and definition level of each entry of a leaf column.
//
// The repetition level says which enclosing list the entry continues: 0 starts a new row. The
// definition level says how many optional or repeated ancestors are present. For example, a
// nullable list of nullable integers has these entries:
//
//	row        rep  def  value
//	[1, NULL]  0    3    1
//	           1    2
//	[]         0    1
//	NULL       0    0
type levels struct{ rep, def []uint32 }

var levelsPool = sync.Pool{New: func() any { return new(levels) }}

// newLevels returns empty levels, which the caller should release.
func newLevels() *levels { return levelsPool.Get().(*levels) }

// release returns lv to the pool. lv may be nil.
func (lv *levels) release() {
	if lv != nil {
		lv.rep, lv.def = lv.rep[:0], lv.def[:0]
		levelsPool.Put(lv)
	}
}

// boolToInt lets the loops over levels use arithmetic in place of branches. The lengths of lists
// are hard to predict, so branches on them are slow.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// validity returns the validity bitmap, length and NULL count of the array for a node, which is
// the leaf or one of its ancestors. The bitmap is nil if there are no NULLs.
//
// The counts are only right if each entry that continues a list is defined down to that list.
// fillOffsets checks that.
func (lv *levels) validity(mem memory.Allocator, node levelInfo) (valid *memory.Buffer, length, nulls int) {
	rep := lv.rep[:len(lv.def)]
	withoutSlot := encoding.CountBelow(lv.def, node.ancestorDefLevel)
	length = max(encoding.CountBelow(rep, node.repLevel+1)-withoutSlot, 0)
	nulls = encoding.CountBelow(lv.def, node.defLevel) - withoutSlot
	if nulls == 0 {
		return nil, length, 0
	}
	valid = newBitmap(mem, len(rep))
	bitmap, slot := valid.Bytes(), 0
	for i, def := range lv.def {
		hasSlot := boolToInt(rep[i] <= node.repLevel) & boolToInt(def >= node.ancestorDefLevel)
		isValid := hasSlot & boolToInt(def >= node.defLevel)
		bitmap[slot>>3] |= byte(isValid) << (slot & 7)
		slot += hasSlot
	}
	return valid, length, nulls
}

// fillOffsets fills the Arrow offsets of a list node: where each list starts, and where the last
// one ends. It reports false if an entry continues a list that is NULL or empty.
func (lv *levels) fillOffsets(offsets []int32, list levelInfo) bool {
	var lists, elements int
	var previousHasElement, invalid int // 0 or 1
	rep := lv.rep[:len(lv.def)]
	for i, def := range lv.def {
		startsList := boolToInt(rep[i] <= list.repLevel)
		hasElement := boolToInt(def > list.defLevel)
		invalid |= (startsList | previousHasElement&hasElement) ^ 1
		if lists >= len(offsets) {
			return false
		}
		offsets[lists] = int32(elements)
		lists += startsList & boolToInt(def >= list.ancestorDefLevel)
		elements += hasElement & boolToInt(rep[i] <= list.repLevel+1)
		previousHasElement = hasElement
	}
	offsets[len(offsets)-1] = int32(elements)
	return invalid == 0
}

// agreeDownTo reports whether two leaf columns describe the same NULLs and lists, from the root
// down to a common ancestor.
func (lv *levels) agreeDownTo(other *levels, ancestor levelInfo) bool {
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		i, j = lv.skipDeeper(i, ancestor), other.skipDeeper(j, ancestor)
		if i == len(lv.rep) || j == len(other.rep) {
			return i == len(lv.rep) && j == len(other.rep)
		}
		if lv.rep[i] != other.rep[j] || min(lv.def[i], ancestor.defLevel) != min(other.def[j], ancestor.defLevel) {
			return false
		}
	}
}

// skipDeeper returns the first entry from i on that does not continue a list below the node.
func (lv *levels) skipDeeper(i int, node levelInfo) int {
	for i < len(lv.rep) && lv.rep[i] > node.repLevel {
		i++
	}
	return i
}

// appendCopies appends level n times.
func appendCopies(levels []uint32, level uint32, n int) []uint32 {
	levels = slices.Grow(levels, n)[:len(levels)+n]
	encoding.Fill(levels[len(levels)-n:], level)
	return levels
}
