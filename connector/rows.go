package connector

import (
	"errors"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/structmap"
)

// Rows yields each row of reader as a T. T is a struct, a pointer to a struct, a map[string]any, a []any,
// or the value of the only column. The sequence can be ranged over once, and releases reader when the
// loop ends. An error ends it, after the rows that precede the error. The caller may keep every value.
//
// # Structs
//
// A field reads the column that its tag `berth:"name"` names. Without a tag, it reads the column
// with its own name, ignoring case, spaces and underscores. The tag `berth:"-"` leaves a field out.
// Columns that have no field are ignored. A field that has no column is an error, unless it has the
// tag `json:"-"` and no berth tag.
//
// A value that its field cannot hold exactly is an error. So is a NULL, unless the field is a
// pointer, a slice, a map, an interface or an sql.Null. Some types need a particular field:
//
//   - Use [Number] for decimals, [time.Time] for dates and timestamps, and [time.Duration] for
//     times of day.
//   - An sql.Scanner gets the value, or NULL, through its Scan method.
//   - An [encoding.TextUnmarshaler] gets the value's text.
//   - Other structs and maps are decoded from JSON.
//
// If a column's type was inferred from a text file or a sheet, a field that takes text gets the
// cell as it is written, so that 1.10 does not become "1.1". See [RequestTypes].
//
// # Maps and slices
//
// A map[string]any has every column by its name, and a []any has them in order. Each value is exact,
// and encoding/json writes it in its usual form:
//
//	NULL                          nil
//	string, int64, float64, bool  the Go type of that name
//	decimal                       json.Number
//	timestamp                     time.Time, in UTC
//	date, time, datetime          a string in ISO 8601, since they are not instants
//	bytes                         []byte
//	json, struct, map             json.RawMessage
//	array                         []any
//	content_ref                   ContentRef
//
// If the only column is json, the map or the slice is that column's value, and not a row that holds it.
// The same goes for a []any and an array<json>.
func Rows[T any](reader array.RecordReader) iter.Seq2[T, error] {
	var used atomic.Bool
	return func(yield func(T, error) bool) {
		var zero T
		if used.Swap(true) {
			yield(zero, Errorf(ErrInvalid, "the rows were already ranged over; read them again for a second loop"))
		} else if err := yieldRows(reader, yield); err != nil {
			yield(zero, err)
		}
	}
}

// yieldRows returns nil when the rows end, or when yield returns false.
func yieldRows[T any](reader array.RecordReader, yield func(T, error) bool) error {
	defer reader.Release()
	decoder, err := structmap.NewDecoder[T](typeSystem{}, reader.Schema())
	if err != nil {
		return mappingError(err)
	}
	// Only a schema with metadata can have inferred columns.
	if reader.Schema().HasMetadata() {
		if err := requestText(reader, decoder.TextRequests()); err != nil {
			return err
		}
		if err := decoder.Rebind(reader.Schema()); err != nil {
			return mappingError(err)
		}
	}
	for reader.Next() {
		batch := reader.RecordBatch()
		for from := 0; from < int(batch.NumRows()); {
			rows, err := decoder.Decode(batch, from)
			for i := range rows {
				if !yield(rows[i], nil) {
					return nil
				}
			}
			if err != nil {
				return mappingError(err)
			}
			from += len(rows)
		}
	}
	return reader.Err()
}

// requestText asks the parser behind reader to deliver some columns as strings.
func requestText(reader array.RecordReader, wanted []structmap.TextRequest) error {
	requests := make([]TypeRequest, len(wanted))
	for i, w := range wanted {
		requests[i] = TypeRequest{Column: w.Column, Type: String, Digits: w.Digits, Exact: w.Exact}
		for range w.ArrayDepth {
			requests[i].Type = Array(requests[i].Type)
		}
	}
	return RequestTypes(reader, requests...)
}

// mappingError gives an error from package structmap its sentinel.
func mappingError(err error) error {
	if _, isMissing := errors.AsType[*structmap.MissingColumnError](err); isMissing {
		return Errorf(ErrNotFound, "%w", err)
	}
	return Errorf(ErrInvalid, "%w", err)
}
