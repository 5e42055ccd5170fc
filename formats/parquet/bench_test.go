//go:build unix

package parquet

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowcompress "github.com/apache/arrow-go/v18/parquet/compress"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/klauspost/compress/s2"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// These benchmarks compare this package with the libraries that it could use instead. They need
// BERTH_PYTHON, with NumPy, to write their input:
//
//	go test -run '^$' -bench . -benchtime 21x ./formats/parquet

// BenchmarkSnappyDecoders reads whole files from three writers with our Snappy decoder and with s2.
func BenchmarkSnappyDecoders(b *testing.B) {
	dir := b.TempDir()
	python(b, "benchmark", dir)
	for _, writer := range []string{"pyarrow", "duckdb", "polars"} {
		file := must(os.ReadFile(filepath.Join(dir, writer+".parquet")))
		readFile := func() { visitBatches(b, file, func(arrow.RecordBatch) {}) }
		b.Run(writer, func(b *testing.B) {
			compareCPU(b, readFile, func() {
				defer useS2()()
				readFile()
			})
		})
	}
}

// useS2 makes s2 the Snappy decoder until restore is called. It cannot stream a block.
func useS2() (restore func()) {
	decode, stream := decodeSnappy, streamDecoders[meta.Snappy]
	delete(streamDecoders, meta.Snappy)
	decodeSnappy = func(out, block []byte) bool {
		decoded, err := s2.Decode(out, block)
		return err == nil && len(decoded) == len(out)
	}
	return func() { decodeSnappy, streamDecoders[meta.Snappy] = decode, stream }
}

// BenchmarkAgainstPqarrow reads and writes one file with this package and with arrow-go.
func BenchmarkAgainstPqarrow(b *testing.B) {
	dir := b.TempDir()
	python(b, "benchmark", dir)
	file := must(os.ReadFile(filepath.Join(dir, "pyarrow.parquet")))
	b.Run("read", func(b *testing.B) {
		compareCPU(b, func() { visitBatches(b, file, func(arrow.RecordBatch) {}) }, func() {
			opened := must(arrowfile.NewParquetReader(bytes.NewReader(file)))
			reader := must(pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{BatchSize: 1 << 16}, memory.DefaultAllocator))
			rows := must(reader.GetRecordReader(b.Context(), nil, nil))
			defer rows.Release()
			var count int64
			for rows.Next() {
				count += rows.RecordBatch().NumRows()
			}
			if count != opened.NumRows() {
				b.Fatalf("read %d rows: %v", count, rows.Err())
			}
		})
	})
	b.Run("write", func(b *testing.B) {
		var batches []arrow.RecordBatch
		visitBatches(b, file, func(batch arrow.RecordBatch) {
			batch.Retain()
			batches = append(batches, batch)
		})
		defer releaseBatches(batches)
		schema := batches[0].Schema()
		compareCPU(b, func() {
			rows := must(array.NewRecordReader(schema, batches))
			defer rows.Release()
			must(Format{}.Write(b.Context(), formats.Output{Writer: io.Discard}, rows))
		}, func() {
			properties := arrowparquet.NewWriterProperties(arrowparquet.WithCompression(arrowcompress.Codecs.Snappy), arrowparquet.WithMaxRowGroupLength(1<<20))
			writer := must(pqarrow.NewFileWriter(schema, io.Discard, properties, pqarrow.DefaultWriterProps()))
			for _, batch := range batches {
				must(0, writer.WriteBuffered(batch))
			}
			must(0, writer.Close())
		})
	})
}

func visitBatches(b *testing.B, file []byte, visit func(arrow.RecordBatch)) {
	table := must(open(b, file, connector.Limits{}))
	rows := must(formats.Read(b.Context(), table, connector.Scan{}, connector.RunOptions{}, connector.Origin{}))
	defer rows.Release()
	for rows.Next() {
		visit(rows.RecordBatch())
	}
	must(0, rows.Err())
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
