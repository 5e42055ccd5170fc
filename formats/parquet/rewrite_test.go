package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func tryRewrite(t testing.TB, file []byte, edit formats.Edit) ([]byte, error) {
	var out bytes.Buffer
	edit.Allocator = allocator(t)
	err := must(open(t, file, connector.Limits{})).(formats.Editor).Rewrite(t.Context(), &out, edit)
	return out.Bytes(), err
}

func rewrite(t testing.TB, file []byte, edit formats.Edit) []byte {
	t.Helper()
	out, err := tryRewrite(t, file, edit)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// deleting deletes the rows whose first field, an int64, is chosen.
func deleting(chosen func(id int64) bool) formats.Edit {
	return formats.Edit{Request: formats.Request{Fields: []int{0}}, Match: func(batch arrow.RecordBatch) (c formats.Change, _ error) {
		for i, id := range batch.Column(0).(*array.Int64).Int64Values() {
			if chosen(id) {
				c.Rows = append(c.Rows, int32(i))
			}
		}
		return c, nil
	}}
}

func appending(t testing.TB, batches ...arrow.RecordBatch) func() (array.RecordReader, error) {
	return func() (array.RecordReader, error) { return arrowtest.Reader(t, batches[0].Schema(), batches...), nil }
}

// numbered puts a column id before those of batch.
func numbered(t testing.TB, first int, batch arrow.RecordBatch) arrow.RecordBatch {
	ids := build[*array.Int64Builder](int64Type, int(batch.NumRows()), func(i int) int64 { return int64(first + i) })
	fields := append([]arrow.Field{{Name: "id", Type: int64Type}}, batch.Schema().Fields()...)
	out := array.NewRecordBatch(arrow.NewSchema(fields, nil), append([]arrow.Array{ids}, batch.Columns()...), batch.NumRows())
	t.Cleanup(out.Release)
	return out
}

func cellsOf(batch arrow.RecordBatch) (rows [][]string) {
	for i := range int(batch.NumRows()) {
		var row []string
		for _, arr := range batch.Columns() {
			row = append(row, arrowtest.Cell(arr, i))
		}
		rows = append(rows, row)
	}
	return rows
}

func joined(rows [][]string) (lines []string) {
	for _, row := range rows {
		lines = append(lines, strings.Join(row, " | "))
	}
	return lines
}

func TestRewritesAgreeWithAModel(t *testing.T) {
	for seed := range 150 {
		r := arrowtest.New(t, seed)
		schema := must(open(t, write(t, r.Batch(r.NativeSchema(), 1)), connector.Limits{})).Layout().Schema
		var groups []arrow.RecordBatch
		var model [][]string
		for range 1 + r.IntN(4) {
			groups = append(groups, numbered(t, len(model), r.Batch(schema, 1+r.IntN(30))))
			model = append(model, cellsOf(groups[len(groups)-1])...)
		}
		file, ids := writeGroups(groups...), len(model)
		for range 4 {
			share, chosen := arrowtest.Pick(r, 0, 0.03, 0.5, 1), make(map[string]bool)
			for _, row := range model {
				chosen[row[0]] = r.Float64() < share
			}
			edit := deleting(func(id int64) bool { return chosen[fmt.Sprint(id)] })
			var sample, wantSample []string
			for _, row := range model {
				if chosen[row[0]] && len(wantSample) < formats.MaxSampleRows {
					wantSample = append(wantSample, strings.Join(row, " | "))
				}
			}
			if r.IntN(2) == 0 {
				model = slices.DeleteFunc(model, func(row []string) bool { return chosen[row[0]] })
			} else {
				field := r.IntN(schema.NumFields())
				values := r.Batch(arrow.NewSchema(schema.Fields()[field:field+1], nil), ids) // by id
				edit.Match = updating(r, edit.Match, values)
				for id, cell := range arrowtest.Cells(values.Column(0)) {
					if i := slices.IndexFunc(model, func(row []string) bool { return row[0] == fmt.Sprint(id) }); chosen[fmt.Sprint(id)] {
						model[i][1+field] = cell
					}
				}
			}
			if r.IntN(2) == 0 {
				added := numbered(t, ids, r.Batch(schema, r.IntN(3)))
				edit.Append, model, ids = appending(t, added), append(model, cellsOf(added)...), ids+int(added.NumRows())
			}
			edit.Purge, edit.Sample = r.IntN(4) == 0, func(rows arrow.RecordBatch) { sample = joined(cellsOf(rows)) }
			file = rewrite(t, file, edit)
			arrowtest.EqualRows(t, joined(model), rowsOf(t, read(t, file)))
			arrowtest.EqualRows(t, wantSample, sample)
			checkLayout(t, file)
		}
	}
}

func updating(r *arrowtest.Random, match func(arrow.RecordBatch) (formats.Change, error), byID arrow.RecordBatch) func(arrow.RecordBatch) (formats.Change, error) {
	return func(batch arrow.RecordBatch) (formats.Change, error) {
		c := must(match(batch))
		var ids []int32
		for _, row := range c.Rows {
			ids = append(ids, int32(batch.Column(0).(*array.Int64).Value(int(row))))
		}
		c.NewValues = column.TakeBatch(r.Mem, byID, ids)
		return c, nil
	}
}

// eachPage walks the pages of a chunk by their headers.
func eachPage(tb *table, c *meta.ColumnMetaData, visit func(at meta.PageLocation, h *meta.PageHeader, body []byte)) {
	pages := pageReader{input: tb.input, codec: c.Codec, offset: c.FirstPageOffset(), end: c.FirstPageOffset() + c.TotalCompressedSize, decompressed: new(atomic.Int64)}
	for pages.offset < pages.end {
		start := pages.offset
		h := must(pages.readHeader())
		body := must(pages.readBody(h))
		visit(meta.PageLocation{Offset: start, CompressedPageSize: int32(pages.offset - start)}, h, body)
	}
}

// checkLayout checks that each offset of a file leads to what it claims.
func checkLayout(t *testing.T, file []byte) {
	t.Helper()
	tb := must(open(t, file, connector.Limits{})).(*table)
	for i, g := range tb.footer.RowGroups {
		if g.NumRows == 0 || g.FileOffset != g.Columns[0].MetaData.FirstPageOffset() || g.Ordinal != nil && int(*g.Ordinal) != i {
			t.Errorf("row group %d has %d rows at %d, and the ordinal %v", i, g.NumRows, g.FileOffset, g.Ordinal)
		}
		for _, chunk := range g.Columns {
			c := chunk.MetaData
			if c.BloomFilterOffset != 0 && must(readBloomFilter(tb.input, c)) == nil {
				t.Errorf("%v has no bloom filter at %d", c.PathInSchema, c.BloomFilterOffset)
			}
			if chunk.OffsetIndexOffset == 0 {
				continue
			}
			var want []meta.PageLocation
			eachPage(tb, c, func(at meta.PageLocation, h *meta.PageHeader, _ []byte) {
				if h.Type != meta.DictionaryPage {
					want = append(want, at)
				}
			})
			got := must(readOffsetIndex(tb.input, &chunk, g.NumRows)).PageLocations
			if !slices.EqualFunc(want, got, func(a, b meta.PageLocation) bool {
				return a.Offset == b.Offset && a.CompressedPageSize == b.CompressedPageSize
			}) {
				t.Errorf("%v has pages at %v, and its index says %v", c.PathInSchema, want, got)
			}
			var index meta.ColumnIndex
			if must(decodeSection(tb.input, chunk.ColumnIndexOffset, chunk.ColumnIndexLength, &index)); chunk.ColumnIndexOffset != 0 && len(index.NullPages) != len(got) {
				t.Errorf("%v has bounds for %d of %d pages", c.PathInSchema, len(index.NullPages), len(got))
			}
		}
	}
}

func words(t testing.TB, first, n int) arrow.RecordBatch {
	return numbered(t, first, batchOf(t, build[*array.StringBuilder](stringType, n, func(i int) string { return fmt.Sprint("word", (first+i)%7) })))
}

func groupSizes(file []byte) (rows []int64) {
	footer, _ := footerOf(file)
	for _, g := range footer.RowGroups {
		rows = append(rows, g.NumRows)
	}
	return rows
}

func TestSmallAppendsShareARowGroup(t *testing.T) {
	file := write(t, words(t, 0, maxRowGroupRows))
	for i := range 5 {
		file = rewrite(t, file, formats.Edit{Append: appending(t, words(t, maxRowGroupRows+2*i, 2))})
	}
	if got := groupSizes(file); !slices.Equal(got, []int64{maxRowGroupRows, 10}) {
		t.Errorf("row groups of %v", got)
	}
}

func TestAHugeRowGroupIsEditedInParts(t *testing.T) {
	const rows = maxBatchRows + maxRowGroupRows
	file := rewrite(t, writeGroups(words(t, 0, rows)), deleting(func(id int64) bool { return id%1000 == 0 }))
	if got := groupSizes(file); slices.Max(got) > maxRowGroupRows {
		t.Errorf("row groups of %v", got)
	}
	reader, next := read(t, file), int64(0)
	defer reader.Release()
	for reader.Next() {
		for _, id := range reader.RecordBatch().Column(0).(*array.Int64).Int64Values() {
			if next%1000 == 0 {
				next++
			}
			if next++; id != next-1 {
				t.Fatalf("got %d, want %d", id, next-1)
			}
		}
	}
	if next != rows {
		t.Errorf("the rows end at %d: %v", next, reader.Err())
	}
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	const secret = "zz-secret"
	holds := func(file []byte) bool {
		tb, found := must(open(t, file, connector.Limits{})).(*table), bytes.Contains(file, []byte(secret))
		for _, g := range tb.footer.RowGroups {
			eachPage(tb, g.Columns[1].MetaData, func(_ meta.PageLocation, _ *meta.PageHeader, body []byte) {
				found = found || bytes.Contains(body, []byte(secret))
			})
		}
		return found
	}
	file := writeGroups(numbered(t, 0, batchFromJSON(t, stringType, `["a", "`+secret+`", "a", "a"]`)), words(t, 4, 9))
	// Another writer shares its bounds between groups, or keeps those of rows that are gone.
	file = editFooter(file, func(f *meta.FileMetaData) { f.RowGroups[1].Columns[1].MetaData.Statistics.MaxValue = new(secret) })
	edit := deleting(func(id int64) bool { return id == 1 })
	if !holds(rewrite(t, file, edit)) {
		t.Error("the search misses the value in a copied group")
	}
	edit.Purge = true
	if file = rewrite(t, file, edit); holds(file) || len(rowsOf(t, read(t, file))) != 12 {
		t.Errorf("the value is left, or other rows are not: %q", file)
	}
}

func TestARewriteKeepsFieldsThatItDoesNotKnow(t *testing.T) {
	const unknown = "\x08\xc8\x01\x03new" // the string numbered 100
	file := editFooter(writeGroups(words(t, 0, 3), words(t, 3, 3)), func(f *meta.FileMetaData) {
		g := &f.RowGroups[1]
		c := g.Columns[1].MetaData
		f.UnknownFields, f.Schema[2].UnknownFields, f.Schema[2].LogicalType.UnknownFields, g.UnknownFields, g.Columns[1].UnknownFields, c.UnknownFields, c.Statistics.UnknownFields = unknown, unknown, unknown, unknown, unknown, unknown, unknown
		f.ColumnOrders[1], f.CreatedBy = meta.ColumnOrder{UnknownFields: unknown}, "another"
	})
	file = rewrite(t, file, deleting(func(id int64) bool { return id == 0 }))
	footer, start := footerOf(file)
	if n := bytes.Count(file[start:], []byte("\x03new")); n != 8 || footer.CreatedBy != "another" {
		t.Errorf("%d of 8 fields are left, by %q", n, footer.CreatedBy)
	}
	if chunk := footer.RowGroups[0].Columns[1]; chunk.MetaData.Statistics.MinValue != nil || chunk.ColumnIndexOffset != 0 {
		t.Error("a new group has bounds under an unknown order")
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestARewriteStopsAtAnyError(t *testing.T) {
	file := writeGroups(words(t, 0, 3), words(t, 3, 3), words(t, 6, 3))
	nulls := array.NewRecordBatch(words(t, 0, 1).Schema(), []arrow.Array{arrowtest.FromJSON(t, int64Type, "[null]"), arrowtest.FromJSON(t, stringType, `["a"]`)}, 1)
	defer nulls.Release()
	for name, c := range map[string]struct {
		edit formats.Edit
		want error
	}{
		"Match":       {formats.Edit{Match: func(arrow.RecordBatch) (formats.Change, error) { return formats.Change{}, io.EOF }}, io.EOF},
		"Append":      {formats.Edit{Append: func() (array.RecordReader, error) { return nil, io.EOF }}, io.EOF},
		"other types": {formats.Edit{Append: appending(t, batchFromJSON(t, stringType, `["a"]`))}, connector.ErrInvalid},
		"a NULL":      {formats.Edit{Append: appending(t, nulls)}, connector.ErrInvalid},
	} {
		if _, err := tryRewrite(t, file, c.edit); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if err := must(open(t, file, connector.Limits{})).(*table).Rewrite(t.Context(), failingWriter{}, formats.Edit{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestARewriteDropsTheExtentOfGeoParquet(t *testing.T) {
	file := editFooter(write(t, words(t, 0, 3)), func(f *meta.FileMetaData) {
		f.KeyValueMetadata = []meta.KeyValue{{Key: "geo", Value: new(`{"version": "1.1.0", "columns": {"x": {"encoding": "WKB", "bbox": [1, 2, 3, 4], "geometry_types": ["Point"]}}}`)}}
	})
	footer, _ := footerOf(rewrite(t, file, formats.Edit{Append: appending(t, words(t, 3, 1))}))
	if got := *footer.KeyValueMetadata[0].Value; got != `{"columns":{"x":{"encoding":"WKB","geometry_types":[]}},"version":"1.1.0"}` {
		t.Error(got)
	}
}

func TestDecimalsKeepTheWidthOfTheirFile(t *testing.T) {
	dt := &arrow.Decimal128Type{Precision: 20}
	for _, c := range []struct {
		physical meta.Type
		length   int32
		holdsAll bool
	}{
		{meta.Int32, 0, false}, {meta.Int64, 0, false}, {meta.ByteArray, 0, true}, {meta.FixedLenByteArray, 2, false},
		{meta.FixedLenByteArray, 8, false}, {meta.FixedLenByteArray, 16, true}, {meta.FixedLenByteArray, 20, true},
	} {
		file := editFooter(write(t, batchFromJSON(t, dt, "[]")), func(f *meta.FileMetaData) { f.Schema[1].Type, f.Schema[1].TypeLength = &c.physical, c.length })
		small := batchFromJSON(t, dt, `["-32768", "-129", "-1", "0", null, "128", "32767"]`)
		file = rewrite(t, file, formats.Edit{Append: appending(t, small)})
		want := arrowtest.Cells(small.Column(0))
		arrowtest.EqualRows(t, want, rowsOf(t, read(t, file)))

		large := batchFromJSON(t, dt, `["9223372036854775808", "-99999999999999999999"]`)
		if file, err := tryRewrite(t, file, formats.Edit{Append: appending(t, large)}); c.holdsAll {
			arrowtest.EqualRows(t, append(want, arrowtest.Cells(large.Column(0))...), rowsOf(t, read(t, file)))
		} else if !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
