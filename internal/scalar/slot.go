package scalar

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// A Slot holds a short text. Filling a run of slots takes a fraction of the time
// of appending each value, as it needs no call and no test for room. The functions
// below give the text that the Append functions do, but leave the slot of an
// unusual value empty. There must be a slot for each value.
type Slot struct {
	Text [31]byte
	Len  uint8
}

func (s *Slot) put(at int, w uint64) { binary.LittleEndian.PutUint64(s.Text[at:], w) }

// putNumber sets a minus if the high bit of sign is set, n bytes of head, and m of tail.
func (s *Slot) putNumber(sign, head uint64, n int, tail uint64, m int) {
	at := int(sign >> 63)
	s.Text[0] = '-'
	s.put(at, head)
	s.put((at+n)&15, tail)
	s.Len = uint8(at + n + m)
}

// SpellInts is [AppendInt] for slots.
func SpellInts[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](slots []Slot, values []T) {
	for i, v := range values {
		s, sign := &slots[i], uint64(int64(v)>>63)
		switch abs := uint64(v) ^ sign - sign; {
		case abs < 1e8:
			head, n := shortest(unfold(abs))
			s.putNumber(sign, head, n, 0, 0)
		case abs < 1e16:
			head, n := shortest(unfold(abs / 1e8))
			s.putNumber(sign, head, n, unfold(abs%1e8)|zeros, 8)
		default:
			s.Len = 0
		}
	}
}

// SpellFloats is [AppendFloat] for slots. It takes two passes, because the steps
// of one value are too many for the processor to overlap with those of the next.
func SpellFloats(slots []Slot, values []float64) {
	for i, f := range values {
		m, ok := millionths(f)
		if !ok {
			m = math.MaxUint64
		}
		slots[i].put(0, m)
	}
	for i, f := range values {
		s := &slots[i]
		if m := word(s.Text[:]); m < 1e14 {
			head, n := shortest(unfold(m / 1e6))
			tail, size := decimals(m % 1e6)
			s.putNumber(math.Float64bits(f), head, n, tail, size)
		} else {
			s.Len = 0
		}
	}
}

// SpellDecimals is [AppendDecimal] for slots. It shifts the digits apart, which spares a division.
func SpellDecimals(slots []Slot, values []decimal128.Num, scale int) {
	for i, v := range values {
		s, sign := &slots[i], uint64(v.HighBits())
		if abs := v.LowBits() ^ sign - sign; sign == uint64(int64(v.LowBits())>>63) && abs < 1e8 && uint(scale-1) < 7 {
			w := unfold(abs)
			head, n := shortest(w << (8 * scale & 63))
			s.putNumber(sign, head, n, (w|zeros)>>((56-8*scale)&63)&^0xff|'.', 1+scale)
		} else {
			s.Len = 0
		}
	}
}

// SpellDates is [AppendDate] for slots.
func SpellDates[T ~int32](slots []Slot, days []T) {
	for i, d := range days {
		slots[i].putDate(civil(int64(d)))
	}
}

func (s *Slot) putDate(year int64, rest uint64) {
	if s.Len = 0; uint64(year) <= 9999 {
		s.put(0, uint64(quads[year])|zeros)
		s.put(4, rest)
		s.Len = uint8(len("2006-01-02"))
	}
}

// SpellTimestamps is [AppendTimestamp] for slots, of ticks that keep digits of a second.
func SpellTimestamps[T ~int64](slots []Slot, ticks []T, digits int, zoned bool) {
	for i, t := range ticks {
		s, m := &slots[i], MomentOf(int64(t), digits)
		if s.Len = 0; m.Seconds < 0 || m.Nanos%1e3 != 0 {
			continue
		}
		if s.putDate(civil(m.Seconds / secondsPerDay)); s.Len == 0 {
			continue
		}
		s.Text[10], s.Len = 'T', uint8(len("2006-01-02T15:04:05"))
		s.put(11, clockWord(uint32(m.Seconds%secondsPerDay)))
		if m.Nanos != 0 {
			s.put(19, (unfold(uint64(m.Nanos/1e3))|zeros)>>8&^0xff|'.')
			if s.Len += uint8(len(".000")); m.Nanos%1e6 != 0 {
				s.Len += uint8(len("000"))
			}
		}
		if zoned {
			s.Text[s.Len] = 'Z'
			s.Len++
		}
	}
}
