package parquet

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

func TestAPageAboveItsBudgetIsStreamed(t *testing.T) {
	file, _, text := longTexts()
	c := must(open(t, file, connector.Limits{})).(*table).newCursor(t.Context(), formats.Request{Fields: []int{1}, Allocator: allocator(t)})
	group := must(c.openRowGroup(0))
	chunk := group.readers[0].chunks[0]
	chunk.pages.budget, group.splitter = minColumnBudget, nil
	batch := must(group.nextJob(3000).run())
	defer batch.Release()
	if _, streamed := chunk.page.values.(*encoding.StreamDecoder); !streamed {
		t.Error("the page is held whole")
	}
	for row := range 3000 {
		if got := batch.Column(0).(*array.String).Value(row); got != text(row) {
			t.Fatalf("row %d is %.10q", row, got)
		}
	}
}
