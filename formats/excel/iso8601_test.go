package excel

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

func isoSheet(style, stored string) string {
	return oneSheet("v\n" + ` t="d" s="` + style + `"><v>` + stored + `</v>`)
}

func TestStrictCellsAreRoundedToTheMillisecond(t *testing.T) {
	const date, datetime, clock, elapsed = "1", "2", "3", "4"
	for _, c := range []struct{ style, stored, want string }{
		{clock, "01:34:00.00000000000154875", "01:34:00"},
		{clock, "T01:33:59.99999999999845125", "01:34:00"},
		{clock, "01:34:00.12349999999999", "01:34:00.123"},
		{clock, "01:34:00.12350000000001", "01:34:00.124"},
		{clock, "23:59:59.99999999999", "24:00:00"},
		{clock, "24:00:00", "24:00:00"},
		{datetime, "2024-03-25T01:34:00.00000000000154875", "2024-03-25T01:34:00"},
		{datetime, "2024-03-25T01:34:00.00000000000154875Z", "2024-03-25T01:34:00Z"},
		{datetime, "2024-03-25T01:34:00.99999999999+01:00", "2024-03-25T00:34:01Z"},
		{date, "2024-12-31T23:59:59.99999999997", "2025-01-01"},
		{elapsed, "PT1392H0M0.000S", "1392:00:00"},
		{elapsed, "PT255H10M9.99999999999S", "255:10:10"},
		{elapsed, "PT1H34M", "01:34:00"},
		{elapsed, "PT90M0,25S", "01:30:00.250"},
		{elapsed, "P2DT1.5H", "49:30:00"},
		{elapsed, "P1D", "24:00:00"},
		{elapsed, "P0Y0M1DT0H0M1S", "24:00:01"},
		{elapsed, "-PT1H30M", "-01:30:00"},
		{"0", "PT0S", "00:00:00"},
	} {
		got := file(t, isoSheet(c.style, c.stored), "").Read(t)
		if rows := strings.Join(got.Rows, " / "); got.Err != nil || rows != `"`+c.want+`"` {
			t.Errorf("%s reads as %s (%v), want %s", c.stored, rows, got.Err, c.want)
		}
	}
}

func TestMalformedStrictCellsAreRefused(t *testing.T) {
	for _, stored := range []string{"P", "PT", "P1DT", "PT1", "P1M", "P1Y", "PT1S1H", "PT1e3S", "PT99999999999999999999H", "01:34:00.", "25:00:00"} {
		if got := file(t, isoSheet("4", stored), "").Read(t); !errors.Is(got.Err, connector.ErrParse) {
			t.Errorf("%s reads as %v (%v), want a parse error", stored, got.Rows, got.Err)
		}
	}
}
