package ingest

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// The tracking columns, which every loaded table has.
const (
	FileColumn         = "_file"          // the path at which the row's file arrived
	FileModifiedColumn = "_file_modified" // that file's modification time
	FileDateColumn     = "_file_date"     // the date in its path, or NULL
	LoadedAtColumn     = "_loaded_at"     // when the run that loaded it began
	DeletedColumn      = "_deleted"       // whether [Mirror] has found the file deleted
)

// microsecondDigits is the number of fractional digits in a time that counts microseconds.
const microsecondDigits = 6

// The columns that [History] adds. The first two have the type of [Load.LatestBy].
const (
	ValidFromColumn = "_valid_from"
	ValidToColumn   = "_valid_to" // where the next version begins, or NULL
	CurrentColumn   = "_current"  // whether there is no next one
)

var (
	trackingColumns = connector.Columns{
		{Name: FileColumn, Type: connector.String},
		{Name: FileModifiedColumn, Type: connector.Timestamp.WithDigits(microsecondDigits)},
		{Name: FileDateColumn, Type: connector.Date},
		{Name: LoadedAtColumn, Type: connector.Timestamp.WithDigits(microsecondDigits)},
		{Name: DeletedColumn, Type: connector.Bool},
	}
	reservedNames = append(trackingColumns.Names(), ValidFromColumn, ValidToColumn, CurrentColumn)
)

// trackingArray returns n rows of a column that is not in the file. They are NULL unless it is a tracking
// column. The array needs no release.
func (f *file) trackingArray(field arrow.Field, n int) arrow.Array {
	switch {
	case field.Name == FileColumn:
		offsets := make([]int32, n+1)
		for i := range offsets {
			offsets[i] = int32(i * len(f.arrivalPath))
		}
		return arrayOf(field.Type, n, arrow.GetBytes(offsets), bytes.Repeat([]byte(f.arrivalPath), n))
	case field.Name == FileModifiedColumn:
		return repeat(field.Type, f.Modified.UnixMicro(), n)
	case field.Name == FileDateColumn && !f.Date.IsZero():
		return repeat(field.Type, arrow.Date32FromTime(f.Date), n)
	case field.Name == LoadedAtColumn:
		return repeat(field.Type, f.loadedAt.UnixMicro(), n)
	case field.Name == DeletedColumn:
		return repeatBool(false, n)
	}
	return column.Nulls(memory.DefaultAllocator, field.Type, n)
}

// repeatBool returns an array that has one value n times. Arrow packs eight booleans into a byte.
func repeatBool(value bool, n int) arrow.Array {
	bits := byte(0)
	if value {
		bits = 0xff
	}
	return arrayOf(arrow.FixedWidthTypes.Boolean, n, bytes.Repeat([]byte{bits}, (n+7)/8))
}

func repeat[T int64 | arrow.Date32](dt arrow.DataType, value T, n int) arrow.Array {
	return arrayOf(dt, n, arrow.GetBytes(slices.Repeat([]T{value}, n)))
}

// arrayOf returns an array of n values with no NULLs, made of the given buffers.
func arrayOf(dt arrow.DataType, n int, contents ...[]byte) arrow.Array {
	buffers := []*memory.Buffer{nil} // The first buffer is the validity bitmap, which is not needed.
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.MakeFromData(array.NewData(dt, n, buffers, nil, 0, 0))
}
