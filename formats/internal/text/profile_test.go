package text

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/berthdata/berth/connector"
)

// steadyColumn has values of one kind, and a few of any other.
func steadyColumn(rng *rand.Rand) *cells {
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
		func() string { return string(randomNumber(rng)) },
		func() string { return string(randomMoment(rng)) },
		func() string {
			odd := []string{"", " 7", "007", "+1", "1e3", "12E3", "NaN", "n/a", "1.234", "1,234", "1.234.567", "1 234", "192.168.100.200", "25.03.2024", "{}"}
			return odd[rng.IntN(len(odd))]
		},
	}
	c := &cells{stride: 1, n: rng.IntN(600), json: rng.IntN(3) == 0, typed: rng.IntN(6) == 0, unescape: unreadable}
	usual, flags, rarity := kinds[rng.IntN(len(kinds))], rng.Uint32N(2)*Quoted, 1<<rng.IntN(11)
	for range c.n {
		value, flags := usual(), flags
		if rng.IntN(rarity) == 0 {
			value, flags = kinds[rng.IntN(len(kinds))](), rng.Uint32N(2)*Quoted
		}
		if c.json && !json.Valid([]byte(value)) {
			flags = Quoted
		}
		c.grid, c.text = append(c.grid, Cell{uint32(len(c.text)), uint32(len(value)) | flags}), append(c.text, value...)
	}
	return c
}

func TestSiftingChangesNoVerdict(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	lineOf := func(row int) int64 { return int64(row + 1) }
	for range 5000 {
		c := steadyColumn(rng)
		var sifted, plain profile
		sifted.add(c, lineOf)
		for row := 0; row < c.n && !plain.done(c); row++ {
			plain.addCell(c, row, lineOf)
		}
		h := habits{commaIsUsual: rng.IntN(2) == 0}
		if got, want := sifted.conclude(h), plain.conclude(h); !reflect.DeepEqual(got, want) || want.typ != connector.JSON && sifted.count != plain.count {
			t.Fatalf("%q:\ngot  %+v\nfrom %+v\nwant %+v\nfrom %+v", c.text, got, sifted, want, plain)
		}
	}
}

// Where it stops bears on its decimal mark, and on how other columns read 1.234.
func TestADeclaredColumnStopsAtTheSameRowOnEveryProcessor(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	lineOf := func(int) int64 { return 0 }
	for range 2000 {
		c, want := steadyColumn(rng), []connector.Type{connector.Int64, connector.Float64, connector.Date}[rng.IntN(3)]
		c.json = false
		sifted, plain := profile{want: want}, profile{want: want}
		sifted.add(c, lineOf)
		for row := 0; row < c.n && (row%stint != 0 || !plain.done(c)); row++ {
			plain.addCell(c, row, lineOf)
		}
		if sifted.count != plain.count {
			t.Fatalf("%q as %s: counted %v, want %v", c.text, want, sifted.count, plain.count)
		}
	}
}
