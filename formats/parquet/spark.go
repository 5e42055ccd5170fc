package parquet

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Spark 2, and later versions in the rebase mode LEGACY, write early dates in the Julian calendar
// and early timestamps by Java's old time zone tables. From these two points on, all writers agree.
var (
	firstGregorianDate        = int32(arrow.Date32FromTime(time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)))
	firstUnambiguousTimestamp = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// isFromSpark reports whether Spark wrote the file. Spark's key in the footer does not prove that,
// because pyarrow copies the key into its own files.
func isFromSpark(footer *meta.FileMetaData) bool {
	_, hasSparkSchema := sparkProperty(footer, "sql.parquet.row.metadata")
	return hasSparkSchema && strings.HasPrefix(footer.CreatedBy, "parquet-mr")
}

// sparkProperty looks up one of the keys that Spark adds to a footer.
func sparkProperty(footer *meta.FileMetaData, key string) (value string, found bool) {
	for _, kv := range footer.KeyValueMetadata {
		if kv.Key == "org.apache.spark."+key {
			if kv.Value != nil {
				value = *kv.Value
			}
			return value, true
		}
	}
	return "", false
}

// markLegacyCalendar sets hasLegacyCalendar on the leaves, by the rules of Spark's own reader.
func (s *schema) markLegacyCalendar(footer *meta.FileMetaData) {
	if !isFromSpark(footer) {
		return
	}
	version, _ := sparkProperty(footer, "version")
	for _, column := range s.leaves {
		fixedIn, legacyKey := "3.0.0", "legacyDateTime"
		if column.isInt96() {
			fixedIn, legacyKey = "3.1.0", "legacyINT96"
		}
		_, isLegacyMode := sparkProperty(footer, legacyKey)
		column.hasLegacyCalendar = isLegacyMode || version < fixedIn
	}
}

// checkCalendar fails if l follows the legacy calendar and has a value so early that Spark would
// read it as a different time. The values must be in Arrow's layout.
func (l *leafColumn) checkCalendar(values *encoding.Values) error {
	if !l.hasLegacyCalendar || values.Len == 0 {
		return nil
	}
	isAmbiguous := false
	switch dt := l.arrowType.(type) {
	case *arrow.Date32Type:
		isAmbiguous = slices.Min(encoding.Cast[int32](values.Data.Bytes())[:values.Len]) < firstGregorianDate
	case *arrow.TimestampType:
		earliest := arrow.Timestamp(slices.Min(encoding.Cast[int64](values.Data.Bytes())[:values.Len]))
		isAmbiguous = dt.TimeZone != "" && earliest.ToTime(dt.Unit).Before(firstUnambiguousTimestamp)
	}
	if isAmbiguous {
		return connector.Errorf(connector.ErrUnsupported, "a date before 1582-10-15 or an instant before 1900 is ambiguous in Spark's legacy calendar, "+
			"which this file follows; have Spark 3.1 or later write it again, with the rebase mode CORRECTED")
	}
	return nil
}
