package decode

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
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/simd"
	"github.com/berthdata/berth/formats/internal/texttest"
)

// randomFloat returns a float as programs print it, or a number that is near a limit or
// halfway between two floats.
func randomFloat(rng *rand.Rand) []byte {
	if rng.IntN(4) == 0 {
		near := uint64(1)<<(52+rng.IntN(12)) + rng.Uint64N(1<<rng.IntN(14)) - 2
		return fmt.Appendf([]byte("-")[:rng.IntN(2)], "%d%s", near, []string{"", "", ".0", ".5"}[rng.IntN(4)])
	}
	f := rng.NormFloat64() * math.Pow10(rng.IntN(30)-12-100*(rng.IntN(20)/19))
	return strconv.AppendFloat(nil, f, "ffeE"[rng.IntN(4)], max(rng.IntN(50)-26, -1), 64)
}

var (
	isoStart   = regexp.MustCompile(`^(\d+)-(\d+)-(\d+)`)
	localDates = []struct{ format, template string }{
		{"%d.%m.%Y", "$3.$2.$1"}, {"%m/%d/%Y", "$2/$3/$1"}, {"%Y-%d-%m", "$0"}, {"%m-%Y/%d", "$2-$1/$3"}, {"%d.%m.%Y %T", "$3.$2.$1"},
	}
)

func randomString(rng *rand.Rand) []byte {
	return append([]byte("[")[:rng.IntN(8)/7], texttest.RandomDigits(rng, 1<<rng.IntN(10))...)
}

// randomColumn returns a column of the given values, a few of which it corrupts.
func randomColumn(rng *rand.Rand, value func(*rand.Rand) []byte) *raw.Column {
	c := &raw.Column{Stride: 1 + rng.IntN(3), Len: rng.IntN(40 + 600*(rng.IntN(100)/99)), Unescape: raw.RejectEscaped}
	c.Cells = make([]raw.Cell, c.Len*c.Stride)
	for row := range c.Len {
		cell := value(rng)
		if len(cell) > 0 && rng.IntN(8) == 0 {
			cell[rng.IntN(len(cell))] = "-+., e/:1Z\x00\xb5"[rng.IntN(12)]
		}
		flags := []uint32{0, 0, 0, raw.Quoted, raw.Quoted | raw.Escaped}[rng.IntN(5)]
		c.Cells[row*c.Stride] = raw.Cell{Start: uint32(len(c.Text)), Size: uint32(len(cell)) | flags}
		c.Text = append(c.Text, cell...)
	}
	return c
}

func TestVectorCodeTakesPlainValues(t *testing.T) {
	for typ, value := range map[connector.Type]string{
		connector.Int64: "-123456789012345", connector.Float64: "-122.419416", connector.Decimal(6, 2): "1234.5", connector.Date: "2024-02-29",
		connector.Datetime.WithDigits(3): "1900-01-01 23:59:59", connector.Timestamp.WithDigits(9): "2099-12-31T00:00:00.123456Z",
	} {
		c := &raw.Column{Text: []byte("a header and such\n" + value + "\nand more"), Cells: []raw.Cell{{Start: 18, Size: uint32(len(value))}}, Stride: 1, Len: 1}
		if missed := []byte{1}; simd.Enabled && (simd.Parse(make([]byte, 8), []byte{0}, missed, c, Format{Type: typ}.simdForm()) != 0 || missed[0] != 0) {
			t.Errorf("%s is not taken as a plain %s", value, typ)
		}
	}
}

func TestVectorCodeAgreesWithPortableCode(t *testing.T) {
	if !simd.Enabled {
		t.Log("this processor has only the portable code")
		return
	}
	defer func() { simd.Enabled = true }()
	rng := rand.New(rand.NewPCG(3, 3))
	for range 50_000 {
		precision := 1 + rng.IntN(38)
		r := Format{
			Type:    []connector.Type{connector.Int64, connector.Float64, connector.Decimal(precision, rng.IntN(precision+1))}[rng.IntN(3)],
			Numbers: numfmt.Format{DecimalMark: "\x00.,"[rng.IntN(3)], Inferred: rng.IntN(2) == 0, Strict: rng.IntN(2) == 0},
		}
		c := randomColumn(rng, texttest.RandomNumber)
		if rng.IntN(2) == 0 {
			c = randomColumn(rng, randomFloat)
		}
		if digits := 3 + 3*rng.IntN(3); rng.IntN(2) == 0 {
			r.Type = []connector.Type{connector.Date, connector.Datetime.WithDigits(digits), connector.Timestamp.WithDigits(digits)}[rng.IntN(3)]
			r.Dates.Inferred, c = r.Numbers.Inferred, randomColumn(rng, texttest.RandomTimestamp)
			if local := localDates[rng.IntN(len(localDates))]; rng.IntN(2) == 0 {
				r.Dates.Layout, _ = datefmt.NewLayout(local.format)
				c = randomColumn(rng, func(rng *rand.Rand) []byte {
					return isoStart.ReplaceAll(texttest.RandomTimestamp(rng), []byte(local.template))
				})
			}
		} else if rng.IntN(4) == 0 {
			r.Type, c = connector.String, randomColumn(rng, randomString)
			c.JSON = rng.IntN(2) == 0
		}
		vector, portable := decoder{Column: c, mem: memory.DefaultAllocator}, decoder{Column: c, mem: memory.DefaultAllocator}
		simd.Enabled = true
		got := array.MakeFromData(vector.decode(r, r.Type.Arrow()))
		simd.Enabled = false
		want := array.MakeFromData(portable.decode(r, r.Type.Arrow()))
		sameBits := bytes.Equal(got.Data().Buffers()[1].Bytes(), want.Data().Buffers()[1].Bytes())
		if !array.Equal(got, want) || !sameBits || got.NullN() != want.NullN() || !slices.Equal(vector.badRows, portable.badRows) {
			t.Fatalf("%v in %q as %+v:\ngot  %v, bad %v\nwant %v, bad %v", c.Cells, c.Text, r, got, vector.badRows, want, portable.badRows)
		}
	}
}

func TestFloatsAreThoseOfStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 10_000 {
		c := randomColumn(rng, randomFloat)
		d := decoder{Column: c, mem: memory.DefaultAllocator}
		got := array.NewFloat64Data(d.decode(Format{Type: connector.Float64}, arrow.PrimitiveTypes.Float64))
		for row := range c.Len {
			want, err := strconv.ParseFloat(string(c.Trimmed(row)), 64)
			if got.IsValid(row) && (err != nil || math.Float64bits(got.Value(row)) != math.Float64bits(want)) {
				t.Fatalf("%q: got %v, want %v, %v", c.Trimmed(row), got.Value(row), want, err)
			}
		}
	}
}
