package database

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A stagingWriter writes rows to the staging file, as an Arrow IPC stream. Each batch becomes one row of the stream,
// with a list for each column and then the number of rows. A column that has the same value in every row, such
// as a load's _file, is stored as a list with that one value.
type stagingWriter struct {
	*ipc.Writer
	schema *arrow.Schema
}

func newStagingWriter(w io.Writer, rows *arrow.Schema) stagingWriter {
	fields := mapSlice(rows.Fields(), func(f arrow.Field) arrow.Field { return arrow.Field{Name: f.Name, Type: arrow.ListOfField(f)} })
	schema := arrow.NewSchema(append(fields, arrow.Field{Name: "rows", Type: arrow.PrimitiveTypes.Int64}), nil)
	return stagingWriter{ipc.NewWriter(w, ipc.WithSchema(schema), ipc.WithAllocator(pool.Zeroed(pool.Allocator))), schema}
}

func (s stagingWriter) write(batch arrow.RecordBatch) error {
	cells := make([]arrow.Array, batch.NumCols()+1)
	defer column.Release(cells)
	for i, arr := range batch.Columns() {
		if isUniform(arr) {
			arr = column.Take(pool.Allocator, arr, []int32{0})
			defer arr.Release()
		}
		cells[i] = oneCell(s.schema.Field(i).Type, arrow.GetBytes([]int32{0, int32(arr.Len())}), arr.Data())
	}
	cells[batch.NumCols()] = oneCell(arrow.PrimitiveTypes.Int64, arrow.GetBytes([]int64{batch.NumRows()}))
	row := array.NewRecordBatch(s.schema, cells, 1)
	defer row.Release()
	return s.Write(row)
}

func oneCell(dt arrow.DataType, content []byte, children ...arrow.ArrayData) arrow.Array {
	data := array.NewData(dt, 1, []*memory.Buffer{nil, memory.NewBufferBytes(content)}, children, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// replay calls use with the rows that a stager wrote.
func replay(staged *io.SectionReader, use func(array.RecordReader) error) error {
	stream, err := ipc.NewReader(io.NewSectionReader(staged, 0, staged.Size()), ipc.WithAllocator(pool.Allocator))
	if err != nil {
		return err
	}
	defer stream.Release()
	lists := stream.Schema().Fields()
	schema := arrow.NewSchema(mapSlice(lists[:len(lists)-1], func(f arrow.Field) arrow.Field { return f.Type.(*arrow.ListType).ElemField() }), nil)
	repeats := make([]repeater, schema.NumFields())
	rows := feed.Reader(schema, func() (arrow.RecordBatch, error) {
		row, err := nextOf(stream)
		if err != nil {
			return nil, err
		}
		n, columns := row.Column(len(repeats)).(*array.Int64).Value(0), make([]arrow.Array, len(repeats))
		defer column.Release(columns)
		for i := range columns {
			if columns[i] = row.Column(i).(*array.List).ListValues(); int64(columns[i].Len()) < n {
				columns[i] = repeats[i].of(columns[i], int(n))
			} else {
				columns[i].Retain()
			}
		}
		return array.NewRecordBatch(schema, columns, n), nil
	}, nil)
	defer rows.Release()
	return use(rows)
}
