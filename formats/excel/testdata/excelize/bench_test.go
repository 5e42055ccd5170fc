//go:build unix

// Package excelize_test compares package excel with excelize. It lies in testdata so that the module
// does not depend on excelize. Run it from the root of the repository, with a copy of go.mod:
//
//	dir=$(mktemp -d) && cp go.mod go.sum "$dir"
//	go get -modfile "$dir/go.mod" github.com/xuri/excelize/v2@v2.11.1
//	go test -modfile "$dir/go.mod" -bench . -benchtime 5x ./formats/excel/testdata/excelize
package excelize_test

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/xuri/excelize/v2"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/excel"
)

const numRows, batchRows = 200_000, 10_000

func BenchmarkWrite(b *testing.B) {
	batches := orders()
	var ourFile, libraryFile bytes.Buffer
	compareCPU(b, func() {
		ourFile.Reset()
		rows := must(array.NewRecordReader(batches[0].Schema(), batches))
		defer rows.Release()
		must(excel.Format{}.Write(b.Context(), formats.Output{Writer: &ourFile}, rows))
	}, func() {
		libraryFile.Reset()
		writeWithExcelize(&libraryFile, batches)
	})
	b.ReportMetric(float64(ourFile.Len())/1e6, "ours-MB")
	b.ReportMetric(float64(libraryFile.Len())/1e6, "library-MB")
}

// BenchmarkRead favors excelize, which only returns raw strings, while package excel builds typed arrays.
func BenchmarkRead(b *testing.B) {
	var file bytes.Buffer
	writeWithExcelize(&file, orders())
	compareCPU(b, func() {
		table := must(formats.Open(b.Context(), excel.Format{}, formats.Input{File: bytes.NewReader(file.Bytes())}))
		rows := must(formats.Read(b.Context(), table, connector.Scan{}, connector.RunOptions{}, connector.Origin{}))
		defer rows.Release()
		var count int64
		for rows.Next() {
			count += rows.RecordBatch().NumRows()
		}
		if count != numRows {
			b.Fatalf("read %d rows: %v", count, rows.Err())
		}
	}, func() {
		raw := excelize.Options{RawCellValue: true}
		book := must(excelize.OpenReader(bytes.NewReader(file.Bytes()), raw))
		defer book.Close()
		rows := must(book.Rows("Sheet1"))
		defer rows.Close()
		for rows.Next() {
			must(rows.Columns(raw))
		}
	})
}

// orders returns the same batches of mixed columns each time.
func orders() (batches []arrow.RecordBatch) {
	integer, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: integer},
		{Name: "customer", Type: integer},
		{Name: "quantity", Type: integer},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
		{Name: "at", Type: &arrow.TimestampType{Unit: arrow.Millisecond}},
		{Name: "day", Type: arrow.FixedWidthTypes.Date32},
		{Name: "paid", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "status", Type: text},
		{Name: "comment", Type: text},
	}, nil))
	defer builder.Release()
	random := rand.New(rand.NewPCG(1, 1))
	statuses := []string{"new", "paid", "shipped", "returned"}
	words := strings.Fields("carefully final deposits detect slyly again quickly regular ironic packages express accounts " +
		"pending furiously bold requests blithely even special theodolites")
	millis := int64(1_700_000_000_000)
	for id := range int64(numRows) {
		millis += random.Int64N(5000)
		comment := make([]string, 5)
		for i := range comment {
			comment[i] = words[random.IntN(len(words))]
		}
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.Int64Builder).Append(random.Int64N(1_000_000))
		builder.Field(2).(*array.Int64Builder).Append(1 + random.Int64N(49))
		builder.Field(3).(*array.Float64Builder).Append(math.Round(100*math.Exp(4+random.NormFloat64())) / 100)
		builder.Field(4).(*array.TimestampBuilder).Append(arrow.Timestamp(millis))
		builder.Field(5).(*array.Date32Builder).Append(arrow.Date32(18000 + random.IntN(2000)))
		builder.Field(6).(*array.BooleanBuilder).Append(random.Float64() < 0.8)
		builder.Field(7).(*array.StringBuilder).Append(statuses[random.IntN(len(statuses))])
		builder.Field(8).(*array.StringBuilder).Append(strings.Join(comment, " "))
		if (id+1)%batchRows == 0 {
			batches = append(batches, builder.NewRecordBatch())
		}
	}
	return batches
}

func writeWithExcelize(out io.Writer, batches []arrow.RecordBatch) {
	book := excelize.NewFile()
	defer book.Close()
	dateStyle := must(book.NewStyle(&excelize.Style{NumFmt: 14}))
	datetimeStyle := must(book.NewStyle(&excelize.Style{NumFmt: 22}))
	writer := must(book.NewStreamWriter("Sheet1"))
	cells, line := make([]any, batches[0].NumCols()), 0
	writeRow := func() {
		line++
		must(0, writer.SetRow(must(excelize.CoordinatesToCellName(1, line)), cells))
	}
	for i := range cells {
		cells[i] = batches[0].ColumnName(i)
	}
	writeRow()
	for _, batch := range batches {
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				switch column := column.(type) {
				case *array.Int64:
					cells[i] = column.Value(row)
				case *array.Float64:
					cells[i] = column.Value(row)
				case *array.Boolean:
					cells[i] = column.Value(row)
				case *array.String:
					cells[i] = column.Value(row)
				case *array.Date32:
					cells[i] = excelize.Cell{StyleID: dateStyle, Value: column.Value(row).ToTime()}
				case *array.Timestamp:
					cells[i] = excelize.Cell{StyleID: datetimeStyle, Value: column.Value(row).ToTime(arrow.Millisecond)}
				}
			}
			writeRow()
		}
	}
	must(0, writer.Flush())
	must(0, book.Write(out))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// compareCPU runs two functions in turn, and reports the median CPU time of each. Unlike the
// elapsed time, that depends little on the number of cores or on what else the machine is doing.
func compareCPU(b *testing.B, ours, library func()) {
	var ourTimes, libraryTimes []time.Duration
	for b.Loop() {
		ourTimes = append(ourTimes, cpuTimeOf(ours))
		libraryTimes = append(libraryTimes, cpuTimeOf(library))
	}
	for unit, times := range map[string][]time.Duration{"ours-cpu-ms": ourTimes, "library-cpu-ms": libraryTimes} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
	}
}

// cpuTimeOf returns the user and system time that the process spends while run runs.
func cpuTimeOf(run func()) time.Duration {
	var before, after syscall.Rusage
	runtime.GC()
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	run()
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}
