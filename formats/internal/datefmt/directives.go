package datefmt

import (
	"bytes"
	"strings"

	"github.com/berthdata/berth/internal/text/scalar"
)

// fields holds the parts of one date and time while they are parsed. Each method that reads
// some of them returns the rest of the text, and whether the text matched.
type fields struct {
	year, month, day     int
	hour, minute, second int
	nanos                int
	offset               int // seconds east of UTC
	zoned                bool
}

func (f *fields) hasValidClock() bool { return f.hour < 24 && f.minute < 60 && f.second < 60 }

func (f *fields) secondOfDay() int { return f.hour*3600 + f.minute*60 + f.second }

// readClock reads a time of day in any of the common forms. A space, a comma or a T must
// come first.
func (f *fields) readClock(text []byte) (rest []byte, ok bool) {
	rest = bytes.TrimLeft(text, " ,T")
	if len(rest) == len(text) {
		return nil, false
	}
	rest, ok = f.read("%H:%M", rest)
	for _, optional := range []string{":%S.%f", ":%S", " %p", "%p", "%z"} {
		if !ok || len(rest) == 0 {
			break
		}
		attempt := *f
		if after, found := attempt.read(optional, rest); found {
			*f, rest = attempt, after
		}
	}
	return rest, ok
}

// read matches the start of text against a format that has no shorthands.
func (f *fields) read(format string, text []byte) (rest []byte, ok bool) {
	for i := 0; i < len(format); i++ {
		if format[i] == '%' {
			i++
			if format[i] != '%' {
				if text, ok = f.readDirective(format[i], text); !ok {
					return nil, false
				}
				continue
			}
		}
		if len(text) == 0 || text[0] != format[i] {
			return nil, false
		}
		text = text[1:]
	}
	return text, true
}

var (
	monthNames   = []string{"January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"}
	weekdayNames = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
	halfDayNames = []string{"AM", "PM"}
)

func (f *fields) readDirective(directive byte, text []byte) (rest []byte, ok bool) {
	switch directive {
	case 'd':
		return readNumber(&f.day, text, 1, 2)
	case 'm':
		return readNumber(&f.month, text, 1, 2)
	case 'Y':
		return readNumber(&f.year, text, 4, 4)
	case 'y': // As in POSIX, a two-digit year is from 1969 to 2068.
		rest, ok = readNumber(&f.year, text, 2, 2)
		f.year = 1969 + (f.year+31)%100
	case 'b', 'B':
		var index int
		index, rest, ok = readName(text, monthNames)
		f.month = index + 1
	case 'a', 'A':
		_, rest, ok = readName(text, weekdayNames)
	case 'H', 'I':
		return readNumber(&f.hour, text, 1, 2)
	case 'M':
		return readNumber(&f.minute, text, 2, 2)
	case 'S':
		return readNumber(&f.second, text, 2, 2)
	case 'f':
		rest, ok = readNumber(&f.nanos, text, 1, 9)
		digits := len(text) - len(rest)
		for range 9 - digits {
			f.nanos *= 10
		}
		rest = bytes.TrimLeft(rest, "0") // After the ninth digit, only zeros are accepted.
	case 'p':
		var half int
		half, rest, ok = readName(text, halfDayNames)
		ok = ok && 1 <= f.hour && f.hour <= 12
		f.hour = f.hour%12 + 12*half
	case 'z': // The offset must end the text.
		var offset int64
		offset, ok = scalar.ParseOffset(text)
		f.offset, f.zoned = int(offset), true
	}
	return rest, ok
}

func readNumber(into *int, text []byte, minDigits, maxDigits int) (rest []byte, ok bool) {
	digits, value := 0, 0
	for ; digits < maxDigits && digits < len(text) && text[digits]-'0' <= 9; digits++ {
		value = value*10 + int(text[digits]-'0')
	}
	*into = value
	return text[digits:], digits >= minDigits
}

// readName reads one of names, in full or as its first three letters, ignoring case.
func readName(text []byte, names []string) (index int, rest []byte, ok bool) {
	const lowerCase = 0x20
	for index, name := range names {
		if len(text) == 0 || text[0]|lowerCase != name[0]|lowerCase {
			continue
		}
		for _, length := range [2]int{len(name), min(len(name), 3)} {
			if len(text) >= length && strings.EqualFold(string(text[:length]), name[:length]) {
				return index, text[length:], true
			}
		}
	}
	return 0, nil, false
}
