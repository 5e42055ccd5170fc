package text

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

func randomDigits(rng *rand.Rand, most int) (b []byte) {
	for range rng.IntN(1 + rng.IntN(most)) {
		b = append(b, "0001234567899"[rng.IntN(13)])
	}
	return b
}

func randomNumber(rng *rand.Rand) []byte {
	cell := append([]byte("-")[:rng.IntN(2)], randomDigits(rng, 20)...)
	if rng.IntN(2) == 0 {
		cell = append(append(cell, "..,"[rng.IntN(3)]), randomDigits(rng, 18)...)
	}
	return cell
}

// randomFloat is printed as programs do, or is near a limit or halfway between two floats.
func randomFloat(rng *rand.Rand) []byte {
	if rng.IntN(4) == 0 {
		near := uint64(1)<<(52+rng.IntN(12)) + rng.Uint64N(1<<rng.IntN(14)) - 2
		return fmt.Appendf([]byte("-")[:rng.IntN(2)], "%d%s", near, []string{"", "", ".0", ".5"}[rng.IntN(4)])
	}
	f := rng.NormFloat64() * math.Pow10(rng.IntN(30)-12-100*(rng.IntN(20)/19))
	return strconv.AppendFloat(nil, f, "ffeE"[rng.IntN(4)], max(rng.IntN(50)-26, -1), 64)
}

func randomMoment(rng *rand.Rand) []byte {
	cell := fmt.Appendf(nil, "%d-%02d-%02d", 1890+rng.IntN(220), rng.IntN(14), rng.IntN(33))
	if rng.IntN(4) == 0 {
		return cell[:len(cell)*min(rng.IntN(8), 1)]
	}
	cell = fmt.Appendf(cell, "%c%02d:%02d:%02d", "T "[rng.IntN(2)], rng.IntN(25), rng.IntN(62), rng.IntN(62))
	if rng.IntN(2) == 0 {
		cell = append(append(cell, '.'), randomDigits(rng, 14)...)
	}
	return append(cell, []string{"", "", "Z", "Z", "+01", "-03:30", "+24:00", "+0100", " -01"}[rng.IntN(9)]...)
}

var (
	isoStart   = regexp.MustCompile(`^(\d+)-(\d+)-(\d+)`)
	localDates = []struct{ format, template string }{
		{"%d.%m.%Y", "$3.$2.$1"}, {"%m/%d/%Y", "$2/$3/$1"}, {"%Y-%d-%m", "$0"}, {"%m-%Y/%d", "$2-$1/$3"}, {"%d.%m.%Y %T", "$3.$2.$1"},
	}
)

func randomString(rng *rand.Rand) []byte {
	return append([]byte("[")[:rng.IntN(8)/7], randomDigits(rng, 1<<rng.IntN(10))...)
}

// randomColumn spoils a few of its values.
func randomColumn(rng *rand.Rand, value func(*rand.Rand) []byte) *cells {
	c := &cells{stride: 1 + rng.IntN(3), n: rng.IntN(40 + 600*(rng.IntN(100)/99)), unescape: unreadable}
	c.grid = make([]Cell, c.n*c.stride)
	for row := range c.n {
		cell := value(rng)
		if len(cell) > 0 && rng.IntN(8) == 0 {
			cell[rng.IntN(len(cell))] = "-+., e/:1Z\x00\xb5"[rng.IntN(12)]
		}
		flags := []uint32{0, 0, 0, Quoted, Quoted | Escaped}[rng.IntN(5)]
		c.grid[row*c.stride] = Cell{uint32(len(c.text)), uint32(len(cell)) | flags}
		c.text = append(c.text, cell...)
	}
	return c
}

func TestVectorCodeTakesPlainValues(t *testing.T) {
	for typ, value := range map[connector.Type]string{
		connector.Int64: "-123456789012345", connector.Float64: "-122.419416", connector.Decimal(6, 2): "1234.5", connector.Date: "2024-02-29",
		connector.Datetime.WithDigits(3): "1900-01-01 23:59:59", connector.Timestamp.WithDigits(9): "2099-12-31T00:00:00.123456Z",
	} {
		c := &cells{text: []byte("a header and such\n" + value + "\nand more"), grid: []Cell{{18, uint32(len(value))}}, stride: 1, n: 1}
		if missed := []byte{1}; hasAVX512 && (parsePlain(make([]byte, 8), []byte{0}, missed, c, reading{typ: typ}.plainForm()) != 0 || missed[0] != 0) {
			t.Errorf("%s is not taken as a plain %s", value, typ)
		}
	}
}

func TestVectorCodeTakesFloatsInFull(t *testing.T) {
	want := []float64{0.30000000000000004, -122.41941550000001, 1.2345678901234567e-5, 0, -1e-7, -1, 123456.789, 2.0 / 3}
	c := &cells{stride: 1, n: len(want)}
	for _, f := range want {
		start := len(c.text)
		c.text = strconv.AppendFloat(c.text, f, 'g', -1, 64)
		c.grid = append(c.grid, Cell{uint32(start), uint32(len(c.text) - start)})
	}
	if !hasLongNumbers {
		t.Log("this processor has no vector code for them")
		return
	}
	got, missed := make([]float64, len(want)), []byte{0}
	parsePlain(arrow.GetBytes(got), []byte{0}, missed, c, reading{typ: connector.Float64}.plainForm())
	if !slices.Equal(got, want) || missed[0] != 0 {
		t.Errorf("got %v, and missed %08b", got, missed[0])
	}
}

func TestVectorCodeAgreesWithPortableCode(t *testing.T) {
	if !hasAVX512 {
		t.Log("this processor has only the portable code")
		return
	}
	defer func() { hasAVX512 = true }()
	rng := rand.New(rand.NewPCG(3, 3))
	for range 50_000 {
		precision := 1 + rng.IntN(38)
		r := reading{
			typ:      []connector.Type{connector.Int64, connector.Float64, connector.Decimal(precision, rng.IntN(precision+1))}[rng.IntN(3)],
			numerals: numerals{mark: "\x00.,"[rng.IntN(3)], inferred: rng.IntN(2) == 0, strict: rng.IntN(2) == 0},
		}
		c := randomColumn(rng, randomNumber)
		if rng.IntN(2) == 0 {
			c = randomColumn(rng, randomFloat)
		}
		if digits := 3 + 3*rng.IntN(3); rng.IntN(2) == 0 {
			r.typ = []connector.Type{connector.Date, connector.Datetime.WithDigits(digits), connector.Timestamp.WithDigits(digits)}[rng.IntN(3)]
			r.calendar.inferred, c = r.numerals.inferred, randomColumn(rng, randomMoment)
			if local := localDates[rng.IntN(len(localDates))]; rng.IntN(2) == 0 {
				r.calendar.layout, _ = newLayout(local.format)
				c = randomColumn(rng, func(rng *rand.Rand) []byte { return isoStart.ReplaceAll(randomMoment(rng), []byte(local.template)) })
			}
		} else if rng.IntN(4) == 0 {
			r.typ, c = connector.String, randomColumn(rng, randomString)
			c.json = rng.IntN(2) == 0
		}
		vector, portable := decoder{cells: c, mem: memory.DefaultAllocator}, decoder{cells: c, mem: memory.DefaultAllocator}
		hasAVX512 = true
		got := array.MakeFromData(vector.decode(r, r.typ.Arrow()))
		hasAVX512 = false
		want := array.MakeFromData(portable.decode(r, r.typ.Arrow()))
		sameBits := bytes.Equal(got.Data().Buffers()[1].Bytes(), want.Data().Buffers()[1].Bytes())
		if !array.Equal(got, want) || !sameBits || got.NullN() != want.NullN() || !slices.Equal(vector.bad, portable.bad) {
			t.Fatalf("%v in %q as %+v:\ngot  %v, bad %v\nwant %v, bad %v", c.grid, c.text, r, got, vector.bad, want, portable.bad)
		}
	}
}

func TestFloatsAreThoseOfStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 10_000 {
		c := randomColumn(rng, randomFloat)
		d := decoder{cells: c, mem: memory.DefaultAllocator}
		got := array.NewFloat64Data(d.decode(reading{typ: connector.Float64}, arrow.PrimitiveTypes.Float64))
		for row := range c.n {
			want, err := strconv.ParseFloat(string(c.trimmed(row)), 64)
			if got.IsValid(row) && (err != nil || math.Float64bits(got.Value(row)) != math.Float64bits(want)) {
				t.Fatalf("%q: got %v, want %v, %v", c.trimmed(row), got.Value(row), want, err)
			}
		}
	}
}
