package scalar

import (
	"math"
	"time"
)

const (
	secondsPerDay = 86400
	daysPerCycle  = 146097 // of 400 years

	// XOR with one of these turns the digits of a date or time into digit values, and its separators into 0.
	datePattern  = asciiZeros ^ ('0'^'-')<<32 ^ ('0'^'-')<<56 // 0000-00-
	clockPattern = asciiZeros ^ ('0'^':')<<16 ^ ('0'^':')<<40 // 00:00:00
)

// daysBefore has the number of days before each month of a non-leap year, followed by 365.
var daysBefore = [13]uint16{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// monthStarts has the days from 1970 to the first of each month, from January 1900 to January 2100.
var monthStarts = func() (starts [200*12 + 1]int32) {
	for i := range starts {
		starts[i], _ = countDays(1900+i/12, 1+i%12, 1)
	}
	return starts
}()

// Days returns the number of days from 1970-01-01 to a date, or false if there is no such date.
func Days(year, month, day int) (int32, bool) {
	i := uint((year-1900)*12 + month - 1)
	if i < uint(len(monthStarts)-1) && uint(month-1) < 12 && uint(day-1) < 31 {
		days := monthStarts[i] + int32(day-1)
		return days, days < monthStarts[i+1]
	}
	return countDays(year, month, day)
}

// countDays is [Days] for any year, without the table.
func countDays(year, month, day int) (int32, bool) {
	if uint(month-1) > 11 || day < 1 {
		return 0, false
	}
	// Whole 400-year cycles are added, so that the divisions are of positive years.
	const cycles, daysTo1970 = 1 << 15, 719528
	y := uint64(int64(year) + 400*cycles)
	if day > int(daysBefore[month]-daysBefore[month-1]) {
		if isLeap := y%4 == 0 && (y%100 != 0 || y%400 == 0); !isLeap || day != 29 {
			return 0, false
		}
	}
	leapThrough := y - uint64(14-month)/12 // the last year whose leap day has passed: y from March, and y-1 before
	days := int64(365*y+leapThrough/4-leapThrough/100+leapThrough/400) + int64(daysBefore[month-1]) + int64(day)
	days -= cycles*daysPerCycle + daysTo1970
	return int32(days), math.MinInt32 <= days && days <= math.MaxInt32
}

// ParseDate reads 2006-01-02 as days since 1970. A year outside 0000 to 9999
// carries a sign, as in ISO 8601.
func ParseDate(b []byte) (int32, bool) {
	if len(b) != 10 {
		return parseSignedDate(b)
	}
	const dashes = 0xff<<32 | 0xff<<56
	w, tens, units := loadWord(b)^datePattern, b[8]-'0', b[9]-'0'
	if nonDigits(w)|w&dashes != 0 || tens > 9 || units > 9 {
		return 0, false
	}
	pairs := w*10 + w>>8 // Each byte is now the number that it forms with the next digit.
	return Days(int(pairs&0xff*100+pairs>>16&0xff), int(pairs>>40&0xff), int(tens*10+units))
}

func parseSignedDate(b []byte) (int32, bool) {
	if len(b) < len("+0000-01-01") || len(b) > len("+0000000-01-01") || b[0] != '+' && b[0] != '-' {
		return 0, false
	}
	year, n := scanDigits(b[1:], 0)
	rest := b[1+n:]
	if len(rest) != len("-01-01") || rest[0] != '-' || rest[3] != '-' {
		return 0, false
	}
	month, monthOK := parseTwoDigits(rest[1:])
	day, dayOK := parseTwoDigits(rest[4:])
	y, _ := applySign(year, b[0] == '-')
	days, ok := Days(int(y), month, day)
	return days, ok && monthOK && dayOK
}

func parseTwoDigits(b []byte) (int, bool) {
	if len(b) < 2 {
		return 0, false
	}
	tens, units := b[0]-'0', b[1]-'0'
	return int(tens)*10 + int(units), tens <= 9 && units <= 9
}

// monthDayText has the text -MM-DD for each day of a year that starts on 1 March.
var monthDayText = func() (days [366]uint64) {
	for i := range days {
		days[i] = loadWord(time.Date(1999, time.March, 1+i, 0, 0, 0, 0, time.UTC).AppendFormat(nil, "-01-02"))
	}
	return days
}()

// AppendDate appends days since 1970 in the form that [ParseDate] reads.
func AppendDate(dst []byte, days int64) []byte {
	// This is the algorithm of Neri and Schneider. It starts each year in March, so that the leap day
	// comes last. Counted in quarters of a day, the century and the year are then simple quotients.
	// Adding whole 400-year cycles keeps the numbers positive.
	const cycles, marchTo1970, marchToJanuary = 1 << 30, 719468, 306
	quarters := 4*uint64(days+marchTo1970+cycles*daysPerCycle) + 3
	inCentury := uint32(quarters%daysPerCycle) | 3
	day := inCentury % 1461 / 4 // A year has 1461 quarters of a day.
	year := int64(quarters/daysPerCycle*100) + int64(inCentury/1461) - 400*cycles
	if day >= marchToJanuary {
		year++
	}
	if year < 0 || year > 9999 {
		sign := byte('+')
		if year < 0 {
			sign, year = '-', -year
		}
		dst = append(dst, sign)
		if year > 9999 {
			dst, year = AppendUint(dst, uint64(year/10000)), year%10000
		}
	}
	dst = appendWord(dst, uint64(fourDigits[year])|asciiZeros, len("2006"))
	return appendWord(dst, monthDayText[day], len("-01-02"))
}
