package predicate_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

func BenchmarkBetween(b *testing.B) {
	values := make([]struct{ N int }, 8192)
	for i := range values {
		values[i].N = i * 7919 % 1000
	}
	rows := connector.FromSlice(values)
	defer rows.Release()
	p, err := predicate.Bind(connector.And(connector.Ge("n", 100), connector.Le("n", 200)), rows.Schema())
	if err != nil || !rows.Next() {
		b.Fatal(err, rows.Err())
	}
	batch := rows.RecordBatch()
	for b.Loop() {
		if _, err := p.Select(memory.DefaultAllocator, batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*batch.NumRows()), "ns/row")
}
