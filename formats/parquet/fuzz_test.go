package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// fuzzLimits are small, so that a small input can reach them.
var fuzzLimits = connector.Limits{PageBytes: 1 << 20, RecordBytes: 1 << 20, Columns: 64, Depth: 16}

const (
	// maxFuzzAllocation bounds all that is allocated, garbage included, while one input is read.
	maxFuzzAllocation = 256 << 20

	// maxFuzzBatches stops the read of a file that rightly holds billions of rows in a few runs.
	maxFuzzBatches = 4
)

// FuzzFooter mutates the footer of a file. The target adds the pages, the footer's length
// and the magic bytes, so that every mutation reaches the Thrift decoder, and most reach
// the schema, the statistics and the offsets of chunks and page indexes.
func FuzzFooter(f *testing.F) {
	var bodies [][]byte
	for i, file := range footerSeeds(f) {
		_, start := footerOf(file)
		bodies = append(bodies, file[:start])
		f.Add(uint8(i), file[start:len(file)-trailerSize])
	}
	f.Fuzz(func(t *testing.T, body uint8, footer []byte) {
		file := withFooter(bodies[int(body)%len(bodies)], footer)
		checkFuzzedRead(t, file, maxColumnBudget, fuzzLimits)
	})
}

func withFooter(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

// footerSeeds returns small files that between them have every kind of schema element.
func footerSeeds(t testing.TB) (files [][]byte) {
	random := arrowtest.New(t, 1)
	point := arrow.StructOf(arrow.Field{Name: "x", Type: int64Type, Nullable: true}, arrow.Field{Name: "y", Type: stringType, Nullable: true})
	for _, types := range [][]arrow.DataType{
		{int64Type, stringType},
		{arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Float64},
		{connector.Decimal(9, 2).Arrow(), connector.Decimal(50, 2).Arrow()},
		{connector.Timestamp.Arrow(), connector.Date.Arrow(), connector.Time.Arrow()},
		{&arrow.FixedSizeBinaryType{ByteWidth: 12}, arrow.FixedWidthTypes.Float16, arrow.Null},
		{arrow.ListOf(arrow.ListOf(stringType))},
		{arrow.MapOf(stringType, point)},
		{point, arrow.ListOf(point)},
	} {
		var fields []arrow.Field
		for i, dt := range types {
			fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: dt, Nullable: true})
		}
		schema := arrow.NewSchema(fields, nil)
		files = append(files, writeGroups(random.Batch(schema, 9)), writeGroups(random.Batch(schema, 3), random.Batch(schema, 2)))
	}
	spans := write(t, batchFromJSON(t, arrow.ListOf(int64Type), `[[90]]`))
	files = append(files, withStoredSchema(spans, fieldX(arrow.ListOf(arrow.FixedWidthTypes.Duration_s))))
	files = append(files, withStoredSchema(write(t, batchFromJSON(t, int64Type, `[648]`)), periodField("M")))
	for _, seed := range pageSeeds() {
		if seed.encoding == meta.Plain && fuzzColumns[seed.column].physical == meta.Int96 {
			files = append(files, seed.file())
		}
	}
	return files
}

// checkFuzzedRead reads a file with the given memory budget for each column. It fails the
// test on a panic, a vague error, an invalid array or too much memory. It returns the rows
// of a small file, and whether the read succeeded.
func checkFuzzedRead(t *testing.T, file []byte, budget int, limits connector.Limits) (rows []string, ok bool) {
	t.Helper()
	before := allocatedBytes()
	rows, err := readFuzzed(t, file, budget, limits)
	if allocated := allocatedBytes() - before; allocated > maxFuzzAllocation {
		t.Fatalf("reading a file of %d bytes allocated %d MB", len(file), allocated>>20)
	}
	if err != nil {
		checkOneSentinel(t, err)
	}
	return rows, err == nil
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// checkOneSentinel also fails on a panic that the library turned into an error.
func checkOneSentinel(t *testing.T, err error) {
	t.Helper()
	_, isParseError := errors.AsType[*connector.ParseError](err)
	if strings.Contains(err.Error(), "recovered from a panic") || errors.Is(err, connector.ErrParse) && !isParseError {
		t.Fatalf("the reader panicked: %v", err)
	}
	matched := slices.DeleteFunc([]error{
		connector.ErrNotFound, connector.ErrExists, connector.ErrConflict, connector.ErrChanged, connector.ErrOutsideRoot,
		connector.ErrInvalid, connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported,
	}, func(sentinel error) bool { return !errors.Is(err, sentinel) })
	if len(matched) != 1 || !slices.Contains([]error{connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported}, matched[0]) {
		t.Fatalf("the error %q matches the sentinels %q", err, matched)
	}
}

// readFuzzed decodes every field, and asks for the statistics of row groups and pages.
func readFuzzed(t *testing.T, file []byte, budget int, limits connector.Limits) (rows []string, err error) {
	opened, err := open(t, file, limits)
	if err != nil {
		return nil, err
	}
	layout := opened.Layout()
	req := formats.Request{Allocator: pool.Allocator}
	for i := range layout.Schema.NumFields() {
		req.Fields = append(req.Fields, i)
	}
	req.FilterFields = req.Fields
	req.MayMatch = func(parts int, boundsOf func(field int) formats.Bounds) []bool {
		for _, field := range req.Fields {
			bounds := boundsOf(field)
			for _, bound := range []arrow.Array{bounds.Min, bounds.Max} {
				if bound != nil && (bound.Len() != parts || array.ValidateFull(bound) != nil) {
					t.Fatalf("field %d has invalid bounds for %d parts: %v", field, parts, bound)
				}
			}
		}
		return slices.Repeat([]bool{true}, parts)
	}
	scan, err := opened.Scan(t.Context(), req)
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	var count int64
	for range maxFuzzBatches {
		job, err := scan.Next()
		if errors.Is(err, io.EOF) {
			if count != layout.Rows {
				t.Fatalf("read %d of %d rows without an error", count, layout.Rows)
			}
			break
		} else if err != nil {
			return nil, err
		}
		setBudget(scan.(*cursor), budget)
		batch, err := job()
		if err != nil {
			return nil, err
		}
		if batch == nil {
			continue
		}
		if err := array.ValidateRecordFull(batch); err != nil {
			t.Fatalf("a batch is not valid Arrow: %v", err)
		}
		if count += batch.NumRows(); count <= 64 && batch.NumCols() == 1 && shreddedSize(batch.Column(0), 0, int(batch.NumRows())) < 4096 {
			rows = append(rows, arrowtest.Cells(batch.Column(0))...)
		}
		batch.Release()
	}
	return rows, nil
}

// setBudget makes small pages take the paths that only large ones do: streams and windows.
func setBudget(c *cursor, budget int) {
	for _, field := range c.current.readers {
		for _, chunk := range field.chunks {
			chunk.pages.budget = budget
		}
	}
}

// fileOfChunk returns a file with one row group of one column, whose pages are given as stored.
func fileOfChunk(elements []meta.SchemaElement, column meta.ColumnMetaData, rows int64, pages []byte) []byte {
	column.PathInSchema = []string{"x"}
	column.DataPageOffset, column.TotalCompressedSize = int64(len(magic)), int64(len(pages))
	footer := meta.FileMetaData{
		Schema:    append([]meta.SchemaElement{{Name: "schema", NumChildren: 1}}, elements...),
		NumRows:   rows,
		RowGroups: []meta.RowGroup{{NumRows: rows, Columns: []meta.ColumnChunk{{MetaData: &column}}}},
	}
	return withFooter(append([]byte(magic), pages...), thrift.Append(nil, &footer))
}
