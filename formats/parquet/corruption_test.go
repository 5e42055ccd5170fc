package parquet

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// mixedFile has two row groups of flat and nested columns.
func mixedFile(t *testing.T) []byte {
	var fields []arrow.Field
	for i, dt := range []arrow.DataType{
		int64Type, stringType, arrow.FixedWidthTypes.Boolean, connector.Decimal(30, 2).Arrow(),
		arrow.ListOf(stringType), arrow.MapOf(stringType, arrow.PrimitiveTypes.Int8),
	} {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: dt, Nullable: true})
	}
	r, schema := arrowtest.New(t, 1), arrow.NewSchema(fields, nil)
	return writeGroups(r.Batch(schema, 20), r.Batch(schema, 7))
}

func corrupt(r *rand.Rand, file []byte) (damaged []byte, at int) {
	damaged, at = slices.Clone(file), r.IntN(len(file))
	switch r.IntN(3) {
	case 0:
		damaged[at] ^= 1 << r.IntN(8)
	case 1:
		damaged[at] = byte(r.Uint32())
	default:
		copy(damaged[at:], "\xff\xff\xff\x7f")
	}
	return damaged, at
}

// checkRefusal fails unless err is nil or a deliberate refusal of one kind.
func checkRefusal(t *testing.T, at int, err error) {
	t.Helper()
	_, isParse := errors.AsType[*connector.ParseError](err)
	if err != nil && !isParse && !errors.Is(err, connector.ErrLimit) && !errors.Is(err, connector.ErrUnsupported) {
		t.Fatalf("damage at byte %d: %v", at, err)
	}
}

// decodeAll runs the jobs of a file in order, and checks that each array is sound.
func decodeAll(t *testing.T, file []byte) (rows int64, err error) {
	table, err := open(t, file, connector.Limits{PageBytes: 8 << 20})
	if err != nil {
		return 0, err
	}
	req := formats.Request{Allocator: allocator(t)}
	for i := range table.Layout().Schema.NumFields() {
		req.Fields = append(req.Fields, i)
	}
	req.MayMatch = func(parts int, bounds func(int) formats.Bounds) []bool {
		for _, field := range req.Fields {
			bounds(field)
		}
		return slices.Repeat([]bool{true}, parts)
	}
	cursor := must(table.Scan(t.Context(), req))
	defer cursor.Close()
	for rows < table.Layout().Rows {
		job, err := cursor.Next()
		if err != nil {
			return rows, err
		}
		batch, err := job()
		if err != nil {
			return rows, err
		}
		must(0, array.ValidateRecordFull(batch))
		rows += batch.NumRows()
		batch.Release()
	}
	return rows, nil
}

func TestDamagedPagesNeverGiveWrongRows(t *testing.T) {
	file, r := mixedFile(t), rand.New(rand.NewPCG(1, 1))
	want := rowsOf(t, read(t, file))
	_, footer := footerOf(file)
	for range 2000 {
		damaged, at := corrupt(r, file)
		_, err := decodeAll(t, damaged)
		if checkRefusal(t, at, err); err == nil && at < footer {
			if got, _ := tryRead(t, damaged, connector.Limits{}); !slices.Equal(got, want) {
				t.Fatalf("damage at byte %d changed the rows", at)
			}
		}
	}
}

// Most of these files have no checksums, so the damage reaches the decoders.
func TestDamagedCorpusNeverPanics(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, path := range corpus(t, "*.parquet") {
		file := must(os.ReadFile(path))
		want := must(decodeAll(t, file))
		for range min(300, 2_000_000/len(file)) {
			damaged, at := corrupt(r, file)
			rows, err := decodeAll(t, damaged)
			if checkRefusal(t, at, err); err == nil && rows != want {
				t.Fatalf("%s: damage at byte %d left %d of %d rows", path, at, rows, want)
			}
		}
	}
}

func pagesEnd(file []byte) int {
	footer, _ := footerOf(file)
	last := footer.RowGroups[len(footer.RowGroups)-1]
	return int(last.FileOffset + last.TotalCompressedSize)
}

func TestEveryTruncationIsAParseError(t *testing.T) {
	file := mixedFile(t)
	_, footer := footerOf(file)
	for n := range len(file) {
		cuts := [][]byte{file[:n]}
		if n < pagesEnd(file) {
			cuts = append(cuts, slices.Concat(file[:n], file[footer:]))
		}
		for _, cut := range cuts {
			_, err := decodeAll(t, cut)
			if parse, ok := errors.AsType[*connector.ParseError](err); !ok || parse.File != "t.parquet" {
				t.Fatalf("cut at byte %d: %v", n, err)
			}
		}
	}
}

func TestWrongCountsAreRefusedCheaply(t *testing.T) {
	for _, batch := range []arrow.RecordBatch{
		batchFromJSON(t, stringType, `["a", null, "c"]`),
		batchFromJSON(t, arrow.ListOf(int64Type), `[[1], [2, 3], []]`),
	} {
		for _, rows := range []int64{2, 4, 1 << 40} {
			file := editFooter(write(t, batch), func(f *meta.FileMetaData) {
				f.NumRows, f.RowGroups[0].NumRows = rows, rows
				if c := f.RowGroups[0].Columns[0].MetaData; len(c.PathInSchema) == 1 || rows > c.NumValues {
					c.NumValues = rows
				}
			})
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := decodeAll(t, file)
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, connector.ErrParse) || used > 16<<20 {
				t.Errorf("%s as %d rows: %v, after allocating %d bytes", batch.Schema(), rows, err, used)
			}
		}
	}
}

func TestInvalidUTF8IsAParseError(t *testing.T) {
	for _, values := range [][]string{{"caf\xe9"}, {"\xc3", "\xa9"}, {"\xff", "\xff", "\xff", "\xff"}} {
		arr := build[*array.BinaryBuilder](arrow.BinaryTypes.Binary, len(values), func(i int) []byte { return []byte(values[i]) })
		file := editFooter(write(t, batchOf(t, arr)), func(f *meta.FileMetaData) { f.Schema[1].Annotate(meta.LogicalType{String: meta.Present}) })
		_, err := tryRead(t, file, connector.Limits{})
		if parse, ok := errors.AsType[*connector.ParseError](err); !ok || parse.Column != "x" || !strings.Contains(parse.Reason, "UTF-8") {
			t.Errorf("%q: %v", values, err)
		}
	}
}

func TestLimits(t *testing.T) {
	file := mixedFile(t)
	packed := write(t, batchOf(t, build[*array.StringBuilder](stringType, 1, func(int) string { return strings.Repeat("x", 100_000) })))
	understated := editFooter(packed, func(f *meta.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = 1 })
	for name, c := range map[string]struct {
		file             []byte
		refused, allowed connector.Limits
	}{
		"footer":            {file, connector.Limits{FooterBytes: 100}, connector.Limits{FooterBytes: len(file)}},
		"columns":           {file, connector.Limits{Columns: 6}, connector.Limits{Columns: 7}},
		"depth":             {write(t, batchFromJSON(t, arrow.ListOf(arrow.ListOf(int64Type)), `[]`)), connector.Limits{Depth: 1}, connector.Limits{Depth: 2}},
		"page":              {packed, connector.Limits{PageBytes: 100_000}, connector.Limits{PageBytes: 101_000}},
		"bytes":             {packed, connector.Limits{Bytes: 100_000}, connector.Limits{Bytes: 101_000}},
		"understated bytes": {understated, connector.Limits{Bytes: 100_000}, connector.Limits{Bytes: 101_000}},
	} {
		if _, err := tryRead(t, c.file, c.refused); !errors.Is(err, connector.ErrLimit) || errors.Is(err, connector.ErrParse) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := tryRead(t, c.file, c.allowed); err != nil {
			t.Errorf("%s, within the limit: %v", name, err)
		}
	}
}

func TestEncryptedFilesAreUnsupported(t *testing.T) {
	file := mixedFile(t)
	for _, encrypted := range [][]byte{
		slices.Concat(file[:len(file)-len(magic)], []byte(encryptedMagic)),
		editFooter(file, func(f *meta.FileMetaData) { f.EncryptionAlgorithm = meta.Present }),
	} {
		if _, err := open(t, encrypted, connector.Limits{}); !errors.Is(err, connector.ErrUnsupported) {
			t.Error(err)
		}
	}
}

// A changingFile fails every read that covers one byte.
type changingFile struct {
	*bytes.Reader
	at int64
}

func (f changingFile) ReadAt(b []byte, offset int64) (int, error) {
	if offset <= f.at && f.at < offset+int64(len(b)) {
		return 0, connector.ErrChanged
	}
	return f.Reader.ReadAt(b, offset)
}

func TestErrorsOfTheFileComeThrough(t *testing.T) {
	file := mixedFile(t)
	_, footer := footerOf(file)
	for at := len(magic); at < len(file); at += 13 {
		if pagesEnd(file) <= at && at < footer {
			continue // A scan with no filter reads no index.
		}
		table, err := Format{}.Open(t.Context(), formats.Input{File: changingFile{bytes.NewReader(file), int64(at)}})
		if err == nil {
			_, err = arrowtest.Rows(scan(t, table, connector.Scan{}))
		}
		if !errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrParse) {
			t.Fatalf("failing at byte %d: %v", at, err)
		}
	}
}

func TestLargePagesAreCheckedToo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	value := make([]byte, 2*maxColumnBudget)
	for i := range value {
		value[i] = byte(r.IntN(4))
	}
	file := write(t, batchOf(t, build[*array.BinaryBuilder](arrow.BinaryTypes.Binary, 1, func(int) []byte { return value })))
	reader := read(t, file)
	defer reader.Release()
	if !reader.Next() || !bytes.Equal(reader.RecordBatch().Column(0).(*array.Binary).Value(0), value) {
		t.Errorf("the value does not read back: %v", reader.Err())
	}
	table := must(Format{}.Open(t.Context(), formats.Input{File: changingFile{bytes.NewReader(file), int64(len(file) / 2)}}))
	if _, err := arrowtest.Rows(scan(t, table, connector.Scan{})); !errors.Is(err, connector.ErrChanged) {
		t.Errorf("a failed read: %v", err)
	}
	damaged := slices.Clone(file)
	damaged[len(file)/2]++
	if _, err := decodeAll(t, damaged); !errors.Is(err, connector.ErrParse) || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a changed byte: %v", err)
	}
}

func TestCancelledJobsGiveUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cursor := must(must(open(t, mixedFile(t), connector.Limits{})).Scan(ctx, formats.Request{Fields: []int{0, 1}, Allocator: allocator(t)}))
	defer cursor.Close()
	job := must(cursor.Next())
	cancel()
	if _, err := job(); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
