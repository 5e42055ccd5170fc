package structmap

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// A dynamic row is a map[string]any or a []any that has a value for every column. Such rows are decoded
// into one array of interfaces, as if each row were a struct with a field for each column.

// dynamicValue marks an interface that takes the value of a column in its [ColumnType.GoType].
// It has the memory layout of any.
type dynamicValue any

var (
	dynamicValueType = reflect.TypeFor[dynamicValue]()
	mapRowType       = reflect.TypeFor[map[string]any]()
	sliceRowType     = reflect.TypeFor[[]any]()
)

// isDynamicRow reports whether t is a dynamic row. It is not if the only column holds JSON that t can take,
// because t is then the value of that column.
func isDynamicRow(types TypeSystem, t reflect.Type, schema *arrow.Schema) bool {
	if t != mapRowType && t != sliceRowType {
		return false
	}
	if schema.NumFields() != 1 {
		return true
	}
	column := types.Describe(schema.Field(0).Type)
	if t == sliceRowType && column.Kind == kindArray {
		column = column.Elem
	}
	return column.Kind != kindJSON
}

// bindColumns pairs each column with its place in a dynamic row.
func bindColumns(types TypeSystem, rowType reflect.Type, schema *arrow.Schema) ([]binding, error) {
	bindings := make([]binding, schema.NumFields())
	for i, column := range schema.Fields() {
		if rowType == mapRowType && len(schema.FieldIndices(column.Name)) > 1 {
			return nil, fmt.Errorf("several columns are named %q, and a map can hold only one: read the rows as []any", column.Name)
		}
		columnType := types.Describe(column.Type)
		decode := newDecodeFunc(dynamicValueType, columnType)
		if decode == nil {
			return nil, fmt.Errorf("column %q is %s, which %s cannot hold: leave it out, or read it without Native", column.Name, column.Type, rowType)
		}
		field := structField{goName: rowType.String(), goType: dynamicValueType, offset: uintptr(i) * dynamicValueType.Size(), column: column.Name}
		bindings[i] = binding{field: field, index: i, columnType: columnType, decode: decode}
	}
	return bindings, nil
}

// dynamicDecodeFunc decodes a column into values of its Go type, and puts each into the interface of its cell.
func dynamicDecodeFunc(column *ColumnType) decodeFunc {
	t, decodedType := column.GoType, column.GoType
	if column.Kind == kindArray {
		decodedType = reflect.SliceOf(dynamicValueType)
	}
	decode := valueDecodeFunc(decodedType, column)
	if decode == nil {
		return nil
	}
	return func(arr arrow.Array, dst cells) *cellError {
		values := reflect.MakeSlice(reflect.SliceOf(t), len(dst), len(dst))
		valueCells := make(cells, len(dst)).pointAtElements(values.UnsafePointer(), t.Size())
		for row, cell := range dst {
			if cell == nil {
				valueCells[row] = nil
			}
		}
		if bad := decode(arr, valueCells); bad != nil {
			return bad
		}
		for row, cell := range dst {
			if cell != nil {
				*(*any)(cell) = values.Index(row).Interface()
			}
		}
		return nil
	}
}

// newDynamicValues allocates the values of the rows, and points each of rows at its first value.
func newDynamicValues(rows cells, columns int) []any {
	values := make([]any, max(len(rows)*columns, 1))
	rows.pointAtElements(unsafe.Pointer(&values[0]), uintptr(columns)*dynamicValueType.Size())
	return values
}

// fillDynamicRows makes each of rows from its part of values.
func fillDynamicRows[T any](rows []T, values []any, bindings []binding) {
	columns := len(bindings)
	for i := range rows {
		rowValues := values[i*columns : (i+1)*columns : (i+1)*columns]
		switch row := any(&rows[i]).(type) {
		case *[]any:
			*row = rowValues
		case *map[string]any:
			*row = make(map[string]any, columns)
			for column, value := range rowValues {
				(*row)[bindings[column].field.column] = value
			}
		}
	}
}
