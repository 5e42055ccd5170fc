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

// vectorArgs holds the arguments and the result of the AVX-512 formatters. They take groups of eight
// values, write each value into a fixed-size slot of the tile's text, and set its span.
type vectorArgs struct {
	values unsafe.Pointer
	slots  *byte
	cells  *span
	groups int // how many groups of eight to format
	start  int // the offset of the first slot in the tile's text
	wrap   wrap
	width  int // the bytes of one value

	digits int // after the point of a decimal or a second
	unit   int // 10^digits
	nanos  int // the nanoseconds in one unit of a timestamp
	zoned  int // 1 or 0

	done [maxTileRows / 8]byte // the result: a bit for each value that was formatted
}

// bulkVector returns the AVX-512 formatter for arr, or nil if the type or the processor has none.
func bulkVector(arr arrow.Array) bulkFunc {
	if !hasAVX512 {
		return nil
	}
	switch arr := arr.(type) {
	case *array.Int32:
		return newVectorBulk(arr.Values(), formatInts, 16, vectorArgs{})
	case *array.Int64:
		return newVectorBulk(arr.Values(), formatInts, 16, vectorArgs{})
	case *array.Float64:
		return newVectorBulk(arr.Values(), formatFloats, 16, vectorArgs{})
	case *array.Decimal128:
		if scale := int(arr.DataType().(arrow.DecimalType).GetScale()); 0 < scale && scale < 8 {
			return newVectorBulk(arr.Values(), formatDecimals, 16, vectorArgs{digits: scale, unit: int(math.Pow10(scale))})
		}
	case *array.Date32:
		return newVectorBulk(arr.Values(), formatDates, 16, vectorArgs{})
	case *array.Timestamp:
		s := vectorArgs{unit: int(math.Pow10(secondDigits(arr)))}
		s.nanos = 1e9 / s.unit
		if isZoned(arr) {
			s.zoned = 1
		}
		return newVectorBulk(arr.Values(), formatTimestamps, 32, s)
	}
	return nil
}

func newVectorBulk[T any](values []T, format func(*vectorArgs), slotBytes int, s vectorArgs) bulkFunc {
	s.width = int(unsafe.Sizeof(values[0]))
	return func(t *tile, cells []span, first int, w wrap) uint64 {
		s.groups, s.start, s.wrap = len(cells)/8, len(t.text), w
		if s.groups == 0 {
			return math.MaxUint64
		}
		size := 8 * s.groups * slotBytes
		t.text = pool.Grow(t.text, size)[:s.start+size]
		s.values, s.slots, s.cells = unsafe.Pointer(&values[first:][:len(cells)][0]), &t.text[s.start], &cells[0]
		clear(s.done[:])
		format(&s)
		return ^binary.LittleEndian.Uint64(s.done[:])
	}
}

func formatInts(s *vectorArgs)
func formatFloats(s *vectorArgs)
func formatDecimals(s *vectorArgs)
func formatDates(s *vectorArgs)
func formatTimestamps(s *vectorArgs)
