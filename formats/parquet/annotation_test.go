package parquet

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestLocalTimesGetTheirLegacyAnnotation(t *testing.T) {
	const none, timeMillis, timeMicros, timestampMillis, timestampMicros = -1, 7, 8, 9, 10
	for _, c := range []struct {
		typ  arrow.DataType
		want meta.ConvertedType
	}{
		{&arrow.TimestampType{Unit: arrow.Millisecond}, timestampMillis},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, timestampMicros},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, none},
		{arrow.FixedWidthTypes.Time32ms, timeMillis},
		{arrow.FixedWidthTypes.Time64us, timeMicros},
		{arrow.FixedWidthTypes.Time64ns, none},
	} {
		editFooter(write(t, batchOf(t, arrowtest.FromJSON(t, c.typ, "[1]"))), func(f *meta.FileMetaData) {
			element, got := f.Schema[1], meta.ConvertedType(none)
			if element.ConvertedType != nil {
				got = *element.ConvertedType
			}
			if got != c.want {
				t.Errorf("%s has the converted type %d, want %d", c.typ, got, c.want)
			}
			if l := element.Annotation(); l.Timestamp != nil && l.Timestamp.IsAdjustedToUTC || l.Time != nil && l.Time.IsAdjustedToUTC {
				t.Errorf("%s is no longer local", c.typ)
			}
		})
	}
}
