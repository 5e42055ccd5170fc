package connector

import (
	"database/sql/driver"
	"io"
	"iter"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// rowsPerBatch is the size of the batches of [FromSlice].
const rowsPerBatch = 4096

// FromSlice streams rows as batches. T is a struct, a pointer to one, or the value
// of one column named "value". The rows must not change until they have been read.
//
// A field's column is named by its tag `berth:"name"`, or else is the field's name
// in snake_case. Its type follows from Go's, or is given after a comma, as in
// `berth:"born,date"` or `berth:",decimal(10,2)"`, which a [Number] needs. A nil
// pointer, slice or map and an invalid sql.Null are NULL. Structs and maps are
// json. A date or datetime takes what a [time.Time] shows in its own location.
// A [driver.Valuer] is stored as what its Value method returns. A field with the
// tag `berth:"-"`, or with `json:"-"` and no berth tag, is not written.
//
// A type that has no column type, and a value that its column cannot hold
// exactly, end the stream with an error that Err returns.
func FromSlice[T any](rows []T) array.RecordReader {
	t := reflect.TypeFor[T]()
	s := &sliceBatches{
		first: unsafe.Pointer(unsafe.SliceData(rows)), count: len(rows), size: int(t.Size()),
		indirect: isIndirect(t),
		rows:     make(cells, min(len(rows), rowsPerBatch)), cells: make(cells, min(len(rows), rowsPerBatch)),
	}
	columns, err := s.plan(t)
	s.schema = columns.Schema()
	reader := NewReader(s.schema, Origin{}, s)
	reader.err = err // At once, since a caller may judge the schema before it reads.
	return reader
}

// sliceBatches is the [Batches] of one FromSlice.
type sliceBatches struct {
	first       unsafe.Pointer
	count, size int
	indirect    bool // the slice holds pointers to the rows

	schema      *arrow.Schema
	fields      []structField
	encoders    []encoder
	rows, cells cells
	done        int
}

// plan names the columns even if it fails, so that a caller who checks them first
// still comes to the true cause.
func (s *sliceBatches) plan(t reflect.Type) (columns Columns, err error) {
	s.fields, err = fieldsOf(t, true)
	if s.indirect {
		if i := slices.Index(unsafe.Slice((*unsafe.Pointer)(s.first), s.count), nil); i >= 0 {
			err = Errorf(ErrInvalid, "row %d is a nil pointer", i+1)
		}
	}
	columns, s.encoders = make(Columns, len(s.fields)), make([]encoder, len(s.fields))
	for i, f := range s.fields {
		if columns[i].Name = f.column; err == nil {
			columns[i].Type, s.encoders[i], err = s.planField(f)
		}
	}
	return columns, err
}

func (s *sliceBatches) planField(f structField) (Type, encoder, error) {
	if err := checkStorable(f); err != nil {
		return Type{}, nil, Errorf(ErrInvalid, "field %s: %v", f.goName, err)
	}
	column := f.declared
	if column == (Type{}) {
		column = columnTypeOf(f.goType, s.driverValues(f), 0)
	}
	if column.Validate() != nil {
		return Type{}, nil, Errorf(ErrInvalid, "field %s (%s) needs its column type in a tag, such as `berth:\"%s,decimal(18,2)\"`, or `berth:\"-\"`",
			f.goName, f.goType, f.column)
	}
	encode := encoderFor(f.goType, column, 0)
	if encode == nil {
		return Type{}, nil, Errorf(ErrInvalid, "field %s (%s) cannot be written as %s", f.goName, f.goType, column)
	}
	hasUnit := column.kind == KindTime || column.kind == KindTimestamp || column.kind == KindDatetime
	if hasUnit && column.scale == 0 && !s.fits(f, encode) {
		column = column.WithDigits(9)
		encode = encoderFor(f.goType, column, 0)
	}
	return column, encode, nil
}

// fits tries a field on every row. It is how a time unit is chosen: microseconds
// span every year, so nanoseconds are used only where a value needs them.
func (s *sliceBatches) fits(f structField, encode encoder) bool {
	for from := 0; from < s.count; from += rowsPerBatch {
		data, fault := encode(s.cells.aim(s.locate(from), f.offset))
		if fault != nil {
			return false
		}
		data.Release()
	}
	return true
}

// locate returns the addresses of the rows of one batch.
func (s *sliceBatches) locate(from int) cells {
	rows := s.rows[:min(s.count-from, rowsPerBatch)]
	if s.indirect {
		return unsafe.Slice((*unsafe.Pointer)(s.first), s.count)[from:][:len(rows)]
	}
	return rows.stride(unsafe.Add(s.first, from*s.size), uintptr(s.size))
}

func (s *sliceBatches) Next() (arrow.RecordBatch, error) {
	if s.done == s.count {
		return nil, io.EOF
	}
	rows := s.locate(s.done)
	columns := make([]arrow.Array, len(s.fields))
	for i, f := range s.fields {
		data, fault := s.encoders[i](s.cells.aim(rows, f.offset))
		if fault != nil {
			return nil, fault.in(f, int64(s.done))
		}
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	s.done += len(rows)
	return array.NewRecordBatch(s.schema, columns, int64(len(rows))), nil
}

func (*sliceBatches) Stats() Stats    { return Stats{} }
func (*sliceBatches) Notes() []string { return nil }
func (*sliceBatches) Close()          {}

// columnTypeOf returns the column type of a Go type. It is not valid if only a
// tag can tell. values are those of the driver.Valuer within t, if there is one.
func columnTypeOf(t reflect.Type, values iter.Seq[driver.Value], depth int) Type {
	switch kind := t.Kind(); {
	case depth > maxGoDepth, t == numberType, t == jsonNumberType:
	case kind == reflect.Pointer:
		return columnTypeOf(t.Elem(), values, depth+1)
	case isSQLNull(t):
		return columnTypeOf(t.Field(0).Type, values, depth+1)
	case isValuer(t):
		return valuerColumnType(t, values, depth)
	case t == timeType:
		return Timestamp
	case t == durationType:
		return Time
	case t == refType:
		return Content
	case t == rawJSONType:
		return JSON
	case kind == reflect.String, reflect.PointerTo(t).Implements(marshalerType):
		return String
	case kind == reflect.Bool:
		return Bool
	case kind == reflect.Uint, kind == reflect.Uint64:
		return Decimal(20, 0)
	case isInt(t), isUint(t):
		return Int64
	case isFloat(t):
		return Float64
	case isBytes(t):
		return Bytes
	case kind == reflect.Slice:
		return Array(columnTypeOf(t.Elem(), values, depth+1))
	case kind == reflect.Struct, kind == reflect.Map, kind == reflect.Interface, kind == reflect.Array:
		return JSON
	}
	return Type{}
}
