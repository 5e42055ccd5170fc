package rowedit

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// assignments are the new values that an upsert or an update gives to the rows that it finds.
// They have the table's stored types.
type assignments struct {
	columns   *arrow.Schema          // the columns that are set, in the table's order
	constants map[string]arrow.Array // one value each; on the Go heap, so they need no release
	perRow    rowStore               // the other columns, by the position of the effect's row; nil if it has no rows
}

// valuesFor returns the new values of count rows. givenRows says which of the effect's rows has found
// each of them, and is nil if the effect has no rows. The caller releases the result.
func (a *assignments) valuesFor(count int, givenRows []int32) (_ arrow.RecordBatch, err error) {
	var given arrow.RecordBatch
	if len(a.constants) < a.columns.NumFields() {
		if given, err = a.perRow.take(givenRows); err != nil || len(a.constants) == 0 {
			return given, err
		}
		defer given.Release()
	}
	firstRowRepeated := make([]int32, count)
	columns := make([]arrow.Array, a.columns.NumFields())
	defer column.Release(columns)
	for i, field := range a.columns.Fields() {
		if constant, isConstant := a.constants[field.Name]; isConstant {
			columns[i] = column.Take(pool.Allocator, constant, firstRowRepeated)
		} else {
			columns[i] = columnNamed(given, field.Name)
			columns[i].Retain()
		}
	}
	return array.NewRecordBatch(a.columns, columns, int64(count)), nil
}

// batchRows returns how many rows can be updated at a time, so that their new values take little memory. A table
// sizes its batches by the old values, which may be far smaller.
func (a *assignments) batchRows() int64 {
	const batchBytes = 4 << 20
	var rowBytes int64
	for _, constant := range a.constants {
		if isEncodable(constant.DataType()) {
			rowBytes += int64(len(exactCells.appendCell(nil, constant, 0)))
		} else {
			rowBytes += int64(constant.Data().SizeInBytes())
		}
	}
	if a.perRow != nil {
		rowBytes += a.perRow.meanRowBytes()
	}
	return max(batchBytes/max(rowBytes, 1), 1)
}

// newAssignments checks the assignments of an update, and converts their constants. The caller sets perRow.
func newAssignments(table Schema, set []effects.Assignment) (*assignments, error) {
	a := &assignments{constants: map[string]arrow.Array{}}
	for _, assignment := range set {
		field, err := column.Find(table.stored, assignment.Column)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "a column that the table lacks cannot be set: %v", err)
		}
		if table.isFileColumn(field) {
			return nil, connector.Errorf(connector.ErrInvalid, "the column %q is the path of a row's file, and cannot be set", assignment.Column)
		}
		if assignment.From != "" {
			continue
		}
		if a.constants[assignment.Column], err = table.constant(field, assignment.Value); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the column %q cannot be set to %.100s: %v", assignment.Column, assignment.Value, err)
		}
	}
	fields := slices.DeleteFunc(table.stored.Fields(), func(field arrow.Field) bool {
		return !slices.ContainsFunc(set, func(a effects.Assignment) bool { return a.Column == field.Name })
	})
	a.columns = arrow.NewSchema(fields, nil)
	return a, nil
}

// constant returns a literal as one value of a field's stored type. It fails if that would change the value.
func (s Schema) constant(field int, value connector.Literal) (arrow.Array, error) {
	declared, stored := s.declared.Field(field), s.stored.Field(field)
	if isNull := value == (connector.Literal{}); isNull {
		if !stored.Nullable {
			return nil, connector.Errorf(connector.ErrInvalid, "it requires a value")
		}
		return column.Nulls(memory.DefaultAllocator, stored.Type, 1), nil
	}
	typ, err := connector.TypeOf(declared.Type)
	if err != nil {
		return nil, err
	}
	converted, err := predicate.LiteralArray(declared.Name, typ, predicate.WidenFloat32(value, typ, stored.Type))
	for _, to := range []arrow.DataType{declared.Type, stored.Type} {
		if err == nil {
			converted, err = column.Convert(memory.DefaultAllocator, converted, to)
		}
	}
	if bad := asValueError(err); bad != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%s", bad.Advice())
	}
	return converted, err
}
