package excel

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/scalar"
)

// appendISO is appendCell for a date, a time or a duration that is stored in ISO 8601, as in strict
// workbooks. It rounds to the millisecond.
func appendISO(dst, stored []byte, format formatKind) (_ []byte, flags uint32, ok bool) {
	if hasPrefix(stored, "P") || hasPrefix(stored, "-P") {
		millis, ok := parseDuration(stored)
		return appendElapsed(dst, millis), 0, ok
	}
	stored = truncateToNanos(stored)
	if millis, ok := parseTimeOfDay(stored); ok {
		if millis == millisPerDay { // The end of the day must not turn into its start.
			return appendElapsed(dst, millis), 0, true
		}
		return scalar.AppendTime(dst, scalar.FromTicks(millis, milliDigits)), 0, true
	}
	if hasPrefix(stored, leapDayText) {
		return append(dst, leapDayText...), raw.Unreadable, true
	}
	exact, ok := scalar.ParseTimestamp(stored)
	millis := roundToMillis(exact)
	isDateOnly := len(stored) == len("2006-01-02")
	if (format == formatDate || isDateOnly) && millis%millisPerDay == 0 {
		return scalar.AppendDate(dst, millis/millisPerDay), 0, ok
	}
	rounded := scalar.FromTicks(millis, milliDigits)
	rounded.Zoned = exact.Zoned
	return scalar.AppendTimestamp(dst, rounded), 0, ok
}

func roundToMillis(m scalar.Timestamp) int64 {
	return m.Seconds*1000 + (int64(m.Nanos)+500_000)/1_000_000
}

// truncateToNanos drops the digits of a second after the ninth, which cannot change
// the nearest millisecond. Excel prints the error of its binary fractions there.
func truncateToNanos(stored []byte) []byte {
	const nanoDigits = 9
	point := bytes.IndexByte(stored, '.')
	if point < 0 {
		return stored
	}
	zone := bytes.TrimLeft(stored[point+1:], "0123456789")
	if end := point + 1 + nanoDigits; end < len(stored)-len(zone) {
		return slices.Concat(stored[:end], zone)
	}
	return stored
}

// parseTimeOfDay returns the milliseconds since midnight. ISO 8601 allows 24:00:00
// for the end of the day.
func parseTimeOfDay(stored []byte) (millis int64, ok bool) {
	stored = bytes.TrimPrefix(stored, []byte("T"))
	if rest, found := bytes.CutPrefix(stored, []byte("24:00")); found {
		return millisPerDay, len(bytes.Trim(rest, ":.0")) == 0
	}
	m, ok := scalar.ParseTime(stored)
	return roundToMillis(m), ok
}

// durationPattern captures the days, hours, minutes and seconds of a duration. Years
// and months have no fixed length, so they must be zero.
var durationPattern = regexp.MustCompile(
	`^-?P(?:0+Y)?(?:0+M)?(?:([\d.,]+)D)?(?:T(?:([\d.,]+)H)?(?:([\d.,]+)M)?(?:([\d.,]+)S)?)?$`)

// parseDuration returns the milliseconds of a duration such as PT1392H0M0.000S.
func parseDuration(stored []byte) (millis int64, ok bool) {
	counts := durationPattern.FindSubmatch(stored)
	if counts == nil || bytes.HasSuffix(stored, []byte("P")) || bytes.HasSuffix(stored, []byte("T")) {
		return 0, false
	}
	var total float64
	for i, unitMillis := range []float64{millisPerDay, 3_600_000, 60_000, 1000} {
		if len(counts[i+1]) == 0 {
			continue
		}
		count, err := strconv.ParseFloat(string(bytes.ReplaceAll(counts[i+1], []byte(","), []byte("."))), 64)
		if err != nil {
			return 0, false
		}
		total += count * unitMillis
	}
	if total > (lastDay+epoch1900+1)*millisPerDay { // No cell can hold more.
		return 0, false
	}
	if stored[0] == '-' {
		total = -total
	}
	return int64(math.Round(total)), true
}
