package text

import (
	"math/bits"

	"github.com/berthdata/berth/internal/scalar"
)

// strip is the most rows that are sifted by one state of a profile.
const strip = 256

// addStrip takes in c, which is at most a strip. Once a few rows have shown what
// a column holds, most others are more of the same, and need only be counted.
func (p *profile) addStrip(c *cells, lineOf func(row int) int64) {
	var usualBits, otherBits [strip / 8]byte
	usual, other := usualBits[:(c.n+7)/8], otherBits[:(c.n+7)/8]
	class := p.sift(c, usual, other)
	for i, rows := range other {
		switch {
		case rows == 0 && !p.plainlyText():
			n := bits.OnesCount8(usual[i])
			p.count[class], p.total = p.count[class]+n, p.total+n
		case p.done(c):
			return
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
	if form.fits(c) && p.count[class] > 0 && p.moments.given == nil {
		var values [8 * strip]byte
		parsePlain(values[:], usual, other, c, form)
		for i := range usual {
			usual[i] &^= other[i]
		}
		return class
	}
	bools, text := p.count[classBool] > 0, p.plainlyText()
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
	const most = 14 // With its sign, a whole number is one that add takes at once.
	switch mark := p.proven(); {
	case !p.finite || !p.unlikeIPv4:
		return plainForm{}
	case mark == '.' && p.point.fractional:
		return plainForm{kind: plainScaled, point: mark, whole: int64(min(p.point.whole, most)), fraction: int64(min(p.point.scale, most))}
	case mark == ',' && p.comma.fractional && p.hasComma:
		return plainForm{kind: plainScaled, point: mark, whole: int64(min(p.comma.whole, most)), fraction: int64(min(p.comma.scale, most))}
	}
	return plainForm{kind: plainScaled, point: '.', whole: int64(min(p.point.whole, p.comma.whole, most))}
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
