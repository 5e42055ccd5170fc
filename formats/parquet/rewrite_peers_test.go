package parquet

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// firstRow returns nil if there is none.
func firstRow(t *testing.T, file []byte) arrow.RecordBatch {
	reader := read(t, file)
	defer reader.Release()
	if !reader.Next() {
		return nil
	}
	row := reader.RecordBatch().NewSlice(0, 1)
	t.Cleanup(row.Release)
	return row
}

// Each file has its first row moved to the end, and is also copied whole.
func TestCorpusSurvivesRewrites(t *testing.T) {
	dir, want := t.TempDir(), make(map[string][]string)
	for _, path := range corpus(t, "*.parquet") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file := must(os.ReadFile(path))
			rows, first := rowsOf(t, read(t, file)), firstRow(t, file)
			keep := func(prefix string, edit formats.Edit, rows []string) {
				name, out := prefix+filepath.Base(path), rewrite(t, file, edit)
				arrowtest.EqualRows(t, rows, rowsOf(t, read(t, out)))
				checkLayout(t, out)
				want[name] = rows
				must(0, os.WriteFile(filepath.Join(dir, name), out, 0o600))
			}
			if keep("copied-", formats.Edit{}, rows); first == nil {
				return
			}
			var done atomic.Bool
			edit := formats.Edit{Append: appending(t, first), Match: func(arrow.RecordBatch) (c formats.Change, _ error) {
				if !done.Swap(true) {
					c.Rows = []int32{0}
				}
				return c, nil
			}}
			edit.MayMatch = func(parts int, _ func(int) formats.Bounds) []bool {
				return append([]bool{true}, make([]bool, parts-1)...)
			}
			keep("edited-", edit, slices.Concat(rows[1:], rows[:1]))
		})
	}
	python(t, "read", dir, dir, "pyarrow")
	for name, rows := range want {
		t.Run(name, func(t *testing.T) {
			why, err := os.ReadFile(filepath.Join(dir, name+".pyarrow.error"))
			if err != nil {
				arrowtest.EqualRows(t, rows, rowsOf(t, answer(filepath.Join(dir, name+".pyarrow"))))
			} else if !strings.Contains(name, "incorrect_map_schema") { // It refuses the original too.
				t.Errorf("%s", why)
			}
		})
	}
}

func TestPeersReadTheirFilesAfterARewrite(t *testing.T) {
	dir, peers := t.TempDir(), []string{"pyarrow", "polars", "duckdb"}
	python(t, "indexed", dir)
	var want []string
	for _, writer := range peers {
		path := filepath.Join(dir, writer+".parquet")
		file := must(os.ReadFile(path))
		rows, edit := rowsOf(t, read(t, file)), deleting(func(id int64) bool { return id < 10 })
		edit.Append, want = appending(t, firstRow(t, file)), slices.Concat(rows[10:], rows[:1])
		out := rewrite(t, file, edit)
		checkLayout(t, out)
		checkKept(t, file, out)
		must(0, os.WriteFile(path, out, 0o600))
	}
	each := func(want []string) {
		t.Helper()
		for _, writer := range peers {
			for _, reader := range peers {
				arrowtest.EqualRows(t, want, rowsOf(t, answer(filepath.Join(dir, writer+".parquet."+reader))))
			}
		}
	}
	python(t, append([]string{"read", dir, dir}, peers...)...)
	each(want)
	for _, key := range [][2]string{{"id", "0"}, {"id", "3000"}, {"tag", "t1"}, {"tag", "t0"}} {
		var ids, rows []string
		for _, row := range want {
			if id, _, _ := strings.Cut(row, " "); id == key[1] || strings.HasSuffix(row, `"`+key[1]+`"`) {
				ids, rows = append(ids, id), append(rows, row)
			}
		}
		python(t, "find", dir, key[0], key[1])
		each(ids)
		where := must(connector.ParseFilter(strings.Replace(fmt.Sprintf("%s = '%s'", key[0], key[1]), "id = '"+key[1]+"'", "id = "+key[1], 1)))
		for _, writer := range peers {
			table := must(open(t, must(os.ReadFile(filepath.Join(dir, writer+".parquet"))), connector.Limits{}))
			arrowtest.EqualRows(t, rows, rowsOf(t, scan(t, table, connector.Scan{Where: where})))
		}
	}
}

// checkKept compares the footers, and the second row groups, of a file and its rewrite.
func checkKept(t *testing.T, before, after []byte) {
	describe := func(file []byte) (meta.FileMetaData, [][]byte) {
		tb := must(open(t, file, connector.Limits{})).(*table)
		footer, g := tb.footer, tb.footer.RowGroups[1]
		var parts [][]byte
		for i, chunk := range g.Columns {
			c := chunk.MetaData
			parts = append(parts, file[c.FirstPageOffset():][:c.TotalCompressedSize], file[c.BloomFilterOffset:][:c.BloomFilterLength], file[chunk.ColumnIndexOffset:][:chunk.ColumnIndexLength])
			c.DataPageOffset, c.DictionaryPageOffset, c.BloomFilterOffset = 0, 0, 0
			g.Columns[i] = meta.ColumnChunk{MetaData: c, UnknownFields: chunk.UnknownFields, OffsetIndexLength: min(chunk.OffsetIndexLength, 1)}
		}
		g.FileOffset = 0
		footer.RowGroups, footer.NumRows = []meta.RowGroup{g}, 0
		return footer, parts
	}
	wantFooter, wantParts := describe(before)
	footer, parts := describe(after)
	if !reflect.DeepEqual(wantFooter, footer) || !slices.EqualFunc(wantParts, parts, bytes.Equal) {
		t.Errorf("the file of %s has lost something", footer.CreatedBy)
	}
	old, _ := footerOf(before)
	fresh, _ := footerOf(after)
	if first, last := fresh.RowGroups[0], fresh.RowGroups[len(fresh.RowGroups)-1]; len(first.SortingColumns) != len(old.RowGroups[0].SortingColumns) || last.SortingColumns != nil ||
		last.Columns[0].MetaData.Codec != old.RowGroups[0].Columns[0].MetaData.Codec {
		t.Errorf("the new groups of %s are sorted by %v and %v, in codec %d", footer.CreatedBy, first.SortingColumns, last.SortingColumns, last.Columns[0].MetaData.Codec)
	}
}
