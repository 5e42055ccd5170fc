package rowedit

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Schema holds the columns and the key of a table that exists.
//
// A column can have two types. Files hold it in its stored type, while keys and filters
// compare it in the type that the table's configuration declares.
type Schema struct {
	stored   *arrow.Schema
	declared *arrow.Schema // the same columns in the same order
	required []string      // the columns that the user declared, which every new row must have
	key      []string

	isInferred    func(field int) bool // whether the type of a field was inferred from text
	hasFileColumn bool                 // the last field was added by [Schema.WithFileColumn]
}

// NewSchema returns the Schema of a table with the given layout. required names the columns
// that every new row must have. path is used only in errors.
func NewSchema(layout formats.Layout, path string, required, key []string) (Schema, error) {
	fields := layout.Schema.Fields()
	for _, declared := range layout.Options.Columns {
		i, err := column.Find(layout.Schema, declared.Name)
		if err != nil {
			return Schema{}, &connector.ParseError{File: path, Reason: "a declared column cannot be read: " + err.Error()}
		}
		fields[i].Type = column.Declared(declared.Type, fields[i].Type)
	}
	for _, name := range key {
		if _, err := column.Find(layout.Schema, name); err != nil {
			return Schema{}, connector.Errorf(connector.ErrInvalid, "%s lacks part of the key: %v", path, err)
		}
	}
	return Schema{stored: layout.Schema, declared: arrow.NewSchema(fields, nil), required: required, key: key, isInferred: layout.IsInferred}, nil
}

// Declared returns the columns with the types in which they are read and compared.
func (s Schema) Declared() *arrow.Schema { return s.declared }

// IsConfigured reports whether the table's configuration names a column, in its key or in its columns.
func (s Schema) IsConfigured(name string) bool {
	return s.isKey(name) || slices.Contains(s.required, name)
}

// WithFileColumn returns a Schema in which a filter can also test the path of a row's file.
// That path is the first virtual field of a folder, so a [formats.Request] numbers it right
// after the table's own fields. A real column of the same name takes precedence.
func (s Schema) WithFileColumn(folder formats.Layout) Schema {
	if file := folder.Virtual[0]; !s.stored.HasField(file.Name) {
		s.stored = arrow.NewSchema(append(s.stored.Fields(), file), nil)
		s.declared = arrow.NewSchema(append(s.declared.Fields(), file), nil)
		s.hasFileColumn = true
	}
	return s
}

func (s Schema) isFileColumn(field int) bool {
	return s.hasFileColumn && field == s.stored.NumFields()-1
}

func (s Schema) withKey(key []string) Schema {
	s.key = key
	return s
}

func (s Schema) isKey(name string) bool { return slices.Contains(s.key, name) }

// columns returns the declared columns, apart from those that no [connector.Type] describes.
func (s Schema) columns() (columns connector.Columns) {
	for _, field := range s.declared.Fields() {
		if typ, err := connector.NestedTypeOf(field.Type); err == nil {
			columns = append(columns, connector.Column{Name: field.Name, Type: typ})
		}
	}
	return columns
}

// cast puts the columns of rows in the table's order, and converts them first to the declared
// types and then to the stored ones. It does not add the columns that rows lack. The caller
// releases both rows and the result.
func (s Schema) cast(rows array.RecordReader) (array.RecordReader, error) {
	rows, err := plans.RequestColumns(rows, s.columns(), s.required)
	if err != nil {
		return nil, err
	}
	for _, name := range s.key {
		if _, err := column.Find(rows.Schema(), name); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows lack part of the key: %v", err)
		}
	}
	return s.convert(rows)
}

// convert is [Schema.cast] for rows that are already parsed, and need not have the key.
func (s Schema) convert(rows array.RecordReader) (array.RecordReader, error) {
	if err := plans.CheckKeyTypes(rows.Schema(), s.declared, s.key); err != nil {
		return nil, err
	}
	declaredRows, err := formats.Cast(rows, commonFields(s.declared, rows.Schema()))
	if err != nil {
		return nil, err
	}
	stored := commonFields(s.stored, rows.Schema())
	return mapBatches(declaredRows, stored, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		return convertBatch(batch, stored)
	}), nil
}

// commonFields returns the fields of table that rows also have.
func commonFields(table, rows *arrow.Schema) *arrow.Schema {
	fields := slices.DeleteFunc(table.Fields(), func(field arrow.Field) bool { return !rows.HasField(field.Name) })
	return arrow.NewSchema(fields, nil)
}

// checkRequiredColumns refuses new rows that lack a column which cannot be left NULL.
func (s Schema) checkRequiredColumns(rows *arrow.Schema) error {
	for _, field := range s.stored.Fields() {
		if !rows.HasField(field.Name) && s.isRequired(field) {
			return missingColumnError(field.Name)
		}
	}
	return nil
}

func (s Schema) isRequired(field arrow.Field) bool {
	return !field.Nullable || slices.Contains(s.required, field.Name)
}

func missingColumnError(name string) error {
	return connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table declares or requires", name)
}

// fillMissingColumns returns a batch from [Schema.cast] with NULLs in the columns that it lacks.
func (s Schema) fillMissingColumns(batch arrow.RecordBatch) arrow.RecordBatch {
	columns := make([]arrow.Array, s.stored.NumFields())
	defer column.Release(columns)
	for i, field := range s.stored.Fields() {
		if batch.Schema().HasField(field.Name) {
			columns[i] = columnNamed(batch, field.Name)
			columns[i].Retain()
		} else {
			columns[i] = column.Nulls(pool.Allocator, field.Type, int(batch.NumRows()))
		}
	}
	return array.NewRecordBatch(s.stored, columns, batch.NumRows())
}

// Conform prepares rows to be the whole content of a table, by converting them to the table's
// declared columns. Reading the result fails at a value that does not fit its type, and at a
// key that is NULL or repeated. The caller releases both rows and the result.
func Conform(rows array.RecordReader, declared connector.Columns, key []string) (array.RecordReader, error) {
	if err := plans.KeepKeysAsText(rows, key, declared.Names()); err != nil {
		return nil, err
	}
	rows, err := plans.RequestColumns(rows, declared, declared.Names())
	if err != nil {
		return nil, err
	}
	schema, err := formats.SchemaForWrite(rows.Schema(), declared)
	if err != nil {
		return nil, err
	}
	rows, err = formats.Cast(rows, schema)
	if err != nil || len(key) == 0 {
		return rows, err
	}
	seen, err := keys.New(schema, key)
	if err != nil {
		rows.Release()
		return nil, err
	}
	return observeBatches(rows, schema, seen.Add), nil
}
