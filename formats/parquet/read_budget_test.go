package parquet

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestManyColumnsShareTheMemoryForPages(t *testing.T) {
	input := &inputFile{Input: formats.Input{File: strings.NewReader("")}}
	g := &meta.RowGroup{Columns: []meta.ColumnChunk{{MetaData: &meta.ColumnMetaData{TotalUncompressedSize: 1 << 20}}}}
	for columns, want := range map[int]int{100: maxColumnBudget, 300: totalColumnBudget / 300, 600: minColumnBudget, 5000: minColumnBudget} {
		if got := columnBudget(input, g, slices.Repeat([]*schemaNode{{leaves: []*leafColumn{{}}}}, columns)); got > want || got < want*7/8 {
			t.Errorf("each of %d columns gets %d bytes, not about %d", columns, got, want)
		}
	}
}

// readWithBudget checks that a file reads the same when each column has a small budget,
// and some rows are skipped. It reports whether any page gave way to a window.
func readWithBudget(t *testing.T, file []byte, budget int) (windowed bool) {
	opened := must(open(t, file, connector.Limits{})).(*table)
	want, random := rowsOf(t, scan(t, opened, connector.Scan{})), rand.New(rand.NewPCG(1, uint64(budget)))
	fields := make([]int, len(opened.schema.fields))
	for i := range fields {
		fields[i] = i
	}
	c := opened.newCursor(t.Context(), formats.Request{Fields: fields, Allocator: allocator(t)})
	var size int64
	for g, stored := range opened.footer.RowGroups {
		group := must(c.openRowGroup(g))
		var chunks []*chunkReader
		for _, f := range group.readers {
			chunks = append(chunks, f.chunks...)
		}
		for _, chunk := range chunks {
			chunk.pages.budget, size = budget, size+chunk.metadata.TotalUncompressedSize
		}
		for group.splitter = nil; len(group.pending) > 0; {
			if left := group.pending[0].len(); random.IntN(3) == 0 {
				group.pending[0].from += random.IntN(min(left, int(stored.NumRows)/8+1))
			}
			j := group.nextJob(1 + random.IntN(min(group.pending[0].len(), int(stored.NumRows)/8+1)))
			batch := must(j.run())
			arrowtest.EqualRows(t, want[int(j.group.firstRow)+j.firstRow:][:j.numRows], rowsOf(t, arrowtest.Reader(t, batch.Schema(), batch)))
			batch.Release()
			windowed = windowed || slices.ContainsFunc(chunks, func(c *chunkReader) bool {
				_, is := c.page.values.(*encoding.WindowDecoder)
				return is
			})
		}
	}
	if got := c.req.DecompressedBytes.Load(); got > size {
		t.Errorf("%d bytes count against the limit, of %d", got, size)
	}
	return windowed
}

func TestALargeDictionaryIsNotHeldBetweenBatches(t *testing.T) {
	const rows = 20_000
	for _, arr := range []arrow.Array{
		build[*array.Int64Builder](int64Type, rows, func(i int) int64 { return int64(i * 7919 % 5000) }),
		build[*array.StringBuilder](stringType, rows, func(i int) string { return fmt.Sprint(i%3000, strings.Repeat("é", i%3000%9)) }),
	} {
		if !readWithBudget(t, write(t, batchOf(t, arr)), 8<<10) {
			t.Errorf("the dictionary of %s is held", arr.DataType())
		}
	}
}

func TestWindowsOnThePagesOfPeers(t *testing.T) {
	dir, windowed := t.TempDir(), 0
	python(t, "write", dir)
	paths := must(filepath.Glob(filepath.Join(dir, "same-*")))
	for _, path := range paths {
		if file := must(os.ReadFile(path)); readWithBudget(t, file, 200) || readWithBudget(t, file, 2000) {
			windowed++
		}
	}
	if windowed < len(paths)/2 {
		t.Errorf("%d of %d files had a window", windowed, len(paths))
	}
}
