package infer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/texttest"
)

// mostlyUniformColumn returns a column with values of one kind, and a few of any other.
func mostlyUniformColumn(rng *rand.Rand) *raw.Column {
	limit, scale := 1+rng.Int64N(1<<rng.IntN(60)), rng.IntN(16)
	day := func() string { return fmt.Sprintf("%d-%02d-%02d", 1990+rng.IntN(40), 1+rng.IntN(12), 1+rng.IntN(28)) }
	kinds := []func() string{
		func() string { return fmt.Sprint(rng.Int64N(limit) - limit/4) },
		func() string {
			return fmt.Sprintf("%d.%0*d", rng.Int64N(limit)-limit/4, rng.IntN(1+scale), rng.IntN(10))
		},
		func() string { return fmt.Sprintf("%d,%02d", rng.Int64N(limit), rng.IntN(100)) },
		func() string { return fmt.Sprint(rng.IntN(2) == 0) },
		day,
		func() string { return day() + " 09:45:00" },
		func() string { return day() + "T09:45:00.125Z" },
		func() string { return string(texttest.RandomNumber(rng)) },
		func() string { return string(texttest.RandomTimestamp(rng)) },
		func() string {
			odd := []string{"", " 7", "007", "+1", "1e3", "12E3", "NaN", "n/a", "1.234", "1,234", "1.234.567", "1 234", "192.168.100.200", "25.03.2024", "{}"}
			return odd[rng.IntN(len(odd))]
		},
	}
	c := &raw.Column{Stride: 1, Len: rng.IntN(600), JSON: rng.IntN(3) == 0, QuotedIsText: rng.IntN(6) == 0, Unescape: raw.RejectEscaped}
	usual, flags, rarity := kinds[rng.IntN(len(kinds))], rng.Uint32N(2)*raw.Quoted, 1<<rng.IntN(11)
	for range c.Len {
		value, flags := usual(), flags
		if rng.IntN(rarity) == 0 {
			value, flags = kinds[rng.IntN(len(kinds))](), rng.Uint32N(2)*raw.Quoted
		}
		if c.JSON && !json.Valid([]byte(value)) {
			flags = raw.Quoted
		}
		c.Cells, c.Text = append(c.Cells, raw.Cell{Start: uint32(len(c.Text)), Size: uint32(len(value)) | flags}), append(c.Text, value...)
	}
	return c
}

func TestCountingRoutineCellsInBulkGivesTheSameResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	lineOf := func(row int) int64 { return int64(row + 1) }
	for range 5000 {
		c := mostlyUniformColumn(rng)
		var batched, oneByOne Profile
		batched.Add(c, lineOf)
		for row := 0; row < c.Len && !oneByOne.canSkipRest(c); row++ {
			oneByOne.addCell(c, row, lineOf)
		}
		commaIsLikely := rng.IntN(2) == 0
		if got, want := batched.Result(commaIsLikely), oneByOne.Result(commaIsLikely); !reflect.DeepEqual(got, want) || want.Type != connector.JSON && batched.count != oneByOne.count {
			t.Fatalf("%q:\ngot  %+v\nfrom %+v\nwant %+v\nfrom %+v", c.Text, got, batched, want, oneByOne)
		}
	}
}

// The row at which a profile stops affects the column's decimal mark, and how other columns read 1.234.
func TestADeclaredColumnStopsAtTheSameRowOnEveryProcessor(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	lineOf := func(int) int64 { return 0 }
	for range 2000 {
		c, want := mostlyUniformColumn(rng), []connector.Type{connector.Int64, connector.Float64, connector.Date}[rng.IntN(3)]
		c.JSON = false
		batched, oneByOne := NewProfile(Options{Type: want}), NewProfile(Options{Type: want})
		batched.Add(c, lineOf)
		for row := 0; row < c.Len && (row%rowsPerCheck != 0 || !oneByOne.canSkipRest(c)); row++ {
			oneByOne.addCell(c, row, lineOf)
		}
		if batched.count != oneByOne.count {
			t.Fatalf("%q as %s: counted %v, want %v", c.Text, want, batched.count, oneByOne.count)
		}
	}
}
