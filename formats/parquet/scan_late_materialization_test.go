package parquet

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// checkRanges reads ranges of the column id, which numbers the rows.
func checkRanges(t *testing.T, table formats.Table, all []string, seed int) {
	r := arrowtest.New(t, seed)
	checkScattered(t, table, all, seed)
	for range 3 {
		from, other := r.IntN(len(all)), r.IntN(len(all))
		to := min(from+r.IntN(1<<r.IntN(13)), len(all))
		want := slices.Clone(all[from:to])
		if other < from {
			want = slices.Insert(want, 0, all[other])
		} else if other >= to {
			want = append(want, all[other])
		}
		where := must(connector.ParseFilter(fmt.Sprintf("id >= %d AND id < %d OR id = %d", from, to, other)))
		arrowtest.EqualRows(t, want, rowsOf(t, scan(t, table, connector.Scan{Where: where})))
		arrowtest.EqualRows(t, want, rowsOf(t, scan(t, hinted{table}, connector.Scan{Where: where})))
	}
}

// checkScattered reads rows that lie near to each other, and far apart.
func checkScattered(t *testing.T, table formats.Table, all []string, seed int) {
	r := arrowtest.New(t, seed)
	var ids []int
	var want []string
	for id := r.IntN(100); id < len(all); id += 1 + r.IntN(1<<r.IntN(13)) {
		ids, want = append(ids, id), append(want, all[id])
	}
	arrowtest.EqualRows(t, want, rowsOf(t, scan(t, table, connector.Scan{Where: connector.In("id", ids...)})))
}

func TestLateMaterializedReadsKeepColumnsAligned(t *testing.T) {
	const rows = 2*maxPageEntries + 100
	r := arrowtest.New(t, 1)
	fields := []arrow.Field{{Name: "id", Type: int64Type}}
	columns := []arrow.Array{build[*array.Int64Builder](int64Type, rows, func(i int) int64 { return int64(i) })}
	for i, dt := range []arrow.DataType{int64Type, stringType, arrow.FixedWidthTypes.Boolean, arrow.ListOf(int64Type)} {
		fields, columns = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: dt, Nullable: true}), append(columns, r.Array(dt, rows))
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, rows)
	defer batch.Release()
	table, all := must(open(t, write(t, batch), connector.Limits{})), rowsOf(t, arrowtest.Reader(t, batch.Schema(), batch))
	checkRanges(t, table, all, 1)
}

func TestAWrongCountInASkippedPageShiftsNoRows(t *testing.T) {
	const rows = 3 * maxPageEntries
	ids := build[*array.Int64Builder](int64Type, rows, func(i int) int64 { return int64(i) })
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: int64Type}, {Name: "copy", Type: int64Type}}, nil)
	file := write(t, array.NewRecordBatch(schema, []arrow.Array{ids, ids}, rows))
	footer, _ := footerOf(file)
	page := file[footer.RowGroups[0].Columns[1].MetaData.DataPageOffset:]
	var h meta.PageHeader
	must(thrift.Decode(page, &h))
	h.DataPageHeader.NumValues--
	copy(page, thrift.Append(nil, &h))
	where := must(connector.ParseFilter(fmt.Sprint("id = ", maxPageEntries+5)))
	if got, err := arrowtest.Rows(scan(t, must(open(t, file, connector.Limits{})), connector.Scan{Where: where})); len(got) > 0 || !errors.Is(err, connector.ErrParse) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLateMaterializationKeepsEveryMatchingRow(t *testing.T) {
	for seed, dt := range allTypes() {
		r := arrowtest.New(t, seed)
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: dt, Nullable: true}, {Name: "y", Type: stringType, Nullable: true}}, nil)
		table := must(open(t, writeGroups(r.Batch(schema, 5), r.Batch(schema, 3), r.Batch(schema, 9)), connector.Limits{}))
		all := scan(t, table, connector.Scan{})
		var batches []arrow.RecordBatch
		for all.Next() {
			all.RecordBatch().Retain()
			batches = append(batches, all.RecordBatch())
		}
		for _, test := range testsOf(batches[0].Column(0)) {
			where, err := connector.ParseFilter("x " + test)
			if err != nil {
				continue
			}
			p, err := predicate.Bind(where, all.Schema())
			if err != nil {
				continue // The type cannot be compared with this.
			}
			var want []string
			for _, batch := range batches {
				rows := rowsOf(t, arrowtest.Reader(t, batch.Schema(), batch))
				for _, row := range must(p.Select(r.Mem, batch)) {
					want = append(want, rows[row])
				}
			}
			arrowtest.EqualRows(t, want, rowsOf(t, scan(t, table, connector.Scan{Where: where})))
		}
		releaseBatches(batches)
		all.Release()
	}
}
