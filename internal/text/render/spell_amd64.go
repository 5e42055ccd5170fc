//go:build !purego

package render

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sys/cpu"

	"github.com/berthdata/berth/internal/runtime/pool"
)

var hasAVX512 = cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512DQ

// A spelling is what the vector code is given. It spells groups of eight values,
// each into a slot of its own, and sets their cells.
type spelling struct {
	values unsafe.Pointer
	slots  *byte
	cells  *span
	groups int
	start  int // of the slots in the text
	wrap   wrap
	width  int // of a value

	digits int // after the point of a decimal or a second
	unit   int // 10^digits
	nanos  int // in a tick
	zoned  int // 1 or 0

	done [mostRows / 8]byte // a bit for each value that it could spell
}

// numeric returns nil unless the vector code knows the type of arr.
func numeric(arr arrow.Array) bulk {
	if !hasAVX512 {
		return nil
	}
	switch arr := arr.(type) {
	case *array.Int32:
		return vectored(arr.Values(), spellInts, 16, spelling{})
	case *array.Int64:
		return vectored(arr.Values(), spellInts, 16, spelling{})
	case *array.Float64:
		return vectored(arr.Values(), spellFloats, 16, spelling{})
	case *array.Decimal128:
		if scale := int(arr.DataType().(arrow.DecimalType).GetScale()); 0 < scale && scale < 8 {
			return vectored(arr.Values(), spellDecimals, 16, spelling{digits: scale, unit: int(math.Pow10(scale))})
		}
	case *array.Date32:
		return vectored(arr.Values(), spellDates, 16, spelling{})
	case *array.Timestamp:
		s := spelling{unit: int(math.Pow10(secondDigits(arr)))}
		if s.nanos = 1e9 / s.unit; isZoned(arr) {
			s.zoned = 1
		}
		return vectored(arr.Values(), spellTimestamps, 32, s)
	}
	return nil
}

func vectored[T any](values []T, spell func(*spelling), slotBytes int, s spelling) bulk {
	s.width = int(unsafe.Sizeof(values[0]))
	return func(t *tile, cells []span, first int, w wrap) uint64 {
		if s.groups, s.start, s.wrap = len(cells)/8, len(t.text), w; s.groups == 0 {
			return math.MaxUint64
		}
		size := 8 * s.groups * slotBytes
		t.text = pool.Grow(t.text, size)[:s.start+size]
		s.values, s.slots, s.cells = unsafe.Pointer(&values[first:][:len(cells)][0]), &t.text[s.start], &cells[0]
		clear(s.done[:])
		spell(&s)
		return ^binary.LittleEndian.Uint64(s.done[:])
	}
}

func spellInts(s *spelling)
func spellFloats(s *spelling)
func spellDecimals(s *spelling)
func spellDates(s *spelling)
func spellTimestamps(s *spelling)
