package text

import (
	"math/bits"

	"github.com/berthdata/berth/internal/text/scalar"
)

// strip is the most rows that are worked on at once with buffers on the stack.
const strip = 256

// stint is how many rows a profile takes in before it asks again whether it is done.
const stint = 16

// addStrip takes in c, which is at most a strip. Once a few rows have shown what
// a column holds, most others are more of the same, and need only be counted.
func (p *profile) addStrip(c *cells, lineOf func(row int) int64) {
	var usualBits, otherBits [strip / 8]byte
	usual, other := usualBits[:(c.n+7)/8], otherBits[:(c.n+7)/8]
	class := p.sift(c, usual, other)
	for i, rows := range other {
		switch {
		case 8*i%stint == 0 && p.done(c):
			return
		case rows == 0 && !p.plainlyText():
			n := bits.OnesCount8(usual[i])
			p.count[class], p.total = p.count[class]+n, p.total+n
		default:
			for rows |= usual[i]; rows != 0; rows &= rows - 1 {
				p.addCell(c, 8*i+bits.TrailingZeros8(rows), lineOf)
			}
		}
	}
}

// sift sets a bit of usual for each cell of the class that it returns which would
// change nothing but the count, and of other for the rest that need a look.
func (p *profile) sift(c *cells, usual, other []byte) class {
	bare := c.json || c.typed // Quotes make text of a number or a truth value.
	class, form := classNumber, p.numbers.usualForm()
	form.bare = bare
	if p.count[classMoment] > 0 {
		class, form = classMoment, p.moments.usualForm()
		form.bare = c.typed
	}
	bools, text := p.count[classBool] > 0, p.plainlyText()
	if !text && form.fits(c) && p.count[class] > 0 && p.moments.given == nil {
		var values [8 * strip]byte
		parsePlain(values[:], usual, other, c, form)
		for i := range usual {
			usual[i] &^= other[i]
		}
		return class
	}
	for row := range c.n {
		switch cell, bit := c.at(row), byte(1)<<(row&7); {
		case cell.Size == 0, text && !c.nested(cell):
		case bools && cell.Size&Escaped == 0 && (!bare || cell.Size&Quoted == 0) && isBool(cell.In(c.text)):
			usual[row>>3] |= bit
		default:
			other[row>>3] |= bit
		}
	}
	return classBool
}

func isBool(value []byte) bool {
	_, ok := scalar.ParseBool(value)
	return ok
}

// usualForm returns the plain numbers that would tell nothing new.
func (p *numberProfile) usualForm() plainForm {
	switch mark := p.proven(); {
	case !p.finite || !p.unlikeIPv4:
		return plainForm{}
	case mark == '.' && p.point.fractional:
		return numbersUpTo(p.point.whole, mark, p.point.scale)
	case mark == ',' && p.comma.fractional && p.hasComma:
		return numbersUpTo(p.comma.whole, mark, p.comma.scale)
	case !p.Integers:
		return plainForm{}
	}
	return numbersUpTo(min(p.point.whole, p.comma.whole), '.', 0)
}

// numbersUpTo returns the plain numbers with at most so many digits on each side of a mark.
func numbersUpTo(whole int, mark byte, fraction int) plainForm {
	const most = 15 // More might be the first that a float64 loses.
	return plainForm{kind: plainScaled, point: mark, whole: int64(min(whole, most)), fraction: int64(min(fraction, most))}
}

// usualForm returns the plain moments that would tell nothing new.
func (p *momentProfile) usualForm() plainForm {
	switch {
	case p.local != "":
		return plainForm{}
	case !p.clock:
		return isoDate.form(plainDate, 0)
	case p.zoned:
		return isoDate.form(plainInstant, 6)
	}
	return isoDate.form(plainDatetime, 6)
}
