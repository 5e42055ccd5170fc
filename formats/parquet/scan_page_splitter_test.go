package parquet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// longTexts is one row group of several batches, nearly all of it in one column.
func longTexts() (file []byte, rows int, text func(int) string) {
	rows, text = 20_000, func(i int) string { return fmt.Sprint(i, strings.Repeat(".", 1000+i%100)) }
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: int64Type}, {Name: "text", Type: stringType}}, nil)
	return writeGroups(array.NewRecordBatch(schema, []arrow.Array{
		build[*array.Int64Builder](int64Type, rows, func(i int) int64 { return int64(i) }),
		build[*array.StringBuilder](stringType, rows, text),
	}, int64(rows))), rows, text
}

func TestALargeFieldIsSharedAmongJobs(t *testing.T) {
	file, rows, text := longTexts()
	opened := must(open(t, file, connector.Limits{}))
	group := must(opened.(*table).newCursor(t.Context(), formats.Request{Fields: []int{0, 1}}).openRowGroup(0))
	if j := group.nextJob(int(group.batchRows)); j.nextReaders[1] == j.readers[1] || j.nextReaders[0] != j.readers[0] {
		t.Error("the second job does not have a reader of its own for the text alone")
	}
	for where, want := range map[string]int{"id >= 0": rows, "id > 7000": rows - 7001, "id IN (5, 19990)": 2, "text LIKE '%77.%'": rows / 100} {
		got, last := 0, -1
		for row, err := range connector.Rows[struct {
			ID   int
			Text string
		}](scan(t, opened, connector.Scan{Where: must(connector.ParseFilter(where))})) {
			if err != nil || row.ID <= last || row.Text != text(row.ID) {
				t.Fatalf("%s: after row %d came %d with %.10q: %v", where, last, row.ID, row.Text, err)
			}
			got, last = got+1, row.ID
		}
		if got != want {
			t.Errorf("%s: %d rows, not %d", where, got, want)
		}
	}
}

func TestAWrongCountInASharedFieldIsAnError(t *testing.T) {
	file, _, _ := longTexts()
	footer, _ := footerOf(file)
	page := file[footer.RowGroups[0].Columns[1].MetaData.DataPageOffset:]
	var h meta.PageHeader
	must(thrift.Decode(page, &h))
	h.DataPageHeader.NumValues--
	copy(page, thrift.Append(nil, &h))
	if _, err := arrowtest.Rows(read(t, file)); !errors.Is(err, connector.ErrParse) {
		t.Error(err)
	}
}
