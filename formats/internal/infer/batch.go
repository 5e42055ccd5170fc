package infer

import (
	"math/bits"

	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/simd"
)

// This file makes profiling fast. Once a few rows have shown what a column holds, most further
// cells are routine: they would change nothing in the profile but its counts. Routine cells
// are recognized in bulk, with vector code where possible, and are only counted.
//
// A plain number or date is one that the vector code can parse, and a [simd.Form] says which those are.
// The zero Form fits no value, so with it no number or date is routine.

const (
	// maxBatchRows is the most rows in one batch. It is small enough for buffers on the stack.
	maxBatchRows = 256
	// rowsPerCheck is how many rows a profile adds between two calls to canSkipRest.
	rowsPerCheck = 16
)

// addBatch adds a column of at most maxBatchRows.
func (p *Profile) addBatch(c *raw.Column, lineOf func(row int) int64) {
	var routineBits, otherBits [maxBatchRows / 8]byte
	size := (c.Len + 7) / 8
	routine, other := routineBits[:size], otherBits[:size]
	routineClass := p.findRoutineCells(c, routine, other)

	for i, otherRows := range other {
		firstRow := 8 * i
		switch {
		case firstRow%rowsPerCheck == 0 && p.canSkipRest(c):
			return
		case otherRows == 0 && !p.isMostlyText(): // In a column of mostly text, addCell counts only nested values.
			n := bits.OnesCount8(routine[i])
			p.count[routineClass] += n
			p.total += n
		default:
			for rows := otherRows | routine[i]; rows != 0; rows &= rows - 1 {
				p.addCell(c, firstRow+bits.TrailingZeros8(rows), lineOf)
			}
		}
	}
}

// findRoutineCells fills two bitmaps with one bit for each row: routine has the routine cells,
// and other has the cells that must be examined one by one. It returns the class of the
// routine cells.
func (p *Profile) findRoutineCells(c *raw.Column, routine, other []byte) class {
	quotedIsString := c.JSON || c.QuotedIsText // A quoted cell is then not a number or a boolean.
	isMostlyText := p.isMostlyText()

	class, form := classNumber, p.numbers.routineForm()
	form.SkipQuoted = quotedIsString
	if p.count[classDate] > 0 {
		class, form = classDate, p.dates.routineForm()
		form.SkipQuoted = c.QuotedIsText
	}
	if !isMostlyText && form.CanParse(c) && p.count[class] > 0 && p.dates.given == nil {
		var discarded [8 * maxBatchRows]byte
		simd.Parse(discarded[:], routine, other, c, form)
		for i := range routine {
			routine[i] &^= other[i]
		}
		return class
	}

	hasBools := p.count[classBool] > 0
	for row := range c.Len {
		switch cell, bit := c.At(row), byte(1)<<(row&7); {
		case cell.Size == 0, isMostlyText && !c.IsNested(cell):
			// The cell is NULL, or can no longer change the result, so it goes in neither bitmap.
		case hasBools && cell.Size&raw.Escaped == 0 && (!quotedIsString || !cell.IsQuoted()) && isBool(cell.In(c.Text)):
			routine[row>>3] |= bit // It is a boolean with no escapes. Size holds the flags as well as the length.
		default:
			other[row>>3] |= bit
		}
	}
	return classBool
}

// routineForm describes the plain numbers that would not change the statistics. Those have no more
// digits than earlier ones, and have a decimal mark only if the earlier ones prove which mark is in use.
func (s *numberStats) routineForm() simd.Form {
	switch mark := s.provenMark(); {
	case !s.hasFinite || !s.hasNonIPv4:
		// The numbers so far are all NaN or infinite, or could all be addresses such as 192.168.100.200.
		// The first ordinary number would change that.
		return simd.Form{}
	case mark == '.' && s.point.hasFraction:
		return numbersUpTo(s.point.wholeDigits, mark, s.point.scale)
	case mark == ',' && s.comma.hasFraction && s.hasComma:
		return numbersUpTo(s.comma.wholeDigits, mark, s.comma.scale)
	case !s.Integers:
		return simd.Form{}
	}
	return numbersUpTo(min(s.point.wholeDigits, s.comma.wholeDigits), '.', 0)
}

// numbersUpTo describes the plain numbers with at most the given digits on each side of mark.
func numbersUpTo(wholeDigits int, mark byte, scale int) simd.Form {
	const maxDigits = 15 // A longer number might be the first that a float64 cannot hold.
	return simd.Form{Kind: simd.Scaled, Point: mark, Whole: int64(min(wholeDigits, maxDigits)), Fraction: int64(min(scale, maxDigits))}
}

// routineForm describes the plain dates that would not change the statistics. A time may have up to 6
// digits of a second, which is microseconds.
func (s *dateStats) routineForm() simd.Form {
	switch {
	case s.nonISOExample != "":
		return simd.Form{}
	case !s.hasClock:
		return simd.DateForm(simd.Date, datefmt.ISODate, 0)
	case s.hasZoned:
		return simd.DateForm(simd.Timestamp, datefmt.ISODate, 6)
	}
	return simd.DateForm(simd.Datetime, datefmt.ISODate, 6)
}
