package union

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// Rewrite writes the member's file to w with an edit applied. The edit uses the table's fields
// and types, and its Append is ignored. A new value that the file cannot store is
// [connector.ErrInvalid]. The member's File must be a [formats.Editor].
func (o *OpenMember) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	projection := o.project(edit.Request)
	fileEdit := formats.Edit{Request: projection.fileRequest, Match: o.convertMatch(projection, edit.Match, rowsStay), Purge: edit.Purge}
	if edit.Rematch != nil {
		fileEdit.Rematch = o.convertMatch(projection, edit.Rematch, rowsStay)
	}
	if edit.Sample != nil {
		fileEdit.Sample = o.convertSample(edit.Allocator, edit.Sample)
	}
	return o.File.(formats.Editor).Rewrite(ctx, w, fileEdit)
}

// MovedRecords yields the records of the rows that an update takes to other key=value folders, with their
// new values. The edit and the result use the table's fields and types. The member's File must have
// a [formats.RecordFile].
func (o *OpenMember) MovedRecords(ctx context.Context, edit formats.Edit) iter.Seq2[formats.Records, error] {
	return func(yield func(formats.Records, error) bool) {
		file, err := formats.RecordFileOf(o.File)
		if err != nil {
			yield(formats.Records{}, err)
			return
		}
		projection := o.project(edit.Request)
		fileEdit := formats.Edit{Request: projection.fileRequest, Match: o.convertMatch(projection, edit.Match, rowsMove)}
		for records, err := range file.Changed(ctx, fileEdit) {
			var requested arrow.RecordBatch
			if err == nil {
				requested, err = projection.convert(o.index, records.Requested)
			}
			more := yield(formats.Records{Requested: requested, Text: records.Text}, err)
			if requested != nil {
				requested.Release()
			}
			if !more || err != nil {
				return
			}
		}
	}
}

// A rowPlacement says whether updated rows go to other key=value folders, and so may have new values in the partition columns.
type rowPlacement bool

const (
	rowsStay rowPlacement = false
	rowsMove rowPlacement = true
)

type matchFunc = func(arrow.RecordBatch) (formats.Change, error)

// convertMatch wraps an edit's Match or Rematch function, so that it takes the batches of the member's
// file, and returns new values in the file's types.
func (o *OpenMember) convertMatch(projection *projection, match matchFunc, placement rowPlacement) matchFunc {
	return func(fileBatch arrow.RecordBatch) (formats.Change, error) {
		batch, err := projection.convert(o.index, fileBatch)
		if batch != nil {
			defer batch.Release()
		}
		if err != nil {
			return formats.Change{}, err
		}
		change, err := match(batch)
		if err != nil || change.NewValues == nil {
			return change, err
		}
		defer change.NewValues.Release()
		fileValues, err := o.toFileValues(projection.fileRequest.Allocator, change.NewValues, placement)
		if err != nil || fileValues == nil && placement == rowsStay {
			return formats.Change{}, err
		}
		return formats.Change{Rows: change.Rows, NewValues: fileValues}, nil
	}
}

// convertSample wraps an edit's Sample function, so that it is shown whole rows of the table.
func (o *OpenMember) convertSample(mem memory.Allocator, show func(arrow.RecordBatch)) func(arrow.RecordBatch) {
	everyField := formats.Request{Allocator: mem}
	for field := range o.table.layout.Schema.NumFields() {
		everyField.Fields = append(everyField.Fields, field)
	}
	projection := o.project(everyField)
	return func(fileRows arrow.RecordBatch) {
		// The sample is only for display, so rows that do not convert are left out.
		if rows, _ := projection.convert(o.index, fileRows); rows != nil {
			show(rows)
			rows.Release()
		}
	}
}

// toFileValues takes the new values of an update, and returns the columns that the member's file
// stores, in the file's types. It returns nil if the file stores none of them.
func (o *OpenMember) toFileValues(mem memory.Allocator, newValues arrow.RecordBatch, placement rowPlacement) (arrow.RecordBatch, error) {
	var givenFields, fileFields []arrow.Field
	var columns []arrow.Array
	for i, values := range newValues.Columns() {
		field := o.table.schema.byName[newValues.ColumnName(i)]
		if err := o.checkUpdatable(mem, field, values, placement); err != nil {
			return nil, err
		}
		if o.mapping.has(field) {
			fileField := o.mapping.inFile(field)
			fileFields = append(fileFields, fileField)
			givenFields = append(givenFields, arrow.Field{Name: fileField.Name, Type: values.DataType()})
			columns = append(columns, values)
		}
	}
	if len(columns) == 0 {
		return nil, nil
	}

	given := array.NewRecordBatch(arrow.NewSchema(givenFields, nil), columns, newValues.NumRows())
	defer given.Release()
	converted, err := column.ConvertBatch(mem, given, arrow.NewSchema(fileFields, nil))
	if err != nil {
		if converted != nil {
			converted.Release()
		}
		return nil, connector.Errorf(connector.ErrInvalid, "%s cannot hold a new value: %v", o.path(), err)
	}
	return converted, nil
}

// checkUpdatable fails if values would change a field that rewriting the file cannot change:
// a partition column of a row that stays, or a column that the file lacks.
func (o *OpenMember) checkUpdatable(mem memory.Allocator, field int, values arrow.Array, placement rowPlacement) error {
	schema := o.table.schema
	name := schema.fields[field].Name
	isPartition := schema.paths.partitions.find(name) != nil
	if o.mapping.has(field) && !isPartition || isPartition && placement == rowsMove {
		return nil
	}
	current, err := schema.constantColumn(mem, o.index, field, values.Len())
	if err != nil {
		return err
	}
	defer current.Release()
	switch {
	case array.Equal(current, values):
		return nil
	case isPartition:
		return connector.Errorf(connector.ErrInvalid,
			"%s: a new value of %q would move a row to another folder; delete the row and append it", o.path(), name)
	}
	return connector.Errorf(connector.ErrInvalid, "%s has no column %q to hold the new value", o.path(), name)
}

func (o *OpenMember) path() string { return o.table.in.Members[o.index].Path }
