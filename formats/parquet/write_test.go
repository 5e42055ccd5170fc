package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

var (
	int64Type  = arrow.PrimitiveTypes.Int64
	stringType = arrow.BinaryTypes.String
)

// build makes an array of n values with a builder of type B.
func build[B interface{ Append(V) }, V any](dt arrow.DataType, n int, value func(int) V) arrow.Array {
	b := array.NewBuilder(memory.NewGoAllocator(), dt)
	for i := range n {
		b.(B).Append(value(i))
	}
	return b.NewArray()
}

func TestEveryTypeReadsBack(t *testing.T) {
	for seed, dt := range allTypes() {
		t.Run(dt.String(), func(t *testing.T) {
			r := arrowtest.New(t, seed)
			for _, n := range []int{0, 1, 9, 3000} {
				batch := batchOf(t, r.Array(dt, n))
				table := must(open(t, write(t, batch, batch), connector.Limits{}))
				got := table.Layout().Schema.Field(0).Type
				if !arrow.IsNested(dt.ID()) && !arrow.IsDecimal(dt.ID()) && !arrow.TypeEqual(got, storableType(dt)) {
					t.Fatalf("read back as %s", got)
				}
				want := rowsAs(t, arrowtest.Reader(t, batch.Schema(), batch, batch), got)
				arrowtest.EqualRows(t, want, rowsInSmallBatches(t, table))
			}
		})
	}
}

func TestRandomTablesReadBack(t *testing.T) {
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := arrowtest.New(t, seed)
			var fields []arrow.Field
			for i := range 1 + r.IntN(3) {
				fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: nestedType(r, 3), Nullable: true})
			}
			schema := arrow.NewSchema(fields, nil)
			batches := r.Batches(schema, arrowtest.Pick(r, 5, 100, 1500))
			table := must(open(t, must(tryWrite(t, 0, schema, batches...)), connector.Limits{}))
			arrowtest.EqualRows(t, rowsOf(t, arrowtest.Reader(t, schema, batches...)), rowsInSmallBatches(t, table))
		})
	}
}

func nestedType(r *arrowtest.Random, depth int) arrow.DataType {
	switch kind := r.IntN(4); {
	case depth == 0 || kind == 0:
		return arrowtest.Pick(r, arrowtest.Types...).Arrow()
	case kind == 1:
		return arrow.ListOf(nestedType(r, depth-1))
	case kind == 2:
		return arrow.MapOf(stringType, nestedType(r, depth-1))
	}
	return arrow.StructOf(
		arrow.Field{Name: "a", Type: nestedType(r, depth-1), Nullable: true},
		arrow.Field{Name: "b", Type: nestedType(r, depth-1), Nullable: true})
}

func TestManyGroupsAndPages(t *testing.T) {
	for seed, dt := range []arrow.DataType{int64Type, stringType, arrow.FixedWidthTypes.Boolean, arrow.ListOf(int64Type)} {
		batch := batchOf(t, arrowtest.New(t, seed).Array(dt, maxRowGroupRows/2+1))
		batches := []arrow.RecordBatch{batch, batch, batch}
		file := must(tryWrite(t, 4, batch.Schema(), batches...))
		if !bytes.Equal(file, must(tryWrite(t, 1, batch.Schema(), batches...))) {
			t.Errorf("%s: the bytes depend on the threads", dt)
		}
		if footer, _ := footerOf(file); len(footer.RowGroups) != 2 || footer.RowGroups[0].NumRows != maxRowGroupRows {
			t.Errorf("%s: %d groups, the first of %d rows", dt, len(footer.RowGroups), footer.RowGroups[0].NumRows)
		}
		arrowtest.EqualRows(t, slices.Repeat(arrowtest.Cells(batch.Column(0)), 3), rowsOf(t, read(t, file)))
	}
}

// A dictionary makes long values look short, both in Arrow and in Parquet.
func TestLongRepeatedValuesMakeSmallGroupsAndBatches(t *testing.T) {
	const rows, size = 700, 100_000
	words := build[*array.StringBuilder](stringType, 1, func(int) string { return strings.Repeat("x", size) })
	indexes := build[*array.Int64Builder](int64Type, rows, func(int) int64 { return 0 })
	file := write(t, batchOf(t, array.NewDictionaryArray(&arrow.DictionaryType{IndexType: int64Type, ValueType: stringType}, indexes, words)))
	if footer, _ := footerOf(file); footer.RowGroups[0].NumRows*size > maxRowGroupBytes/2 || footer.NumRows != rows {
		t.Errorf("%d rows, with %d in the first group", footer.NumRows, footer.RowGroups[0].NumRows)
	}
	reader := read(t, file)
	defer reader.Release()
	if !reader.Next() || reader.RecordBatch().NumRows()*size > maxBatchBytes {
		t.Errorf("the first batch is missing or too large: %v", reader.Err())
	}
}

func TestDictionaryOnlyWhereItPays(t *testing.T) {
	for distinct, want := range map[int64]bool{1: true, 100: true, 20_000: true, maxRowGroupRows: false} {
		arr := build[*array.Int64Builder](int64Type, maxRowGroupRows, func(i int) int64 { return int64(i) % distinct })
		footer, _ := footerOf(write(t, batchOf(t, arr)))
		if got := slices.Contains(footer.RowGroups[0].Columns[0].MetaData.Encodings, meta.RLEDictionary); got != want {
			t.Errorf("%d distinct values: dictionary is %t", distinct, got)
		}
	}
}

func TestFieldIDsAndNullabilityReadBack(t *testing.T) {
	field := func(name, id string, dt arrow.DataType, nullable bool) arrow.Field {
		return arrow.Field{Name: name, Type: dt, Nullable: nullable, Metadata: arrow.NewMetadata([]string{FieldIDKey}, []string{id})}
	}
	schema := arrow.NewSchema([]arrow.Field{
		field("a", "0", int64Type, false),
		field("b", "2", arrow.ListOfField(field("element", "3", arrow.StructOf(field("c", "4", stringType, true)), false)), true),
		field("m", "5", arrow.MapOfFields(field("key", "6", stringType, false), field("value", "7", int64Type, true)), true),
	}, nil)
	layout := must(open(t, must(tryWrite(t, 0, schema)), connector.Limits{})).Layout()
	if !layout.Schema.Equal(schema) || layout.Rows != 0 {
		t.Errorf("%d rows of\n%s\nwant none of\n%s", layout.Rows, layout.Schema, schema)
	}
}

func TestWriteRefusesWhatWouldNotReadBack(t *testing.T) {
	decimal := func(digits int32, n decimal128.Num) arrow.RecordBatch {
		return batchOf(t, build[*array.Decimal128Builder](&arrow.Decimal128Type{Precision: digits}, 1, func(int) decimal128.Num { return n }))
	}
	nulls := arrowtest.FromJSON(t, int64Type, `[1, null]`)
	required := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "x", Type: int64Type}}, nil), []arrow.Array{nulls}, 2)
	defer required.Release()
	for name, batch := range map[string]arrow.RecordBatch{
		"split character":  batchOf(t, build[*array.StringBuilder](stringType, 2, func(i int) string { return "é"[i : i+1] })),
		"short decimal":    decimal(3, decimal128.FromI64(-1000)),
		"long decimal":     decimal(20, decimal128.New(math.MinInt64, 0)),
		"seconds":          batchOf(t, build[*array.TimestampBuilder](&arrow.TimestampType{}, 1, func(int) arrow.Timestamp { return math.MaxInt64 })),
		"date with a time": batchOf(t, build[*array.Date64Builder](arrow.FixedWidthTypes.Date64, 1, func(int) arrow.Date64 { return 1 })),
		"required NULL":    required,
	} {
		if _, err := tryWrite(t, 0, batch.Schema(), batch); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), `"x"`) {
			t.Errorf("%s: %v", name, err)
		}
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.FixedWidthTypes.MonthInterval}}, nil)
	if _, err := tryWrite(t, 0, schema); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("an interval: %v", err)
	}
}

type failingRows struct {
	array.RecordReader
	err error
}

func (f failingRows) Err() error { return f.err }

type fullDisk struct{ room int }

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room -= len(b); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestWritePassesErrorsOn(t *testing.T) {
	batch := batchFromJSON(t, int64Type, `[1, 2]`)
	try := func(out io.Writer, failure error) error {
		rows := arrowtest.Reader(t, batch.Schema(), batch)
		defer rows.Release()
		_, err := Format{}.Write(t.Context(), formats.Output{Writer: out}, failingRows{rows, failure})
		return err
	}
	for _, failure := range []error{connector.ErrChanged, fmt.Errorf("cut off: %w", io.EOF)} {
		if err := try(io.Discard, failure); !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	}
	for _, room := range []int{0, 10, len(write(t, batch)) - 1} {
		if err := try(&fullDisk{room}, nil); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("with room for %d bytes: %v", room, err)
		}
	}
}

// A scan has several batches under way, so their size decides its memory.
func TestBatchesOfAWideGroupStaySmall(t *testing.T) {
	const columns, rows = 100, 50_000
	b := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range int64(rows) {
		b.Append(i)
	}
	var fields []arrow.Field
	for i := range columns {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: b.Type()})
	}
	reader := read(t, writeGroups(array.NewRecordBatch(arrow.NewSchema(fields, nil), slices.Repeat([]arrow.Array{b.NewArray()}, columns), rows)))
	defer reader.Release()
	if !reader.Next() || reader.RecordBatch().NumRows()*columns*8 > targetBatchBytes {
		t.Errorf("the first batch is missing or too large: %v", reader.Err())
	}
}
