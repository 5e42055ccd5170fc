package keys_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/keys"
)

func TestFilterListsValuesAndThenKeepsRanges(t *testing.T) {
	// span returns more values than a filter lists.
	span := func(first int64) (values []int64) {
		for i := range int64(60_001) {
			values = append(values, first+i)
		}
		return values
	}
	between := func(low, high int) connector.Filter { return connector.Between("k", low, high) }
	tests := map[string]struct {
		batches [][]int64
		want    connector.Filter
	}{
		"repeats are listed once": {[][]int64{{2, 1, 2}, make([]int64, 60_000), {1}}, connector.In("k", 0, 1, 2)},
		"a range replaces the listed values in it": {
			[][]int64{{5, 100_005}, span(100_000), {7}},
			connector.Or(connector.In("k", 5, 7), between(100_000, 160_000)),
		},
		"overlapping ranges are joined": {[][]int64{span(0), span(100_000), span(50_000)}, between(0, 160_000)},
		"a range too many joins the one before it": {
			[][]int64{span(0), span(900_000), span(100_000)},
			connector.Or(between(0, 160_000), between(900_000, 960_000)),
		},
		"or else the one after it": {
			[][]int64{span(100_000), span(900_000), span(0)},
			connector.Or(between(0, 160_000), between(900_000, 960_000)),
		},
	}
	for name, test := range tests {
		filter := keys.NewFilterBuilder(connector.Column{Name: "k", Type: connector.Int64}, 2)
		for _, values := range test.batches {
			b := array.NewInt64Builder(memory.DefaultAllocator)
			b.AppendValues(values, nil)
			if err := filter.Add(b.NewArray()); err != nil {
				t.Fatal(err)
			}
		}
		if got := filter.Filter().String(); got != test.want.String() {
			t.Errorf("%s: got %.200s, want %s", name, got, test.want)
		}
	}
	if keys.NewFilterBuilder(connector.Column{Name: "k", Type: connector.Float64}, 2) != nil {
		t.Error("a literal cannot express every float64, so there should be no builder")
	}
}
