package column

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// RoundingRemedy tells a writer how to drop the digits that keep a value, which is given as text, from fitting
// a type. It returns "" if the value is not a time or a number with too many digits after its point.
func RoundingRemedy(value string, to arrow.DataType) string {
	switch to := to.(type) {
	case arrow.TemporalWithUnit:
		digits := int(math.Round(math.Log10(float64(time.Second / to.TimeUnit().Multiplier()))))
		if strings.Contains(value, ":") && fractionDigits(value) > digits {
			return TruncationRemedy(to, digits)
		}
	case arrow.DecimalType:
		if _, err := strconv.ParseFloat(value, 64); err == nil && fractionDigits(value) > int(to.GetScale()) {
			return fmt.Sprintf("round it first, as with round(x, %d) or a cast to DECIMAL(%d,%[1]d) in SQL", to.GetScale(), to.GetPrecision())
		}
	case *arrow.Float32Type:
		if _, err := strconv.ParseFloat(value, 32); err == nil {
			return "round it first: in Go with float32(x), or in SQL with CAST(x AS FLOAT)"
		}
	}
	return ""
}

// TruncationRemedy tells a writer how to truncate a time for a column that keeps the given digits of a second.
func TruncationRemedy(to arrow.DataType, digits int) string {
	unit, unitDigits := "Second", 0
	if digits >= 6 {
		unit, unitDigits = "Microsecond", 6
	} else if digits >= 3 {
		unit, unitDigits = "Millisecond", 3
	}
	kind, sql := "datetime", fmt.Sprintf("date_trunc('%s', x)", strings.ToLower(unit))
	if hasTimeZone(to) {
		kind = "timestamp"
	} else if to.ID() != arrow.TIMESTAMP {
		kind, sql = "time", fmt.Sprintf("date_trunc('%s', DATE '2000-01-01' + x)::TIME", strings.ToLower(unit))
	}
	tag := ""
	if unitDigits > 0 {
		tag = fmt.Sprintf(" or the struct tag `berth:\",%s(%d)\"`", kind, unitDigits)
	}
	return fmt.Sprintf("truncate it first: in Go with Truncate(time.%s)%s, or in SQL with %s", unit, tag, sql)
}

// fractionDigits counts the digits after the point of a number or a time, up to the last that is not zero.
func fractionDigits(text string) int {
	mantissa, exponent, _ := strings.Cut(text, "e")
	shift, _ := strconv.Atoi(exponent)
	_, fraction, _ := strings.Cut(mantissa, ".")
	digits := fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
	return len(strings.TrimRight(digits, "0")) - shift
}
