package render

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/internal/pool"
	"github.com/berthdata/berth/internal/scalar"
)

// A bulk spells the rows of an array from first on, one for each cell, as [Text]
// does. It pays no heed to NULLs, and returns a bit for each cell that it left out.
type bulk func(t *tile, cells []span, first, quotes int) (left uint64)

// bulkOf returns nil unless arr has one of the most usual types.
func bulkOf(arr arrow.Array) bulk {
	if arr.NullN() == arr.Len() { // It may lack its buffers.
		return nil
	}
	switch arr := arr.(type) {
	case *array.Int32:
		return slotted(arr.Values(), scalar.SpellInts)
	case *array.Int64:
		return slotted(arr.Values(), scalar.SpellInts)
	case *array.Float64:
		return slotted(arr.Values(), scalar.SpellFloats)
	case *array.Decimal128:
		scale := int(arr.DataType().(arrow.DecimalType).GetScale())
		return slotted(arr.Values(), func(slots []scalar.Slot, values []decimal128.Num) { scalar.SpellDecimals(slots, values, scale) })
	case *array.Date32:
		return slotted(arr.Values(), scalar.SpellDates)
	case *array.Timestamp:
		digits, zoned := secondDigits(arr), isZoned(arr)
		return slotted(arr.Values(), func(slots []scalar.Slot, ticks []arrow.Timestamp) {
			scalar.SpellTimestamps(slots, ticks, digits, zoned)
		})
	case *array.Boolean:
		return truths(arr.Data().Buffers()[1].Bytes(), arr.Data().Offset())
	case *array.String:
		return verbatim(arr.ValueBytes(), arr.ValueOffsets())
	}
	return nil
}

const slotBytes = int(unsafe.Sizeof(scalar.Slot{}))

func slotted[T any](values []T, spell func([]scalar.Slot, []T)) bulk {
	return func(t *tile, cells []span, first, quotes int) (empty uint64) {
		start, size := len(t.text), len(cells)*slotBytes
		t.text = pool.Grow(t.text, size)[:start+size]
		slots := unsafe.Slice((*scalar.Slot)(unsafe.Pointer(&t.text[start])), len(cells))
		spell(slots, values[first:][:len(cells)])
		for i := range slots {
			if cells[i] = spanOf(start+i*slotBytes, int(slots[i].Len), quotes); slots[i].Len == 0 {
				empty |= 1 << (i % mostRows)
			}
		}
		return empty
	}
}

func truths(bitmap []byte, offset int) bulk {
	return func(t *tile, cells []span, first, _ int) uint64 {
		words := [2]span{spanOf(len(t.text), len("false"), 0), spanOf(len(t.text)+len("false"), len("true"), 0)}
		t.text = append(t.text, "falsetrue"...)
		set := bitsAt(bitmap, offset+first)
		for i := range cells {
			cells[i], set = words[set&1], set>>1
		}
		return 0
	}
}

func verbatim(data []byte, offsets []int32) bulk {
	return func(t *tile, cells []span, first, quotes int) uint64 {
		ends := offsets[first+1:][:len(cells)]
		start, text := offsets[first], data[offsets[first]-offsets[0]:ends[len(ends)-1]-offsets[0]]
		shift := len(t.text) - int(start)
		t.text = append(pool.Grow(t.text, len(text)), text...)
		for i, end := range ends {
			cells[i], start = spanOf(int(start)+shift, int(end-start), quotes), end
		}
		return 0
	}
}
