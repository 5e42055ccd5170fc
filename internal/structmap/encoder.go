package structmap

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// rowsPerBatch is the size of the batches that an [Encoder] makes.
const rowsPerBatch = 4096

// An Encoder turns a slice of Go values into Arrow batches.
type Encoder struct {
	rows     *rowSlice
	fields   []structField
	columns  []*ColumnType // one for each field
	encoders []encodeFunc  // one for each field
	schema   *arrow.Schema
	rowsDone int

	hasPlainValues bool // each row is the value of one column, and not a struct
}

// NewEncoder chooses a column for each field of T. The rows must not change until they are encoded.
//
// It returns an Encoder even with an error. Only its Schema may then be called, which still has the
// names of the columns, so that a caller who checks those first goes on to report the real error.
func NewEncoder[T any](types TypeSystem, rows []T) (*Encoder, error) {
	rowType := reflect.TypeFor[T]()
	e := &Encoder{rows: newRowSlice(rowType, unsafe.Pointer(unsafe.SliceData(rows)), len(rows)), hasPlainValues: rowStruct(rowType) == nil}
	return e, e.plan(types, rowType)
}

func (e *Encoder) plan(types TypeSystem, rowType reflect.Type) (err error) {
	e.fields, err = fieldsOf(types, rowType, writing)
	if row := e.rows.firstNil(); row >= 0 {
		err = fmt.Errorf("row %d is a nil pointer", row+1)
	}
	e.columns, e.encoders = make([]*ColumnType, len(e.fields)), make([]encodeFunc, len(e.fields))
	columns := make([]arrow.Field, len(e.fields))
	for i, f := range e.fields {
		columns[i] = arrow.Field{Name: f.column, Type: arrow.Null, Nullable: true}
		if err != nil {
			continue
		}
		if e.columns[i], e.encoders[i], err = e.planField(types, f); err == nil {
			columns[i].Type = e.columns[i].Arrow
		}
	}
	e.schema = arrow.NewSchema(columns, nil)
	return err
}

func (e *Encoder) planField(types TypeSystem, f structField) (_ *ColumnType, _ encodeFunc, err error) {
	if err := checkStorable(f); err != nil {
		return nil, nil, fmt.Errorf("field %s: %w", f.goName, err)
	}
	column := f.tagType
	if column == nil {
		name := defaultTypeName(f.goType, e.rows.driverValues(f), 0)
		if name == "" {
			return nil, nil, fmt.Errorf("field %s (%s) needs its column type in a tag, such as `berth:\"%s,decimal(18,2)\"`, or `berth:\"-\"`",
				f.goName, f.goType, f.column)
		}
		if column, err = types.Parse(name); err != nil {
			return nil, nil, err
		}
	}
	encode := newEncodeFunc(f.goType, column, 0)
	if encode == nil {
		return nil, nil, fmt.Errorf("field %s (%s) cannot be written as %s", f.goName, f.goType, column)
	}
	// An open time unit means microseconds, which span every year, unless a value needs nanoseconds.
	if name, isOpen := column.nameInNanoseconds(); isOpen && !e.encodesAllRows(f, encode) {
		if column, err = types.Parse(name); err != nil {
			return nil, nil, err
		}
		encode = newEncodeFunc(f.goType, column, 0)
	}
	return column, encode, nil
}

// encodesAllRows reports whether encode accepts the field's value in every row.
func (e *Encoder) encodesAllRows(f structField, encode encodeFunc) bool {
	for from := 0; from < e.rows.count; from += rowsPerBatch {
		data, bad := encode(e.rows.field(e.rows.batch(from), f))
		if bad != nil {
			return false
		}
		data.Release()
	}
	return true
}

// Schema returns the schema of the batches.
func (e *Encoder) Schema() *arrow.Schema { return e.schema }

// NameValues renames the only column, if the rows are plain values. It must be called before Next.
func (e *Encoder) NameValues(name string) {
	if !e.hasPlainValues {
		return
	}
	column := e.schema.Field(0)
	column.Name, e.fields[0].column = name, name
	e.schema = arrow.NewSchema([]arrow.Field{column}, nil)
}

// Next returns the next batch, which the caller must release, or [io.EOF] after the last.
func (e *Encoder) Next() (arrow.RecordBatch, error) {
	if e.rowsDone == e.rows.count {
		return nil, io.EOF
	}
	rows := e.rows.batch(e.rowsDone)
	columns := make([]arrow.Array, len(e.fields))
	for i, f := range e.fields {
		data, bad := e.encoders[i](e.rows.field(rows, f))
		if bad != nil {
			return nil, bad.forField(f, int64(e.rowsDone))
		}
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	e.rowsDone += len(rows)
	return array.NewRecordBatch(e.schema, columns, int64(len(rows))), nil
}

// A rowSlice gives the addresses of the rows and fields in a slice of any type, a batch at a time.
type rowSlice struct {
	first      unsafe.Pointer
	count      int
	elemSize   int
	ofPointers bool // the elements are pointers to the rows

	rowCells, fieldCells cells // reused for each batch
}

func newRowSlice(elemType reflect.Type, first unsafe.Pointer, count int) *rowSlice {
	batchRows := min(count, rowsPerBatch)
	return &rowSlice{
		first: first, count: count, elemSize: int(elemType.Size()), ofPointers: isRowPointer(elemType),
		rowCells: make(cells, batchRows), fieldCells: make(cells, batchRows),
	}
}

// pointers returns the elements of a slice of pointers.
func (s *rowSlice) pointers() cells { return unsafe.Slice((*unsafe.Pointer)(s.first), s.count) }

// firstNil returns the index of the first row that is a nil pointer, or -1.
func (s *rowSlice) firstNil() int {
	if !s.ofPointers {
		return -1
	}
	return slices.Index(s.pointers(), nil)
}

// batch returns the addresses of the rows in the batch that starts at from. They must not be modified.
func (s *rowSlice) batch(from int) cells {
	count := min(s.count-from, rowsPerBatch)
	if s.ofPointers {
		return s.pointers()[from : from+count]
	}
	return s.rowCells[:count].pointAtElements(unsafe.Add(s.first, from*s.elemSize), uintptr(s.elemSize))
}

// field returns the address of a field in each of rows. The result is valid until the next call.
func (s *rowSlice) field(rows cells, f structField) cells {
	return s.fieldCells.pointAtField(rows, f.offset)
}
