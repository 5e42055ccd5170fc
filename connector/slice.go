package connector

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/structmap"
)

// FromSlice streams rows as Arrow batches. T is a struct, a pointer to a struct, or the value of a
// single column named "value". The rows must not change until they have been read.
//
// As the keys of a delete, such plain values stand for the table's key, which must be one column.
//
// A field's column is named by its tag `berth:"name"`, or else is the field's name in snake_case.
// A field with the tag `berth:"-"`, or with `json:"-"` and no berth tag, is not written.
//
// The column's type follows from the Go type, or is given after a comma in the tag, as in
// `berth:"born,date"` or `berth:",decimal(10,2)"`. A [Number] needs such a tag.
//
//   - A nil pointer, slice or map, and an sql.Null that is not valid, are NULL.
//   - Structs and maps are stored as json.
//   - A date or datetime column takes what a [time.Time] shows in its own location.
//   - A tag with digits of a second, such as `berth:"at,timestamp(6)"`, truncates each time to them.
//   - A [database/sql/driver.Valuer] is stored as what its Value method returns.
//
// A Go type that has no column type, and a value that its column cannot hold exactly, end the
// stream with [ErrInvalid], which the reader's Err method returns.
func FromSlice[T any](rows []T) array.RecordReader {
	encoder, err := structmap.NewEncoder(typeSystem{}, rows)
	reader := NewReader(encoder.Schema(), Origin{}, sliceBatches{encoder})
	if err != nil {
		// Err reports this even before Next, for a caller that checks the schema first.
		reader.err = mappingError(err)
	}
	return reader
}

// NameValues gives a name to the only column of rows, if they are unread and [FromSlice] made them
// from plain values, such as a []int64. It leaves any other rows as they are, since their columns
// have names that someone chose.
//
// A connector calls it with the key of a table, so that a delete can take its keys from such a slice.
// It does nothing unless there is exactly one name.
func NameValues(rows array.RecordReader, names []string) {
	if reader, encoder := unreadSlice(rows); reader != nil && len(names) == 1 {
		encoder.NameValues(names[0])
		reader.schema = encoder.Schema()
	}
}

// checkSliceTimes fails if FromSlice made rows, and the times in one of their fields fit the requested type only
// with a tag. The conversion would fail later anyway, but could not name the field.
func checkSliceTimes(rows array.RecordReader, requests []TypeRequest) error {
	reader, encoder := unreadSlice(rows)
	if reader == nil {
		return nil
	}
	for _, request := range requests {
		if err := encoder.CheckTimes(request.Column, describeType(request.Type, request.Type.Arrow())); err != nil {
			return mappingError(err)
		}
	}
	return nil
}

// unreadSlice returns nil unless rows are a result of FromSlice that has not been read and has not failed.
func unreadSlice(rows array.RecordReader) (*Reader, *structmap.Encoder) {
	if reader, ok := rows.(*Reader); ok && reader.rows == 0 && reader.err == nil {
		if slice, ok := reader.batches.(sliceBatches); ok {
			return reader, slice.encoder
		}
	}
	return nil, nil
}

// sliceBatches is the [Batches] behind the result of FromSlice.
type sliceBatches struct{ encoder *structmap.Encoder }

func (s sliceBatches) Next() (arrow.RecordBatch, error) {
	batch, err := s.encoder.Next()
	if err != nil && err != io.EOF { //nolint:errorlint // The encoder does not wrap EOF.
		return nil, mappingError(err)
	}
	return batch, err
}

func (sliceBatches) Stats() Stats    { return Stats{} }
func (sliceBatches) Notes() []string { return nil }
func (sliceBatches) Close()          {}
