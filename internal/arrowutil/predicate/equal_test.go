package predicate_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
)

func TestEqualityOfStringsThatStartAlike(t *testing.T) {
	var values []*string
	for n := range 11 {
		values = append(values, new("abcdefghij"[:n]), new("abcdefghij"[:n]+"\x00"), nil)
	}
	rows := connector.FromSlice(append(values, values[:9]...))
	defer rows.Release()
	rows.Next()
	batch := rows.RecordBatch().NewSlice(1, rows.RecordBatch().NumRows())
	defer batch.Release()
	texts := batch.Column(0).(*array.String)
	for row := range texts.Len() {
		equal := connector.Eq("value", texts.Value(row))
		for _, f := range []connector.Filter{equal, connector.Not(equal)} {
			p, err := predicate.Bind(f, batch.Schema())
			if err != nil {
				t.Fatal(err)
			}
			if got, err := p.Select(pool.Allocator, batch); err != nil || !slices.Equal(got, matches(f, batch)) {
				t.Errorf("%s: got %v, %v", f, got, err)
			}
		}
	}
}
