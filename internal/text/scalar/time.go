package scalar

import "math"

// A Timestamp is a parsed timestamp, counted from 1970, or a time of day, counted from midnight.
type Timestamp struct {
	Seconds int64
	Nanos   int32
	Zoned   bool // an offset was given, and Seconds are in UTC
}

// Ticks returns m as a count of units of 10^-digits seconds, where digits is 0, 3, 6 or 9. It returns false if
// that would lose precision or overflow.
func (m Timestamp) Ticks(digits int) (int64, bool) {
	var fraction, lost, perSecond, limit int64
	switch nanos := int64(m.Nanos); digits { // Each case divides by a constant, which is much faster.
	case 0:
		fraction, lost, perSecond, limit = 0, nanos, 1, math.MaxInt64
	case 3:
		fraction, lost, perSecond, limit = nanos/1e6, nanos%1e6, 1e3, math.MaxInt64/1_000
	case 6:
		fraction, lost, perSecond, limit = nanos/1e3, nanos%1e3, 1e6, math.MaxInt64/1_000_000
	default:
		fraction, lost, perSecond, limit = nanos, 0, 1e9, math.MaxInt64/1_000_000_000
	}
	ticks := m.Seconds*perSecond + fraction
	inRange := -limit-1 <= m.Seconds && m.Seconds <= limit && (ticks < 0) == (m.Seconds < 0)
	return ticks, lost == 0 && inRange
}

// ParseTime reads a time of day: 15:04, 15:04:05 or 15:04:05.999999999.
func ParseTime(b []byte) (Timestamp, bool) {
	m, rest, ok := scanClock(b)
	return m, ok && len(rest) == 0
}

// ParseTimestamp reads a date, then optionally T or a space and a time of day,
// then optionally Z, UTC or an offset such as +05:30, +0530 or +05.
func ParseTimestamp(b []byte) (Timestamp, bool) {
	end := min(len(b), 10)
	for end < len(b) && b[end] != 'T' && b[end] != ' ' && b[end] != 't' {
		end++
	}
	days, ok := ParseDate(b[:end])
	if !ok || end == len(b) {
		return Timestamp{Seconds: int64(days) * secondsPerDay}, ok
	}
	m, ok := ParseClock(b[end+1:])
	m.Seconds += int64(days) * secondsPerDay
	return m, ok
}

// ParseClock reads what follows the date in [ParseTimestamp]: a time of day,
// and optionally a zone.
func ParseClock(b []byte) (Timestamp, bool) {
	m, rest, ok := scanClock(b)
	if !ok || len(rest) == 0 {
		return m, ok
	}
	m.Zoned = true
	if len(rest) == 1 && rest[0] == 'Z' {
		return m, true
	}
	offset, ok := ParseOffset(rest)
	m.Seconds -= offset
	return m, ok
}

// scanClock reads the time of day at the start of b.
func scanClock(b []byte) (m Timestamp, rest []byte, ok bool) {
	const colons = 0xff<<16 | 0xff<<40
	w, length := loadWord(b)^clockPattern, 8
	if len(b) < 8 || b[5] != ':' {
		w, length = w&(1<<40-1), 5 // There are no seconds.
	}
	pairs := w*10 + w>>8 // Each byte is now the number that it forms with the next digit.
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	if len(b) < 5 || nonDigits(w)|w&colons != 0 || hour > 23 || minute > 59 || second > 59 {
		return m, nil, false
	}
	m.Seconds, rest = int64(hour*3600+minute*60+second), b[length:]
	if length == 8 && len(rest) > 1 && rest[0] == '.' {
		m.Nanos, rest, ok = scanFraction(rest[1:])
		return m, rest, ok
	}
	return m, rest, true
}

// scanFraction reads the digits after the point of a second. After the ninth digit it
// consumes only zeros, so that any other digit is left over and fails the parse.
func scanFraction(b []byte) (nanos int32, rest []byte, ok bool) {
	v, n := scanDigits(b[:min(len(b), 9)], 0)
	for rest = b[n:]; len(rest) > 0 && rest[0] == '0'; {
		rest = rest[1:]
	}
	return int32(v * pow10[9-n]), rest, n > 0
}

// ParseOffset reads a zone, with or without a space before it, as seconds east of UTC.
func ParseOffset(b []byte) (int64, bool) {
	if len(b) > 0 && b[0] == ' ' {
		b = b[1:]
	}
	switch string(b) {
	case "Z", "z", "UTC", "GMT":
		return 0, true
	}
	if len(b) < 3 || b[0] != '+' && b[0] != '-' {
		return 0, false
	}
	hours, ok := parseTwoDigits(b[1:])
	minutes := 0
	if rest := b[3:]; ok && len(rest) > 0 {
		if rest[0] == ':' {
			rest = rest[1:]
		}
		minutes, ok = parseTwoDigits(rest)
		ok = ok && len(rest) == 2
	}
	offset, _ := applySign(uint64(hours*3600+minutes*60), b[0] == '-')
	return offset, ok && hours < 24 && minutes < 60
}

// FromTicks is the reverse of [Timestamp.Ticks].
func FromTicks(ticks int64, digits int) Timestamp {
	var seconds, nanos int64
	switch digits {
	case 0:
		seconds = ticks
	case 3:
		seconds, nanos = ticks/1e3, ticks%1e3*1e6
	case 6:
		seconds, nanos = ticks/1e6, ticks%1e6*1e3
	default:
		seconds, nanos = ticks/1e9, ticks%1e9
	}
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	return Timestamp{Seconds: seconds, Nanos: int32(nanos)}
}

// AppendTime appends a time of day, with 0, 3, 6 or 9 digits of a second.
func AppendTime(dst []byte, m Timestamp) []byte {
	s := uint32(m.Seconds) % secondsPerDay
	dst = appendWord(dst, digitPair(s/3600)|digitPair(s/60%60)<<24|digitPair(s%60)<<48|clockPattern, 8)
	switch nanos := uint64(m.Nanos); {
	case nanos == 0:
		return dst
	case nanos%1e6 == 0:
		return appendPadded(append(dst, '.'), nanos/1e6, 3)
	case nanos%1e3 == 0:
		return appendPadded(append(dst, '.'), nanos/1e3, 6)
	default:
		return appendPadded(append(dst, '.'), nanos, 9)
	}
}

// AppendTimestamp appends 2006-01-02T15:04:05, and Z if m is zoned.
func AppendTimestamp(dst []byte, m Timestamp) []byte {
	days, seconds := m.Seconds/secondsPerDay, m.Seconds%secondsPerDay
	if seconds < 0 {
		days, seconds = days-1, seconds+secondsPerDay
	}
	dst = AppendTime(append(AppendDate(dst, days), 'T'), Timestamp{Seconds: seconds, Nanos: m.Nanos})
	if m.Zoned {
		dst = append(dst, 'Z')
	}
	return dst
}
