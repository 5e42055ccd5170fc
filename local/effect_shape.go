package local

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A shape is the columns of a table that is on disk.
type shape struct {
	native   *arrow.Schema // as they are written
	declared *arrow.Schema // as they are read and compared
	required []string      // those that the user declared, which a new row must have
	key      []string
}

func shapeOf(layout formats.Layout, table Table) (shape, error) {
	fields := layout.Schema.Fields()
	for _, c := range layout.Options.Columns {
		i, err := column.Find(layout.Schema, c.Name)
		if err != nil {
			return shape{}, &connector.ParseError{File: table.Path, Reason: "a declared column cannot be read: " + err.Error()}
		}
		fields[i].Type = column.Declared(c.Type, fields[i].Type)
	}
	for _, name := range table.Key {
		if _, err := column.Find(layout.Schema, name); err != nil {
			return shape{}, connector.Errorf(connector.ErrInvalid, "%s lacks part of the key: %v", table.Path, err)
		}
	}
	return shape{layout.Schema, arrow.NewSchema(fields, nil), table.Columns.Names(), table.Key}, nil
}

// columns returns the columns of the table as they are read, without those that have no [connector.Type].
func (s shape) columns() (columns connector.Columns) {
	for _, f := range s.declared.Fields() {
		if t, err := connector.NestedTypeOf(f.Type); err == nil {
			columns = append(columns, connector.Column{Name: f.Name, Type: t})
		}
	}
	return columns
}

// cast returns the columns that rows have in the table's order and own types,
// by way of the declared ones. The caller releases the result, and rows too.
func (s shape) cast(rows array.RecordReader) (array.RecordReader, error) {
	if err := plans.CheckUnread(rows); err != nil {
		return nil, err
	}
	rows, err := plans.RequestColumns(rows, s.columns(), s.required)
	if err != nil {
		return nil, err
	}
	given := func(schema *arrow.Schema) *arrow.Schema {
		return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return !rows.Schema().HasField(f.Name) }), nil)
	}
	for _, name := range s.key {
		if _, err := column.Find(rows.Schema(), name); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows lack part of the key: %v", err)
		}
	}
	if err := plans.CheckKeyTypes(rows.Schema(), s.declared, s.key); err != nil {
		return nil, err
	}
	declared, err := formats.Cast(rows, given(s.declared))
	if err != nil {
		return nil, err
	}
	native := given(s.native)
	return mapRows(declared, native, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		converted, err := column.ConvertBatch(pool.Allocator, batch, native)
		if err != nil && converted != nil {
			converted.Release()
			converted = nil
		}
		return converted, err
	}), nil
}

// checkComplete refuses new rows that lack a column which cannot be left NULL.
func (s shape) checkComplete(rows *arrow.Schema) error {
	for _, f := range s.native.Fields() {
		if !rows.HasField(f.Name) && (!f.Nullable || slices.Contains(s.required, f.Name)) {
			return connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table declares or requires", f.Name)
		}
	}
	return nil
}

// widen returns a batch from cast with NULLs in the columns that it lacks.
func (s shape) widen(batch arrow.RecordBatch) arrow.RecordBatch {
	columns := make([]arrow.Array, s.native.NumFields())
	defer column.Release(columns)
	for i, f := range s.native.Fields() {
		if at := batch.Schema().FieldIndices(f.Name); len(at) > 0 {
			columns[i] = batch.Column(at[0])
			columns[i].Retain()
		} else {
			columns[i] = column.Nulls(pool.Allocator, f.Type, int(batch.NumRows()))
		}
	}
	return array.NewRecordBatch(s.native, columns, batch.NumRows())
}
