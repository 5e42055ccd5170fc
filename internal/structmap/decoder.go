package structmap

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/suggest"
)

// decodeChunkRows is the most rows that are decoded at once, so that the structs being filled stay
// in the processor's cache. The strings and pointers of a chunk share one allocation per column.
const decodeChunkRows = 2048

// A Decoder reads the rows of Arrow batches into values of type T.
type Decoder[T any] struct {
	types     TypeSystem
	bindings  []binding
	rowsDone  int64
	isDynamic bool // T is a map or a slice with a value for every column

	// These buffers are reused for each chunk.
	chunk                []T
	rowCells, fieldCells cells
}

// A binding pairs a field with the column that it is read from.
type binding struct {
	field      structField
	index      int // of the column in the schema
	columnType *ColumnType
	decode     decodeFunc
}

// A MissingColumnError reports a field for which the rows have no column.
type MissingColumnError struct{ message string }

func (e *MissingColumnError) Error() string { return e.message }

// NewDecoder pairs the fields of T with the columns of schema. It fails if a field has no column,
// matches several, or cannot hold its column's type.
func NewDecoder[T any](types TypeSystem, schema *arrow.Schema) (*Decoder[T], error) {
	rowType, bind := reflect.TypeFor[T](), bindFields
	isDynamic := isDynamicRow(types, rowType, schema)
	if isDynamic {
		bind = bindColumns
	}
	bindings, err := bind(types, rowType, schema)
	if err != nil {
		return nil, err
	}
	return &Decoder[T]{types: types, bindings: bindings, isDynamic: isDynamic}, nil
}

func bindFields(types TypeSystem, rowType reflect.Type, schema *arrow.Schema) (bindings []binding, _ error) {
	fields, err := fieldsOf(types, rowType, reading)
	if err != nil {
		return nil, err
	}
	if rowStruct(rowType) == nil {
		if schema.NumFields() != 1 {
			return nil, fmt.Errorf("%s holds one column, and the rows have %d: use a struct, a map[string]any or a []any", rowType, schema.NumFields())
		}
		fields[0].column = schema.Field(0).Name
	}
	// If every field is read-only, all are required, so that a row is never silently left empty.
	hasOrdinaryField := slices.ContainsFunc(fields, func(f structField) bool { return !f.readOnly })
	for _, f := range fields {
		index, err := findColumn(schema, f)
		if _, isMissing := errors.AsType[*MissingColumnError](err); isMissing && f.readOnly && hasOrdinaryField {
			continue
		} else if err != nil {
			return nil, err
		}
		column := schema.Field(index)
		f.column = column.Name
		columnType := types.Describe(column.Type)
		decode := newDecodeFunc(f.goType, columnType)
		if decode == nil {
			return nil, fmt.Errorf("column %q is %s, which field %s (%s) cannot hold", column.Name, columnType, f.goName, f.goType)
		}
		bindings = append(bindings, binding{field: f, index: index, columnType: columnType, decode: decode})
	}
	return bindings, nil
}

var separatorRemover = strings.NewReplacer("_", "", " ", "")

// findColumn returns the index of a field's column. An exact match wins. Failing that, a field that
// is not named by a tag matches a name that differs only in case, spaces and underscores.
func findColumn(schema *arrow.Schema, f structField) (int, error) {
	matches := schema.FieldIndices(f.column)
	var names []string
	if len(matches) == 0 {
		for i, column := range schema.Fields() {
			names = append(names, column.Name)
			if !f.namedByTag && strings.EqualFold(separatorRemover.Replace(column.Name), separatorRemover.Replace(f.column)) {
				matches = append(matches, i)
			}
		}
	}
	switch len(matches) {
	case 0:
		return 0, &MissingColumnError{fmt.Sprintf("field %s has no column %q%s", f.goName, f.column, suggest.Hint(f.column, names))}
	case 1:
		return matches[0], nil
	}
	return 0, fmt.Errorf("field %s matches both column %q and column %q: give it a tag",
		f.goName, schema.Field(matches[0]).Name, schema.Field(matches[1]).Name)
}

// Decode decodes a chunk of a batch's rows, starting at the row from, which must exist. It returns
// at least one row unless it fails. If a value does not fit, it returns the rows before that value
// together with the error. The next call reuses the slice, but nothing that the rows point to.
func (d *Decoder[T]) Decode(batch arrow.RecordBatch, from int) (_ []T, err error) {
	count := min(int(batch.NumRows())-from, decodeChunkRows)
	rows := d.newChunk(count)
	var dynamicValues []any
	if d.isDynamic {
		dynamicValues = newDynamicValues(rows, len(d.bindings))
	}
	for _, b := range d.bindings {
		// A decodeFunc that fails may leave earlier rows unfinished, and one of those may be bad
		// too. So the chunk is cut at the bad row, and the column is decoded again.
		for len(rows) > 0 {
			values := array.NewSlice(batch.Column(b.index), int64(from), int64(from+len(rows)))
			bad := b.decode(values, d.fieldCells.pointAtField(rows, b.field.offset))
			values.Release()
			if bad == nil {
				break
			}
			rows, err = rows[:bad.row], bad.forField(b.field, d.rowsDone)
		}
	}
	if d.isDynamic {
		fillDynamicRows(d.chunk[:len(rows)], dynamicValues, d.bindings)
	}
	d.rowsDone += int64(len(rows))
	return d.chunk[:len(rows)], err
}

// newChunk fills d.chunk with zero rows, and returns their addresses. If T is a pointer to a
// struct, it allocates the structs, and returns the addresses of those.
func (d *Decoder[T]) newChunk(count int) cells {
	d.chunk = append(d.chunk[:0], make([]T, count)...)
	if len(d.rowCells) < count {
		d.rowCells, d.fieldCells = make(cells, count), make(cells, count)
	}
	rowType := reflect.TypeFor[T]()
	rows := d.rowCells[:count].pointAtElements(unsafe.Pointer(&d.chunk[0]), rowType.Size())
	if isRowPointer(rowType) {
		allocateTargets(rowType.Elem(), rows)
	}
	return rows
}
