package parquet

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Write writes rows as a new file, and returns their number. It encodes row groups in parallel,
// and the bytes that it writes do not depend on the number of threads.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	m, err := WriteWithMetrics(ctx, out, rows)
	return m.Rows, err
}

// WriteWithMetrics is [Format.Write], but returns the statistics of the file that it wrote.
func WriteWithMetrics(ctx context.Context, out formats.Output, rows array.RecordReader) (_ FileMetrics, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	elements, err := schemaElements(rows.Schema())
	if err != nil {
		return FileMetrics{}, err
	}
	// The writer uses the schema as a reader will parse it, so the two agree on every level.
	fileSchema, err := parseSchema(elements, connector.Limits{}.WithDefaults(), nil)
	if err != nil {
		return FileMetrics{}, err
	}
	footer := newFooter(elements, fileSchema)
	if footer.KeyValueMetadata, err = fileSchema.storeDurations(rows.Schema()); err != nil {
		return FileMetrics{}, err
	}
	encoder := newRowGroupEncoder(fileSchema)
	if err := encoder.setCompression(out.Options.Compression); err != nil {
		return FileMetrics{}, err
	}
	writer := newFileWriter(ctx, out.Writer, footer)
	splitter := &rowGroupSplitter{rows: rows, schema: rows.Schema()}
	if err := writer.writeAll(out.Threads, encoder.jobs(splitter, nil)); err != nil {
		return FileMetrics{}, err
	}
	return measureFile(fileSchema, &writer.footer), nil
}

// newFooter returns the footer of a new file that has no row groups yet.
func newFooter(elements []meta.SchemaElement, s *schema) meta.FileMetaData {
	return meta.FileMetaData{
		Version: 2, Schema: elements, CreatedBy: "berth version 0.1.0",
		ColumnOrders: slices.Repeat([]meta.ColumnOrder{{TypeOrder: meta.Present}}, len(s.leaves)),
	}
}

// A rowGroupJob produces the next row group of a file. It returns nil if it only helps another
// job. Every job that is yielded must be run exactly once.
type rowGroupJob = func() (*outputRowGroup, error)

func failedJob(err error) rowGroupJob { return func() (*outputRowGroup, error) { return nil, err } }

// A rowGroupEncoder turns batches into the row groups of one file.
type rowGroupEncoder struct {
	schema     *schema
	properties []columnProperties // by leaf column
}

// columnProperties are the choices about writing a column that the schema does not make.
type columnProperties struct {
	codec          meta.CompressionCodec
	writeBounds    bool // false if the footer's column order would make readers misread a min and max
	writePageIndex bool
}

func newRowGroupEncoder(s *schema) rowGroupEncoder {
	defaults := columnProperties{codec: meta.Snappy, writeBounds: true, writePageIndex: true}
	return rowGroupEncoder{schema: s, properties: slices.Repeat([]columnProperties{defaults}, len(s.leaves))}
}

// setCompression gives every column the named codec. An empty name changes nothing.
func (e rowGroupEncoder) setCompression(name string) error {
	if err := checkCompression(name); err != nil || name == "" {
		return err
	}
	for i := range e.properties {
		e.properties[i].codec = codecsByName[strings.ToLower(name)]
	}
	return nil
}

// jobs yields the jobs that encode the splitter's row groups. Each row group is marked as sorted
// by sorting, which may be nil.
func (e rowGroupEncoder) jobs(splitter *rowGroupSplitter, sorting []meta.SortingColumn) iter.Seq[rowGroupJob] {
	const wideTable = 64 // fields
	numFields := len(e.schema.fields)
	return func(yield func(rowGroupJob) bool) {
		for {
			batches, err := splitter.next()
			if err != nil {
				if !splitter.ended {
					yield(failedJob(err))
				}
				return
			}
			builder := e.newBuilder(batches, sorting)
			if !yield(builder.finish) {
				return
			}
			// Usually each core encodes a row group of its own. In two cases they share one. After the
			// last group there is nothing else for them to do. The groups of a wide table are large
			// and divide evenly by field, so holding one at a time saves memory at no cost.
			if splitter.ended || numFields >= wideTable {
				for range min(numFields, runtime.GOMAXPROCS(0)) - 1 {
					if !yield(builder.assist) {
						return
					}
				}
			}
		}
	}
}
