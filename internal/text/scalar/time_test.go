package scalar

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestDatesAgreeWithPackageTime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		s := fmt.Sprintf("%04d-%02d-%02d", rng.IntN(100)*[]int{1, 100, 101}[rng.IntN(3)], rng.IntN(14), rng.IntN(33))
		want, err := time.Parse(time.DateOnly, s)
		got, ok := ParseDate(cell(rng, s))
		if ok != (err == nil) || ok && (int64(got)*secondsPerDay != want.Unix() || string(AppendDate(nil, int64(got))) != s) {
			t.Fatalf("ParseDate(%s) = %d, %v", s, got, ok)
		}
	}
}

func TestEveryDateAndTimestampRoundTrips(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 50_000 {
		days := []int32{math.MinInt32, math.MaxInt32, int32(rng.Uint32()) >> rng.IntN(32)}[min(i, 2)]
		if got, ok := ParseDate(AppendDate(nil, int64(days))); !ok || got != days {
			t.Fatalf("day %d is written %s, and read as %d, %v", days, AppendDate(nil, int64(days)), got, ok)
		}
		digits := 6 + 3*(i%2)
		ticks := []int64{math.MinInt64, math.MaxInt64, int64(rng.Uint64()) >> rng.IntN(64)}[min(i/2, 2)]
		text := AppendTimestamp(nil, FromTicks(ticks, digits))
		m, ok := ParseTimestamp(text)
		if got, fits := m.Ticks(digits); !ok || !fits || got != ticks {
			t.Fatalf("%d is written %s, and read as %d, %v, %v", ticks, text, got, ok, fits)
		}
	}
}

func TestParseTimestamp(t *testing.T) {
	for s, want := range map[string]string{
		"2024-02-10":                           "2024-02-10T00:00:00",
		"2024-02-10 09:45":                     "2024-02-10T09:45:00",
		"2024-02-10T09:45Z":                    "2024-02-10T09:45:00Z",
		"2024-02-10T09:45+05:30":               "2024-02-10T04:15:00Z",
		"2024-02-10 09:45:01.5 -0100":          "2024-02-10T10:45:01.500Z",
		"2024-02-10 09:45:01.123456789000 UTC": "2024-02-10T09:45:01.123456789Z",
		"2024-02-10 23:59:59-08":               "2024-02-11T07:59:59Z",
		"2024-02-10T09:45:01.1234567891":       "",
		"2024-02-10T24:00:00":                  "",
		"2024-02-10T09:45:60":                  "",
		"2024-02-10T09:45:":                    "",
		"2024-02-10T09:45:01.":                 "",
		"2024-02-10T09:45 EST":                 "",
		"2024-02-10T":                          "",
		"2023-02-29T09:45":                     "",
	} {
		got := ""
		if m, ok := ParseTimestamp([]byte(s)); ok {
			got = string(AppendTimestamp(nil, m))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", s, got, want)
		}
	}
}

func TestTicksRefuseToLoseOrOverflow(t *testing.T) {
	for s, digits := range map[string]int{
		"2024-01-01T00:00:00.0001": 3, "2262-04-11T23:47:16.854775808": 9,
		"1677-09-21T00:12:43.145224191": 9, "9999-01-01": 9,
	} {
		m, _ := ParseTimestamp([]byte(s))
		if ticks, ok := m.Ticks(digits); ok {
			t.Errorf("%s with %d digits gave %d", s, digits, ticks)
		}
	}
}
