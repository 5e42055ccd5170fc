package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowcompress "github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// writeWithArrowGo writes one row group with another writer, which stores its Arrow schema.
func writeWithArrowGo(t testing.TB, batch arrow.RecordBatch, options ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var file bytes.Buffer
	properties := arrowparquet.NewWriterProperties(append(options, arrowparquet.WithCompression(arrowcompress.Codecs.Snappy), arrowparquet.WithStats(false))...)
	w := must(pqarrow.NewFileWriter(batch.Schema(), &file, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	if err := errors.Join(w.Write(batch), w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// skewedLists returns so many empty lists, and then lists of one length that hold all of values.
func skewedLists(empty, length int, values arrow.Array) arrow.Array {
	offsets := make([]int32, empty+1)
	for end := length; end <= values.Len(); end += length {
		offsets = append(offsets, int32(end))
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
	return array.MakeFromData(array.NewData(arrow.ListOf(values.DataType()), len(offsets)-1, buffers, []arrow.ArrayData{values.Data()}, 0, 0))
}

func countingIntegers(n int) arrow.Array {
	return build[*array.Int64Builder](int64Type, n, func(i int) int64 { return int64(i % 1000) })
}

func TestSkewedRowsComeInSmallBatches(t *testing.T) {
	const empty, maxBatch = 50_000, 16 << 20
	integers, long := countingIntegers(4_000_000), strings.Repeat("x", 100_000)
	strs := build[*array.StringBuilder](stringType, empty+400, func(i int) string {
		if i < empty {
			return ""
		}
		return fmt.Sprint(long, i)
	})
	lists := skewedLists(empty, 100_000, integers)
	pairs := must(array.NewStructArray([]arrow.Array{array.NewSlice(integers, 0, 2_000_000), array.NewSlice(integers, 1, 2_000_001)}, []string{"key", "value"}))
	entries := skewedLists(empty, 100_000, pairs).Data()
	maps := array.MakeFromData(array.NewData(arrow.MapOf(int64Type, int64Type), entries.Len(), entries.Buffers(), entries.Children(), 0, 0))
	encodedAs := func(enc arrowparquet.Encoding, more ...arrowparquet.WriterProperty) []arrowparquet.WriterProperty {
		return append(more, arrowparquet.WithDictionaryDefault(false), arrowparquet.WithEncoding(enc))
	}
	onePage := arrowparquet.WithDataPageSize(1 << 30)
	for name, c := range map[string]struct {
		values  arrow.Array
		options []arrowparquet.WriterProperty // nil for Berth's own writer
	}{
		"lists":                 {values: lists},
		"nested lists":          {values: skewedLists(empty, 1000, skewedLists(0, 100, integers))},
		"maps":                  {values: maps},
		"strings":               {values: strs},
		"lists of long strings": {values: skewedLists(empty, 10, array.NewSlice(strs, empty, empty+400))},
		"lists of one string":   {values: skewedLists(empty, 10, build[*array.StringBuilder](stringType, 400, func(int) string { return long }))},
		"a long dictionary string": {values: build[*array.StringBuilder](stringType, empty+400, func(i int) string {
			if i < empty {
				return fmt.Sprint(i % 1000)
			}
			return long
		})},
		"lists of delta integers": {lists, encodedAs(arrowparquet.Encodings.DeltaBinaryPacked, arrowparquet.WithDataPageVersion(arrowparquet.DataPageV2))},
		"strings in one page":     {strs, encodedAs(arrowparquet.Encodings.Plain, onePage)},
		"delta lengths":           {strs, encodedAs(arrowparquet.Encodings.DeltaLengthByteArray, onePage)},
		"delta prefixes":          {strs, encodedAs(arrowparquet.Encodings.DeltaByteArray)},
	} {
		t.Run(name, func(t *testing.T) {
			var file []byte
			if c.options == nil {
				file = writeGroups(batchOf(t, c.values))
			} else {
				file = writeWithArrowGo(t, batchOf(t, c.values), c.options...)
			}
			reader := read(t, file)
			defer reader.Release()
			var rows int64
			for reader.Next() {
				got := reader.RecordBatch().Column(0)
				if size := bufferBytesOf(got.Data()); size > maxBatch {
					t.Fatalf("the batch from row %d has %d MB", rows, size>>20)
				}
				want := array.NewSlice(c.values, rows, rows+int64(got.Len()))
				if !sameValues(want, got) {
					t.Fatalf("the batch from row %d has other values", rows)
				}
				rows += int64(got.Len())
			}
			if reader.Err() != nil || rows != int64(c.values.Len()) {
				t.Errorf("read %d of %d rows: %v", rows, c.values.Len(), reader.Err())
			}
		})
	}
}

func bufferBytesOf(data arrow.ArrayData) (size int) {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += buffer.Len()
		}
	}
	for _, child := range data.Children() {
		size += bufferBytesOf(child)
	}
	return size
}

// sameValues compares arrays that have no NULLs, whatever the names of their nested fields.
func sameValues(a, b arrow.Array) bool {
	switch a := a.(type) {
	case array.ListLike:
		b := b.(array.ListLike)
		for row := range a.Len() {
			fromA, toA := a.ValueOffsets(row)
			fromB, toB := b.ValueOffsets(row)
			if toA-fromA != toB-fromB {
				return false
			}
		}
		elementsA, elementsB := elementsOfLists(a), elementsOfLists(b)
		defer elementsA.Release()
		defer elementsB.Release()
		return sameValues(elementsA, elementsB)
	case *array.Struct:
		return sameValues(a.Field(0), b.(*array.Struct).Field(0)) && sameValues(a.Field(1), b.(*array.Struct).Field(1))
	}
	return array.Equal(a, b)
}

func elementsOfLists(lists array.ListLike) arrow.Array {
	var from, to int64
	if lists.Len() > 0 {
		from, _ = lists.ValueOffsets(0)
		_, to = lists.ValueOffsets(lists.Len() - 1)
	}
	return array.NewSlice(lists.ListValues(), from, to)
}

func TestAHugeListIsRefusedByRecordBytes(t *testing.T) {
	huge := writeGroups(batchOf(t, skewedLists(3, 5_000_000, countingIntegers(5_000_000))))
	words := build[*array.StringBuilder](stringType, 200, func(int) string { return strings.Repeat("x", 1000) })
	for name, c := range map[string]struct {
		file             []byte
		refused, allowed int // record_bytes
	}{
		"by default": {huge, 0, 40_000_000},
		"integers":   {writeGroups(batchOf(t, skewedLists(3, 1000, countingIntegers(2000)))), 7999, 8000},
		"strings":    {writeGroups(batchOf(t, skewedLists(3, 100, words))), 99_999, 100_000},
	} {
		rows, err := countRows(t, c.file, c.refused)
		if !errors.Is(err, connector.ErrLimit) || !strings.Contains(err.Error(), "row 4 decode to more than record_bytes") || rows != 3 {
			t.Errorf("%s: %d rows, %v", name, rows, err)
		}
		if rows, err := countRows(t, c.file, c.allowed); err != nil || rows < 4 {
			t.Errorf("%s, within the limit: %d rows, %v", name, rows, err)
		}
	}
}

func countRows(t *testing.T, file []byte, recordBytes int) (rows int64, err error) {
	reader := scan(t, must(open(t, file, connector.Limits{RecordBytes: recordBytes})), connector.Scan{})
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

// A low record_bytes makes the sizers cut small files too.
func TestMeasuredBatchesHoldTheSameRows(t *testing.T) {
	for seed := range 20 {
		random := arrowtest.New(t, seed)
		dt := arrowtest.Pick[arrow.DataType](random, arrow.ListOf(stringType), arrow.ListOf(arrow.ListOf(int64Type)), arrow.MapOf(stringType, stringType))
		file := write(t, batchOf(t, random.Array(dt, 3000)))
		got, err := tryRead(t, file, connector.Limits{RecordBytes: 20_000 + random.IntN(20_000)})
		if err != nil {
			t.Fatal(err)
		}
		arrowtest.EqualRows(t, rowsOf(t, read(t, file)), got)
	}
}
