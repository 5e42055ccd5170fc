package text

import (
	"bytes"
	"strings"
	"time"

	"github.com/berthdata/berth/internal/text/scalar"
)

// parts are the numbers read so far from one date.
type parts struct {
	year, month, day     int
	hour, minute, second int
	nanos, offset        int
	zoned                bool
}

// readClock reads a time of day in any of the usual forms.
func (p *parts) readClock(b []byte) ([]byte, bool) {
	rest := bytes.TrimLeft(b, " ,T")
	if len(rest) == len(b) {
		return nil, false
	}
	b, ok := p.read("%H:%M", rest)
	for _, optional := range []string{":%S.%f", ":%S", " %p", "%p", "%z"} {
		if attempt := *p; ok && len(b) > 0 {
			if rest, found := attempt.read(optional, b); found {
				*p, b = attempt, rest
			}
		}
	}
	return b, ok
}

func (p *parts) read(steps string, b []byte) (rest []byte, ok bool) {
	for i := 0; i < len(steps); i++ {
		if steps[i] == '%' {
			if i++; steps[i] != '%' {
				if b, ok = p.directive(steps[i], b); !ok {
					return nil, false
				}
				continue
			}
		}
		if len(b) == 0 || b[0] != steps[i] {
			return nil, false
		}
		b = b[1:]
	}
	return b, true
}

func (p *parts) directive(verb byte, b []byte) (rest []byte, ok bool) {
	switch verb {
	case 'd':
		return readNumber(&p.day, b, 1, 2)
	case 'm':
		return readNumber(&p.month, b, 1, 2)
	case 'Y':
		return readNumber(&p.year, b, 4, 4)
	case 'y': // As in POSIX, from 1969 to 2068.
		rest, ok = readNumber(&p.year, b, 2, 2)
		p.year = 1969 + (p.year+31)%100
	case 'b', 'B':
		return readName(&p.month, b, 12, func(i int) string { return time.Month(i).String() })
	case 'a', 'A':
		return readName(new(int), b, 7, func(i int) string { return time.Weekday(i - 1).String() })
	case 'H', 'I':
		return readNumber(&p.hour, b, 1, 2)
	case 'M':
		return readNumber(&p.minute, b, 2, 2)
	case 'S':
		return readNumber(&p.second, b, 2, 2)
	case 'f':
		rest, ok = readNumber(&p.nanos, b, 1, 9)
		for range 9 - (len(b) - len(rest)) {
			p.nanos *= 10
		}
		rest = bytes.TrimLeft(rest, "0") // Past the ninth digit, only zeros are taken.
	case 'p':
		var half int
		rest, ok = readName(&half, b, 2, func(i int) string { return [...]string{"", "AM", "PM"}[i] })
		ok = ok && 1 <= p.hour && p.hour <= 12
		p.hour = p.hour%12 + 12*(half-1)
	case 'z':
		var offset int64
		offset, ok = scalar.ParseOffset(b)
		p.offset, p.zoned = int(offset), true
	}
	return rest, ok
}

func readNumber(into *int, b []byte, least, most int) ([]byte, bool) {
	n, v := 0, 0
	for ; n < most && n < len(b) && b[n]-'0' <= 9; n++ {
		v = v*10 + int(b[n]-'0')
	}
	*into = v
	return b[n:], n >= least
}

// readName reads one of count English names, whole or by its first three letters.
func readName(into *int, b []byte, count int, nameOf func(int) string) ([]byte, bool) {
	for *into = 1; *into <= count; *into++ {
		name := nameOf(*into)
		if len(b) == 0 || b[0]|0x20 != name[0]|0x20 {
			continue
		}
		for _, n := range [2]int{len(name), min(len(name), 3)} {
			if len(b) >= n && strings.EqualFold(string(b[:n]), name[:n]) {
				return b[n:], true
			}
		}
	}
	return nil, false
}
