package predicate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func randomFilter(r *arrowtest.Random, batch arrow.RecordBatch, depth int) connector.Filter {
	if depth > 0 && r.IntN(2) == 0 {
		terms := make([]connector.Filter, r.IntN(4))
		for i := range terms {
			terms[i] = randomFilter(r, batch, depth-1)
		}
		return arrowtest.Pick(r, connector.And(terms...), connector.Or(terms...), connector.Not(randomFilter(r, batch, depth-1)))
	}
	c := r.IntN(int(batch.NumCols()))
	name, arr := batch.ColumnName(c), batch.Column(c)
	values := make([]connector.Literal, 1+r.IntN(8))
	for i := range values {
		if values[i] = nudge(r, literalAt(arr, r.IntN(arr.Len()))); values[i].Kind == connector.KindJSON {
			return connector.IsNull(name)
		}
	}
	if arrow.IsNested(arr.DataType().ID()) || arr.DataType().ID() == arrow.EXTENSION {
		return connector.IsNotNull(name)
	}
	if values[0].Kind == connector.KindString && r.IntN(2) == 0 {
		text := []rune(values[0].Text)
		piece := string(text[:r.IntN(min(len(text), 6)+1)])
		return arrowtest.Pick(r, connector.HasPrefix(name, piece), connector.Contains(name, piece), connector.Filter(connector.Match{
			Column: name, IgnoreCase: r.IntN(4) == 0,
			Pattern: arrowtest.Pick(r, "", "%", "_") + piece + arrowtest.Pick(r, "", "%", "_%", "%a%b", "%"+piece),
		}))
	}
	comparison := connector.Filter(connector.Comparison{Column: name, Op: connector.Op(1 + r.IntN(6)), Value: values[0]})
	return arrowtest.Pick(r, comparison, comparison, comparison, connector.In(name, values[1:]...), connector.IsNull(name))
}

// nudge sometimes moves a literal off its column's grid, or out of its range.
func nudge(r *arrowtest.Random, l connector.Literal) connector.Literal {
	switch {
	case r.IntN(3) > 0:
	case l.Kind == connector.KindDecimal:
		if !strings.Contains(l.Text, ".") {
			l.Text += "."
		}
		l.Text += arrowtest.Pick(r, "5", "000", "0001", "e90", "e-90", "e1")
	case l.Kind == connector.KindTimestamp:
		t, _ := time.Parse(time.RFC3339Nano, l.Text)
		return connector.LiteralOf(t.Add(time.Duration(r.IntN(3) - 1)))
	}
	return l
}

// scenario returns random rows in a file's own types and in column types.
func scenario(t *testing.T, r *arrowtest.Random) (native, mapped arrow.RecordBatch) {
	native = r.Batch(r.NativeSchema(), 24)
	columns, err := connector.ColumnsOf(native.Schema())
	if err == nil {
		mapped, err = column.ConvertBatch(r.Mem, native, columns.Schema())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mapped.Release)
	return native, mapped
}

func matches(f connector.Filter, batch arrow.RecordBatch) (rows []int32) {
	for row := range int(batch.NumRows()) {
		if reference(f, batch, row) == yes {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func TestSelectAgreesWithTheReference(t *testing.T) {
	for seed := range 400 {
		r := arrowtest.New(t, seed)
		native, mapped := scenario(t, r)
		for range 10 {
			f := randomFilter(r, mapped, 3)
			parsed, err := connector.ParseFilter(f.String())
			if err != nil {
				t.Fatalf("seed %d: %s: %v", seed, f, err)
			}
			want := matches(f, mapped)
			for _, got := range [][]int32{selected(t, f, mapped), selected(t, parsed, native)} {
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d: %s: got rows %v, want %v of\n%v", seed, f, got, want, native)
				}
			}
		}
	}
}

func TestMayMatchSkipsOnlyWhatCannotMatch(t *testing.T) {
	const parts, size = 8, 3
	skipped, hopeless := 0, 0
	for seed := range 400 {
		r := arrowtest.New(t, seed)
		native, mapped := scenario(t, r)
		for range 10 {
			f := randomFilter(r, mapped, 2)
			p, err := predicate.Bind(f, native.Schema())
			if err != nil {
				t.Fatal(err)
			}
			may := p.MayMatch(r.Mem, parts, func(field int) predicate.Bounds {
				return statistics(t, r, native.Column(field), mapped.Column(field), size)
			})
			rows := matches(f, mapped)
			for part := range parts {
				has := slices.ContainsFunc(rows, func(row int32) bool { return int(row)/size == part })
				if has && !may[part] {
					t.Fatalf("seed %d: %s skips part %d of\n%v", seed, f, part, native)
				} else if !has {
					if hopeless++; !may[part] {
						skipped++
					}
				}
			}
		}
	}
	if 2*skipped < hopeless {
		t.Errorf("skipped only %d of %d parts with no match", skipped, hopeless)
	}
}

// statistics are those that a writer would record, with NaN left out and some missing.
func statistics(t *testing.T, r *arrowtest.Random, native, mapped arrow.Array, size int) (b predicate.Bounds) {
	var lows, highs []int32
	for first := 0; first < mapped.Len(); first += size {
		low, high, nulls := -1, -1, 0
		for row := first; row < first+size; row++ {
			if l := literalAt(mapped, row); l.Kind == 0 {
				nulls++
			} else if l.Kind != connector.KindFloat64 || l.Text != "NaN" {
				if low < 0 || compare(l, literalAt(mapped, low)) < 0 {
					low = row
				}
				if high < 0 || compare(l, literalAt(mapped, high)) > 0 {
					high = row
				}
			}
		}
		lows, highs = append(lows, int32(arrowtest.Pick(r, low, low, low, -1))), append(highs, int32(arrowtest.Pick(r, high, high, high, -1)))
		b.NoNulls, b.AllNulls = append(b.NoNulls, nulls == 0 && r.IntN(9) > 0), append(b.AllNulls, nulls == size && r.IntN(9) > 0)
	}
	b.Min, b.Max = column.Take(r.Mem, native, lows), column.Take(r.Mem, native, highs)
	t.Cleanup(b.Min.Release)
	t.Cleanup(b.Max.Release)
	return b
}
