package parquet

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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

func find(t *testing.T, file []byte, filter string) ([]string, connector.Stats) {
	t.Helper()
	table := must(formats.Open(t.Context(), Format{}, formats.Input{File: strings.NewReader(string(file))}))
	reader := scan(t, table, connector.Scan{Where: must(connector.ParseFilter(filter))})
	return rowsOf(t, reader), reader.Stats()
}

// checkFilter compares a filtered scan with the filter on all rows.
func checkFilter(t *testing.T, file []byte, filter string) connector.Stats {
	t.Helper()
	all := read(t, file)
	defer all.Release()
	p := must(predicate.Bind(must(connector.ParseFilter(filter)), all.Schema()))
	var want []string
	for all.Next() {
		for _, row := range must(p.Select(allocator(t), all.RecordBatch())) {
			one := all.RecordBatch().NewSlice(int64(row), int64(row)+1)
			want = append(want, joined(cellsOf(one))...)
			one.Release()
		}
	}
	got, stats := find(t, file, filter)
	arrowtest.EqualRows(t, want, got)
	return stats
}

func TestPageIndexesSkipOnlyWhatCannotMatch(t *testing.T) {
	const rows = 3*maxPageEntries + 10
	long := strings.Repeat("é", maxBoundBytes)
	ids := numbered(t, 0, batchOf(t, build[*array.StringBuilder](stringType, rows, func(i int) string { return fmt.Sprintf("%06d%s", i, long[:i%2*len(long)]) })))
	floats := build[*array.Float64Builder](arrow.PrimitiveTypes.Float64, rows, func(i int) float64 {
		if i == maxPageEntries {
			return math.NaN()
		}
		return float64(i)
	})
	batch := array.NewRecordBatch(arrow.NewSchema(append(ids.Schema().Fields(), arrow.Field{Name: "f", Type: floats.DataType()}), nil), append(ids.Columns(), floats), rows)
	defer batch.Release()
	file := write(t, batch)
	if stats := checkFilter(t, file, "id = 70000"); stats.BytesRead > int64(len(file))/2 {
		t.Errorf("%d of %d bytes were read", stats.BytesRead, len(file))
	}
	for _, filter := range []string{
		"id IN (32767, 32768, 98304)", "id = 5 OR x = '090000'", "id > 40000 AND x < '040010'", "id < 9 AND x > '09'",
		"f > 98310", "x = '032767" + long + "'", "x > '098313'",
	} {
		checkFilter(t, file, filter)
	}
}

func TestADamagedIndexHidesNoRows(t *testing.T) {
	file := write(t, words(t, 0, 3*maxPageEntries))
	footer, _ := footerOf(file)
	chunk := footer.RowGroups[0].Columns[0]
	withIndex := func(edit func(*meta.ColumnIndex)) []byte {
		var index meta.ColumnIndex
		must(thrift.Decode(file[chunk.ColumnIndexOffset:], &index))
		edit(&index)
		damaged := slices.Clone(file)
		copy(damaged[chunk.ColumnIndexOffset:], thrift.Append(nil, &index))
		return damaged
	}
	garbled := slices.Clone(file)
	clear(garbled[chunk.OffsetIndexOffset+2:][:8])
	for name, damaged := range map[string][]byte{
		"swapped bounds": withIndex(func(x *meta.ColumnIndex) { x.MinValues, x.MaxValues = x.MaxValues, x.MinValues }),
		"false NULLs":    withIndex(func(x *meta.ColumnIndex) { x.NullPages[1] = true }),
		"a page short": withIndex(func(x *meta.ColumnIndex) {
			x.NullPages, x.MinValues, x.MaxValues = x.NullPages[1:], x.MinValues[1:], x.MaxValues[1:]
		}),
		"offsets": garbled,
		"out of the file": editFooter(file, func(f *meta.FileMetaData) {
			c := &f.RowGroups[0].Columns[0]
			c.ColumnIndexOffset, c.OffsetIndexLength, c.MetaData.BloomFilterOffset = 1<<40, -1, 9
		}),
	} {
		t.Run(name, func(t *testing.T) {
			copied := rewrite(t, damaged, formats.Edit{})
			for _, file := range [][]byte{damaged, copied} {
				got, _ := find(t, file, "id = 40000")
				arrowtest.EqualRows(t, []string{`40000 | "word2"`}, got)
			}
		})
	}
}

func TestBloomFiltersOfDuckDB(t *testing.T) {
	dir := t.TempDir()
	python(t, "indexed", dir)
	file := rewrite(t, must(os.ReadFile(filepath.Join(dir, "duckdb.parquet"))), formats.Edit{})
	// The bounds of every group admit this tag, and every other group has it.
	if stats := checkFilter(t, file, "tag = 't11'"); stats.RowGroupsSkipped != 2 {
		t.Errorf("%+v", stats)
	}
	first := firstRow(t, file)
	wide := first.Column(1).(*array.Int64).Value(0)
	if stats := checkFilter(t, file, "wide = "+strconv.FormatInt(wide, 10)); first.Column(1).IsValid(0) && stats.RowGroupsRead != 1 {
		t.Errorf("%+v", stats)
	}
	for _, filter := range []string{
		"tag IN ('t1', 't10', 't')", "tag = 't11' OR id = 3", "tag LIKE 't11%'", "tag != 't11'", "text = ''", "text = '日'",
		"kind = 'b' OR kind IS NULL", "small = -7", "id BETWEEN 2040 AND 2050", "int = 5 OR int IS NULL",
	} {
		checkFilter(t, file, filter)
	}
}

func TestBloomFiltersOfTheCorpus(t *testing.T) {
	for _, path := range corpus(t, "data_index_bloom*.parquet") {
		file := must(os.ReadFile(path))
		checkFilter(t, file, `"String" = 'Hello'`)
		if stats := checkFilter(t, file, `"String" = 'foo'`); stats.RowGroupsRead != 0 {
			t.Errorf("%s: %+v", path, stats)
		}
	}
}

func TestNumberedBatchesKnowTheirPosition(t *testing.T) {
	table := must(open(t, writeGroups(words(t, 0, 5), words(t, 5, 2*maxPageEntries+9)), connector.Limits{}))
	where, mem := must(predicate.Bind(connector.Between("id", 40000, 70000), table.Layout().Schema)), allocator(t)
	req := formats.Request{Fields: []int{0, 1}, FilterFields: []int{0}, Limit: 1, Allocator: mem}
	req.MayMatch = func(parts int, bounds func(int) formats.Bounds) []bool {
		return where.MayMatch(mem, parts, func(field int) predicate.Bounds { return predicate.Bounds(bounds(field)) })
	}
	c, rows := must(ScanWithPositions(t.Context(), table, req)), int64(0)
	for job, err := c.Next(); err == nil; job, err = c.Next() {
		if batch := must(job()); batch != nil {
			if id := batch.Column(0).(*array.Int64).Value(0); id != c.FirstRow() {
				t.Errorf("row %d is said to be %d", id, c.FirstRow())
			}
			rows += batch.NumRows()
			batch.Release()
		}
	}
	if rows != maxPageEntries+9 {
		t.Errorf("%d rows", rows)
	}
}

func TestATypeMismatchSurfacesThoughNoRowMatches(t *testing.T) {
	file := write(t, numbered(t, 0, batchFromJSON(t, arrow.PrimitiveTypes.Float64, "[1, 2.5, 9]")))
	options := formats.Options{Columns: connector.Columns{{Name: "x", Type: connector.Int64}}}
	table := must(Format{}.Open(t.Context(), formats.Input{File: strings.NewReader(string(file)), Options: options}))
	_, err := arrowtest.Rows(scan(t, table, connector.Scan{Where: must(connector.ParseFilter("x = 7 AND id < 5"))}))
	if parse, ok := errors.AsType[*connector.ParseError](err); !ok || parse.Cell != "2.5" {
		t.Errorf("got %v", err)
	}
}
