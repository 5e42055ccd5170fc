package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"os/exec"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// dirty hands out memory that is not zeroed, as a Request's allocator may.
type dirty struct{ memory.Allocator }

func (d dirty) Allocate(n int) []byte {
	b := d.Allocator.Allocate(n)
	encoding.Fill(b, 0xa5)
	return b
}

func (d dirty) Reallocate(n int, b []byte) []byte {
	grown := d.Allocate(n)
	copy(grown, b)
	d.Free(b)
	return grown
}

func allocator(t testing.TB) memory.Allocator {
	mem := memory.NewCheckedAllocator(dirty{memory.NewGoAllocator()})
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

func open(t testing.TB, file []byte, limits connector.Limits) (formats.Table, error) {
	return Format{}.Open(t.Context(), formats.Input{Name: "t.parquet", File: bytes.NewReader(file), Limits: limits})
}

func scan(t testing.TB, table formats.Table, s connector.Scan) *connector.Reader {
	s.Native = true
	return must(formats.Read(t.Context(), table, s, connector.RunOptions{Allocator: allocator(t), Threads: 3}, connector.Origin{}))
}

func read(t testing.TB, file []byte) *connector.Reader {
	t.Helper()
	table, err := open(t, file, connector.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return scan(t, table, connector.Scan{})
}

func rowsOf(t testing.TB, reader array.RecordReader) []string {
	t.Helper()
	rows, err := arrowtest.Rows(reader)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func tryRead(t testing.TB, file []byte, limits connector.Limits) ([]string, error) {
	table, err := open(t, file, limits)
	if err != nil {
		return nil, err
	}
	return arrowtest.Rows(scan(t, table, connector.Scan{}))
}

func tryWrite(t testing.TB, threads int, schema *arrow.Schema, batches ...arrow.RecordBatch) ([]byte, error) {
	rows := arrowtest.Reader(t, schema, batches...)
	defer rows.Release()
	var file bytes.Buffer
	_, err := Format{}.Write(t.Context(), formats.Output{Writer: &file, Threads: threads}, rows)
	return file.Bytes(), err
}

func write(t testing.TB, batches ...arrow.RecordBatch) []byte {
	t.Helper()
	file, err := tryWrite(t, 0, batches[0].Schema(), batches...)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// writeGroups makes a row group of each batch.
func writeGroups(batches ...arrow.RecordBatch) []byte {
	var file bytes.Buffer
	elements := must(schemaElements(batches[0].Schema()))
	s := must(parseSchema(elements, connector.Limits{}.WithDefaults(), nil))
	w := newFileWriter(context.Background(), &file, newFooter(elements, s))
	for _, batch := range batches {
		batch.Retain()
		must(0, w.writeRowGroup(must(newRowGroupEncoder(s).newBuilder([]arrow.RecordBatch{batch}, nil).finish())))
	}
	must(0, w.finish())
	return file.Bytes()
}

// batchOf makes a batch whose one column is named x.
func batchOf(t testing.TB, arr arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arr.DataType(), Nullable: true}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{arr}, int64(arr.Len()))
	t.Cleanup(batch.Release)
	return batch
}

func batchFromJSON(t testing.TB, dt arrow.DataType, values string) arrow.RecordBatch {
	return batchOf(t, arrowtest.FromJSON(t, dt, values))
}

func footerOf(file []byte) (footer meta.FileMetaData, start int) {
	start = len(file) - trailerSize - int(binary.LittleEndian.Uint32(file[len(file)-trailerSize:]))
	must(thrift.Decode(file[start:], &footer))
	return footer, start
}

func editFooter(file []byte, edit func(*meta.FileMetaData)) []byte {
	footer, start := footerOf(file)
	edit(&footer)
	var out bytes.Buffer
	w := newFileWriter(context.Background(), &out, footer)
	w.footer = footer
	w.write(file[len(magic):start])
	must(0, w.finish())
	return out.Bytes()
}

// python runs a command of testdata/peers.py.
func python(t testing.TB, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{"testdata/peers.py"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// answer opens an Arrow stream that a peer wrote.
func answer(path string) array.RecordReader {
	return must(ipc.NewReader(bytes.NewReader(must(os.ReadFile(path)))))
}

// rowsAs returns the cells of a one-column stream, with dates and times in the given type.
func rowsAs(t testing.TB, reader array.RecordReader, dt arrow.DataType) (rows []string) {
	defer reader.Release()
	for reader.Next() {
		arr := reader.RecordBatch().Column(0)
		if id := dt.ID(); id == arrow.TIME32 || id == arrow.TIME64 || id == arrow.DATE32 {
			arr = must(column.Convert(allocator(t), arr, dt))
			t.Cleanup(arr.Release)
		}
		rows = append(rows, arrowtest.Cells(arr)...)
	}
	return rows
}

// hinted asks for small batches, as a scan with a limit does.
type hinted struct{ formats.Table }

func (h hinted) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	req.Limit = 1
	return h.Table.Scan(ctx, req)
}

func rowsInSmallBatches(t testing.TB, table formats.Table) []string {
	return rowsOf(t, scan(t, hinted{table}, connector.Scan{}))
}
