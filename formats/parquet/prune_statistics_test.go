package parquet

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// describeBounds formats what is known of the first field in the first row group.
func describeBounds(t *testing.T, file []byte) string {
	b := must(open(t, file, connector.Limits{})).(*table).newPruner(formats.Request{}).rowGroupBounds(0)
	text := "NULL NULL"
	if b.Min != nil {
		text = arrowtest.Cell(b.Min, 0) + " " + arrowtest.Cell(b.Max, 0)
	}
	if b.NoNulls != nil && b.NoNulls[0] {
		text += " no-nulls"
	}
	if b.AllNulls != nil && b.AllNulls[0] {
		text += " all-nulls"
	}
	return text
}

func TestBoundsAreOnlyWhatCanBeTrusted(t *testing.T) {
	type edit = func(*meta.FileMetaData, *meta.Statistics)
	legacy := func(f *meta.FileMetaData, s *meta.Statistics) {
		f.ColumnOrders, s.DeprecatedMin, s.DeprecatedMax, s.MinValue, s.MaxValue = nil, s.MinValue, s.MaxValue, nil, nil
	}
	float, uint64Type, wide := arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Uint64, connector.Decimal(30, 1).Arrow()
	long := strings.Repeat("a", maxBoundBytes-1)
	for name, c := range map[string]struct {
		typ    arrow.DataType
		values string
		edit   edit
		want   string
	}{
		"signed":                 {int64Type, `[3, -4]`, nil, "-4 3 no-nulls"},
		"unsigned":               {uint64Type, `[1, 18446744073709551615, null]`, nil, "1 18446744073709551615"},
		"unsigned 32":            {arrow.PrimitiveTypes.Uint32, `[4294967295, 1]`, nil, "1 4294967295 no-nulls"},
		"decimals of both signs": {wide, `["-1.5", "2.5", "-300"]`, nil, "-300.0 2.5 no-nulls"},
		"booleans":               {arrow.FixedWidthTypes.Boolean, `[true, false]`, nil, "false true no-nulls"},
		"zero":                   {float, `[0]`, nil, "-0 0 no-nulls"},
		"NaN":                    {float, `[8, "NaN", 8]`, nil, "NULL NULL no-nulls"},
		"only NULLs":             {int64Type, `[null]`, nil, "NULL NULL all-nulls"},
		"the NULL type":          {arrow.Null, `[null]`, nil, "NULL NULL all-nulls"},
		"nested":                 {arrow.ListOf(int64Type), `[[null]]`, nil, "NULL NULL"},
		"long text":              {stringType, `["` + long + `éz"]`, nil, fmt.Sprintf(`"%s" "%sb" no-nulls`, long, long[1:])},
		"no short maximum":       {stringType, `["a", "` + strings.Repeat("\U0010FFFF", 20) + `"]`, nil, `"a" NULL no-nulls`},
		"one side":               {int64Type, `[3, 4]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MaxValue = nil }, "3 NULL no-nulls"},
		"empty maximum":          {stringType, `["", "b"]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MaxValue = new("") }, "NULL NULL no-nulls"},
		"min above max":          {int64Type, `[3, 4]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MinValue, s.MaxValue = s.MaxValue, s.MinValue }, "NULL NULL no-nulls"},
		"wrong size":             {int64Type, `[3, 4]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MinValue = new("\x01") }, "NULL NULL no-nulls"},
		"NaN as a bound":         {float, `[8]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MaxValue = new("\x00\x00\xc0\x7f") }, "NULL NULL no-nulls"},
		"cut character":          {stringType, `["a", "é"]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.MaxValue = new("\xc4") }, `"a" NULL no-nulls`},
		"no null count":          {int64Type, `[3]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.NullCount = nil }, "3 3"},
		"wrong null count":       {int64Type, `[3]`, func(_ *meta.FileMetaData, s *meta.Statistics) { s.NullCount = new(int64(1)) }, "3 3"},
		"unknown order":          {int64Type, `[3]`, func(f *meta.FileMetaData, _ *meta.Statistics) { f.ColumnOrders[0] = meta.ColumnOrder{} }, "NULL NULL no-nulls"},
		"unknown annotation":     {int64Type, `[3]`, func(f *meta.FileMetaData, _ *meta.Statistics) { f.Schema[1].LogicalType = &meta.LogicalType{} }, "NULL NULL no-nulls"},
		"legacy signed":          {int64Type, `[3, -4]`, legacy, "-4 3 no-nulls"},
		"legacy unsigned":        {uint64Type, `[3, 4]`, legacy, "NULL NULL no-nulls"},
		"legacy text":            {stringType, `["a", "b"]`, legacy, "NULL NULL no-nulls"},
		"legacy decimal":         {wide, `["1", "2"]`, legacy, "NULL NULL no-nulls"},
		"old C++ decimal":        {wide, `["1", "2"]`, func(f *meta.FileMetaData, _ *meta.Statistics) { f.CreatedBy = "parquet-cpp version 1.5.1-SNAPSHOT" }, "NULL NULL no-nulls"},
	} {
		file := write(t, batchFromJSON(t, c.typ, c.values))
		if c.edit != nil {
			file = editFooter(file, func(f *meta.FileMetaData) { c.edit(f, &f.RowGroups[0].Columns[0].MetaData.Statistics) })
		}
		if got := describeBounds(t, file); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// unpruned hides the statistics of a table.
func unpruned(t *testing.T, file []byte) formats.Table {
	return must(open(t, editFooter(file, func(f *meta.FileMetaData) {
		for _, g := range f.RowGroups {
			for _, chunk := range g.Columns {
				chunk.MetaData.Statistics = meta.Statistics{}
			}
		}
	}), connector.Limits{}))
}

// checkPruning compares filters on a few values of each column, with and without statistics.
func checkPruning(t *testing.T, file []byte) (skipped int64) {
	pruned, plain := must(open(t, file, connector.Limits{})), unpruned(t, file)
	reader := read(t, file)
	defer reader.Release()
	for reader.Next() {
		for i, arr := range reader.RecordBatch().Columns()[:min(reader.Schema().NumFields(), 14)] {
			name := reader.Schema().Field(i).Name
			for _, test := range testsOf(arr) {
				where, err := connector.ParseFilter(fmt.Sprintf(`"%s" %s`, name, test))
				s := connector.Scan{Where: where, Columns: []string{name}, Native: true}
				if err == nil {
					_, err = formats.Describe(plain, s, connector.Origin{})
				}
				if err != nil {
					continue // The type cannot be compared with this.
				}
				got := scan(t, pruned, s)
				skipped += got.Stats().RowGroupsSkipped
				arrowtest.EqualRows(t, rowsOf(t, scan(t, plain, s)), rowsOf(t, got))
			}
		}
	}
	return skipped
}

// testsOf returns what may follow the name of a column in a filter.
func testsOf(arr arrow.Array) []string {
	tests := []string{"IS NULL", "IS NOT NULL"}
	for _, op := range []string{"=", "<", ">", "!="} {
		tests = append(tests, op+" "+literal(arr, 0), op+" "+literal(arr, arr.Len()-1))
	}
	return tests
}

func literal(arr arrow.Array, row int) string {
	if arr.DataType().ID() == arrow.STRING {
		return "'" + strings.ReplaceAll(arr.ValueStr(row), "'", "''") + "'"
	}
	cell := arrowtest.Cell(arr, row)
	if id := arr.DataType().ID(); arrow.IsInteger(id) || arrow.IsDecimal(id) || id == arrow.BOOL {
		return cell
	}
	if arrow.IsFloating(arr.DataType().ID()) && !strings.ContainsAny(cell, "NI") {
		return cell
	}
	return "'" + cell + "'"
}

func TestPruningNeverChangesRows(t *testing.T) {
	for seed, dt := range allTypes() {
		t.Run(dt.String(), func(t *testing.T) {
			r := arrowtest.New(t, seed)
			var groups []arrow.RecordBatch
			for range 6 {
				groups = append(groups, batchOf(t, r.Array(dt, 1+r.IntN(4))))
			}
			if skipped := checkPruning(t, writeGroups(groups...)); skipped == 0 && !arrow.IsNested(dt.ID()) {
				t.Error("no row group was ever skipped")
			}
		})
	}
}

func TestPruningNeverChangesCorpusRows(t *testing.T) {
	for _, path := range corpus(t, "*.parquet") {
		if file := must(os.ReadFile(path)); len(file) < 20_000 {
			t.Run(path[strings.LastIndexByte(path, '/')+1:], func(t *testing.T) { checkPruning(t, file) })
		}
	}
}

func TestNaNIsFoundBehindEqualBounds(t *testing.T) {
	values := []float64{8, math.NaN(), 8}
	arr := build[*array.Float64Builder](arrow.PrimitiveTypes.Float64, 3, func(i int) float64 { return values[i] })
	eight := string(arrow.GetBytes(values[:1]))
	file := editFooter(write(t, batchOf(t, arr)), func(f *meta.FileMetaData) {
		f.RowGroups[0].Columns[0].MetaData.Statistics = meta.Statistics{MinValue: &eight, MaxValue: &eight}
	})
	for _, filter := range []string{"x != 8", "x > 9"} {
		reader := scan(t, must(open(t, file, connector.Limits{})), connector.Scan{Where: must(connector.ParseFilter(filter))})
		arrowtest.EqualRows(t, []string{"NaN"}, rowsOf(t, reader))
	}
}

func TestReadsOnlyWhatIsNeeded(t *testing.T) {
	const rows = 1000
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: int64Type}, {Name: "text", Type: stringType, Nullable: true}}, nil)
	var groups []arrow.RecordBatch
	for g := range 4 {
		ids := build[*array.Int64Builder](int64Type, rows, func(i int) int64 { return int64(g*rows + i) })
		texts := build[*array.StringBuilder](stringType, rows, func(i int) string { return fmt.Sprint("text ", i) })
		groups = append(groups, array.NewRecordBatch(schema, []arrow.Array{ids, texts}, rows))
	}
	file := writeGroups(groups...)
	footer, start := footerOf(file)
	table := must(formats.Open(t.Context(), Format{}, formats.Input{File: bytes.NewReader(file)}))
	reader := scan(t, table, connector.Scan{Columns: []string{"id"}, Where: must(connector.ParseFilter("id = 2500"))})
	arrowtest.EqualRows(t, []string{"2500"}, rowsOf(t, reader))
	stats, needed := reader.Stats(), int64(len(file)-start)+footer.RowGroups[2].Columns[0].MetaData.TotalCompressedSize
	if stats.FilesRead != 1 || stats.RowGroupsRead != 1 || stats.RowGroupsSkipped != 3 || stats.BytesRead > needed+4*headerReadSize {
		t.Errorf("%+v, where %d bytes are needed", stats, needed)
	}
}

type countingFile struct {
	*bytes.Reader
	reads atomic.Int64
}

func (f *countingFile) ReadAt(p []byte, off int64) (int, error) {
	f.reads.Add(1)
	return f.Reader.ReadAt(p, off)
}

func TestASmallRowGroupTakesOneRead(t *testing.T) {
	arr := build[*array.Int64Builder](int64Type, 2, func(i int) int64 { return int64(i) })
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: int64Type}, {Name: "b", Type: int64Type}}, nil)
	group := array.NewRecordBatch(schema, []arrow.Array{arr, arr}, 2)
	file := &countingFile{Reader: bytes.NewReader(writeGroups(group, group, group))}
	table := must(formats.Open(t.Context(), Format{}, formats.Input{File: file}))
	file.reads.Store(0)
	if rows := rowsOf(t, scan(t, table, connector.Scan{})); len(rows) != 6 || file.reads.Load() != 3 {
		t.Errorf("got %q in %d reads", rows, file.reads.Load())
	}
}
