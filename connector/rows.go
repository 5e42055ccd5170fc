package connector

import (
	"iter"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// rowsAtOnce keeps the structs being filled within the processor's cache. The
// strings and pointers of so many rows share one allocation for each column.
const rowsAtOnce = 2048

// Rows yields each row of reader as a T, which is a struct, a pointer to one, or
// the value of the only column. An error ends it, after the rows before the
// fault. It can be ranged over once, and releases reader when the loop ends.
//
// A field takes the column that its tag `berth:"name"` names, or else the one
// with its own name, ignoring case, spaces and underscores. `berth:"-"` leaves a
// field out. Other columns are ignored, but a field with no column is an error,
// unless it has the tag `json:"-"` and no berth tag.
//
// So is a value that the field cannot hold exactly, and a NULL for any field but
// a pointer, a slice, a map, an interface or an sql.Null. Use [Number] for
// decimals, [time.Time] for dates and timestamps, and [time.Duration] for times
// of day. An sql.Scanner gets the value, or NULL, through its Scan method. Other
// structs and maps are decoded from JSON, and an [encoding.TextUnmarshaler] from
// the value's text. Every value is the caller's to keep.
//
// If a column's type was inferred from a text file or a sheet, a field that takes text gets
// the cell as it is written, and not its value formatted again: see [RequestTypes].
func Rows[T any](reader array.RecordReader) iter.Seq2[T, error] {
	var used atomic.Bool
	return func(yield func(T, error) bool) {
		err := Errorf(ErrInvalid, "the rows were already ranged over")
		if !used.Swap(true) {
			err = eachRow(reader, yield)
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func eachRow[T any](reader array.RecordReader, yield func(T, error) bool) error {
	defer reader.Release()
	d, err := newRowDecoder(reflect.TypeFor[T](), reader.Schema())
	if err != nil {
		return err
	}
	if err := d.requestText(reader); err != nil {
		return err
	}
	var rows []T
	for reader.Next() {
		batch := reader.RecordBatch()
		for from := 0; from < int(batch.NumRows()); from += rowsAtOnce {
			n := min(int(batch.NumRows())-from, rowsAtOnce)
			rows = append(rows[:0], make([]T, n)...)
			n, err := d.decode(batch, from, d.locate(unsafe.Pointer(&rows[0]), n))
			for i := range n {
				if !yield(rows[i], nil) {
					return nil
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return reader.Err()
}

// locate returns the addresses of n rows that start at first. If the rows are
// pointers to structs, it makes those.
func (d *rowDecoder) locate(first unsafe.Pointer, n int) cells {
	if len(d.rows) < n {
		d.rows, d.cells = make(cells, n), make(cells, n)
	}
	rows := d.rows[:n].stride(first, d.rowType.Size())
	if isIndirect(d.rowType) {
		allocate(d.rowType.Elem(), rows)
	}
	return rows
}

// decode fills rows column by column, and counts those before the first fault.
func (d *rowDecoder) decode(batch arrow.RecordBatch, from int, rows cells) (n int, err error) {
	for i, f := range d.fields {
		for len(rows) > 0 {
			arr := array.NewSlice(batch.Column(d.columns[i]), int64(from), int64(from+len(rows)))
			fault := d.decoders[i](arr, d.cells.aim(rows, f.offset))
			if arr.Release(); fault == nil {
				break
			}
			rows, err = rows[:fault.row], fault.in(f, d.done)
		}
	}
	d.done += int64(len(rows))
	return len(rows), err
}
