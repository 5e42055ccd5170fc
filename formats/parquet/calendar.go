package parquet

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// Spark 2, and later ones in the mode LEGACY, count early days by the Julian calendar,
// and early instants by Java's old tables of zones. From these times on all agree.
var (
	firstGregorianDate        = int32(arrow.Date32FromTime(time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)))
	firstUnambiguousTimestamp = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// markJulian finds the leaves that are in that calendar, by the rules of Spark's own reader.
func (t *table) markJulian() {
	if !t.isFromSpark() {
		return
	}
	version, _ := t.sparkSays("version")
	for _, l := range t.schema.leaves {
		mended, key := "3.0.0", "legacyDateTime"
		if l.isInt96() {
			mended, key = "3.1.0", "legacyINT96"
		}
		_, legacy := t.sparkSays(key)
		l.hasLegacyCalendar = legacy || version < mended
	}
}

// checkCalendar refuses values, in Arrow's layout, that Spark would take for other times.
func (l *leafColumn) checkCalendar(values *encoding.Values) error {
	if !l.hasLegacyCalendar || values.Len == 0 {
		return nil
	}
	early := false
	switch dt := l.arrowType.(type) {
	case *arrow.Date32Type:
		early = slices.Min(encoding.Cast[int32](values.Data.Bytes())[:values.Len]) < firstGregorianDate
	case *arrow.TimestampType:
		least := arrow.Timestamp(slices.Min(encoding.Cast[int64](values.Data.Bytes())[:values.Len]))
		early = dt.TimeZone != "" && least.ToTime(dt.Unit).Before(firstUnambiguousTimestamp)
	}
	if early {
		return connector.Errorf(connector.ErrUnsupported, "a date before 1582-10-15 or an instant before 1900 is ambiguous in Spark's legacy calendar, "+
			"which this file follows; have Spark 3.1 or later write it again, with the rebase mode CORRECTED")
	}
	return nil
}
