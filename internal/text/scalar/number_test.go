package scalar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// cell returns s as the readers see it: cut from a block, with digits after it.
func cell(rng *rand.Rand, s string) []byte {
	if rng.IntN(4) == 0 {
		return []byte(s)[:len(s):len(s)]
	}
	return []byte(s + "1234567890123456")[:len(s)]
}

func randomNumber(rng *rand.Rand) string {
	run := func() string {
		b := make([]byte, rng.IntN(1+[]int{3, 8, 12, 22, 42}[rng.IntN(5)]))
		for i := range b {
			b[i] = "01234567890009"[rng.IntN(14)]
		}
		return string(b)
	}
	s := []string{"", "", "-", "+"}[rng.IntN(4)] + run()
	if rng.IntN(3) > 0 {
		s += "." + run()
	}
	if rng.IntN(5) == 0 {
		s += []string{"e", "E-", "e+"}[rng.IntN(3)] + strconv.Itoa(rng.IntN(30))
	}
	if rng.IntN(8) == 0 {
		at := rng.IntN(len(s) + 1)
		s = s[:at] + string([]byte{".-e x/:\x00\xff"[rng.IntN(9)]}) + s[at:]
	}
	return s
}

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func TestNumbersAgreeWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		s := randomNumber(rng)
		b := cell(rng, s)

		wantInt, err := strconv.ParseInt(s, 10, 64)
		canonical := err == nil && (strconv.FormatInt(wantInt, 10) == s || s == "-0")
		if got, ok := ParseInt(b); ok != canonical || ok && got != wantInt {
			t.Fatalf("ParseInt(%q) = %d, %v", s, got, ok)
		}

		f, _, ok := ParseFloat(b, '.')
		if !numberSyntax.MatchString(s) {
			if _, whole := ParseWhole(b, '.'); ok || whole {
				t.Fatalf("%q was read as a number", s)
			}
			continue
		}
		if _, exponent, _ := strings.Cut(strings.ToLower(s), "e"); len(exponent) > 3 {
			continue
		}
		exact, _ := new(big.Rat).SetString(s)
		want, err := strconv.ParseFloat(s, 64)
		if inRange := err == nil && (want != 0 || exact.Sign() == 0); ok != inRange || ok && math.Float64bits(f) != math.Float64bits(want) {
			t.Fatalf("ParseFloat(%q) = %v, %v; want %v", s, f, ok, want)
		}
		if got, ok := ParseWhole(b, '.'); ok != (exact.IsInt() && exact.Num().IsInt64()) || ok && got != exact.Num().Int64() {
			t.Fatalf("ParseWhole(%q) = %d, %v", s, got, ok)
		}
		checkDecimal(t, rng, b, exact)
	}
}

func checkDecimal(t *testing.T, rng *rand.Rand, b []byte, exact *big.Rat) {
	precision := 1 + rng.IntN(76)
	scale := rng.IntN(precision + 1)
	power, _ := new(big.Rat).SetString("1e" + strconv.Itoa(scale))
	want := power.Mul(power, exact)
	fits := want.IsInt() && len(new(big.Int).Abs(want.Num()).String()) <= precision

	wide, ok := ParseDecimal256(b, '.', precision, scale)
	got, text := wide.BigInt(), AppendBigDecimal(nil, wide.BigInt(), scale)
	if precision <= 38 {
		narrow, narrowOK := ParseDecimal(b, '.', precision, scale)
		got, text, ok = narrow.BigInt(), AppendDecimal(nil, narrow, scale), narrowOK
	}
	if ok != fits || ok && (got.Cmp(want.Num()) != 0 || string(text) != exact.FloatString(scale)) {
		t.Fatalf("%q as decimal(%d,%d) = %s, %v", b, precision, scale, text, ok)
	}
}

func TestFloatsRoundTripAsTheShortestText(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 200_000 {
		f := [...]float64{
			math.Float64frombits(rng.Uint64()),
			rng.NormFloat64() * math.Pow10(rng.IntN(24)-8),
			float64(rng.Int64N(int64(pow10[1+rng.IntN(17)]))) / math.Pow10(rng.IntN(9)),
		}[i%3]
		if math.IsNaN(f) {
			continue
		}
		text := AppendFloat(nil, f)
		if plain := strconv.FormatFloat(f, 'f', -1, 64); !strings.Contains(string(text), "e") && string(text) != plain && string(text) != plain+".0" {
			t.Fatalf("AppendFloat(%s) = %s", plain, text)
		}
		for _, s := range []string{string(text), strconv.FormatFloat(f, 'g', 17, 64), strconv.FormatFloat(f, 'e', 18, 64)} {
			if got, faithful, ok := ParseFloat(cell(rng, s), '.'); !ok || !faithful || got != f {
				t.Fatalf("ParseFloat(%q) = %v, %v, %v", s, got, faithful, ok)
			}
		}
	}
}

func TestFloatsThatLoseDigits(t *testing.T) {
	for s, want := range map[string]bool{
		"19.99": true, "0.10000000000000001": true, "1e300": true, "9007199254740992": true, "NaN": true,
		"-Infinity": true, "1.50000000000000000000000": true, "0e999999999999": true,
		"9007199254740993": false, "70000000000000000001": false, "0.10000000000000002001": false,
		"1234567890123456.78": false, "3.14159265358979323846": false,
	} {
		if _, faithful, ok := ParseFloat([]byte(s), '.'); !ok || faithful != want {
			t.Errorf("%s: faithful %v, ok %v", s, faithful, ok)
		}
	}
}

func TestAppendInt(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for i := range 20_000 {
		v := []int64{math.MinInt64, math.MaxInt64, 0, 1e8, int64(rng.Uint64()) >> rng.IntN(64)}[min(i, 4)]
		if got := string(AppendInt([]byte("x"), v)); got != "x"+strconv.FormatInt(v, 10) {
			t.Fatalf("AppendInt(%d) = %s", v, got)
		}
	}
}

func TestParseBool(t *testing.T) {
	for _, s := range []string{"true", "TRUE", "False", "false", "", "t", "truee", "fals", "1", "tru\x05"} {
		want := strings.EqualFold(s, "true")
		if got, ok := ParseBool([]byte(s)); ok != (want || strings.EqualFold(s, "false")) || ok && got != want {
			t.Errorf("ParseBool(%q) = %v, %v", s, got, ok)
		}
	}
}
