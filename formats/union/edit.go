package union

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// Rewrite carries out, on the member's file, an edit that is written for the
// table. It appends nothing, and refuses a new value that the file has no place for.
func (o *Opened) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	t := o.union
	v := t.view(o.alignment, edit.Request, t.schemaOf(edit.Fields))
	own := formats.Edit{Request: v.Request, Purge: edit.Purge}
	own.Match = func(batch arrow.RecordBatch) (formats.Change, error) {
		aligned, err := v.batch(o.index, batch)
		if aligned != nil {
			defer aligned.Release()
		}
		if err != nil {
			return formats.Change{}, err
		}
		change, err := edit.Match(aligned)
		if err != nil || change.With == nil {
			return change, err
		}
		defer change.With.Release()
		with, err := o.ownValues(v, change.With)
		if with == nil {
			return formats.Change{}, err
		}
		return formats.Change{Rows: change.Rows, With: with}, nil
	}
	if edit.Sample != nil {
		all := formats.Request{Allocator: edit.Allocator}
		for at := range t.layout.Schema.NumFields() {
			all.Fields = append(all.Fields, at)
		}
		whole := t.view(o.alignment, all, t.layout.Schema)
		own.Sample = func(rows arrow.RecordBatch) {
			if aligned, _ := whole.batch(o.index, rows); aligned != nil { // A row that does not fit is only not shown.
				edit.Sample(aligned)
				aligned.Release()
			}
		}
	}
	return o.File.(formats.Editor).Rewrite(ctx, w, own)
}

// ownValues returns those of some new values that go into the member's file, in
// its types, or nil if none does.
func (o *Opened) ownValues(v *view, with arrow.RecordBatch) (arrow.RecordBatch, error) {
	var fields []arrow.Field
	var columns []arrow.Array
	t, path := o.union, o.union.in.Members[o.index].Path
	for i, values := range with.Columns() {
		name := with.ColumnName(i)
		at := t.places[name]
		if o.place[at] >= 0 {
			fields, columns = append(fields, o.own[o.place[at]]), append(columns, values)
		}
		if o.place[at] >= 0 && t.key(name) == nil {
			continue
		}
		present, err := t.constant(v.Allocator, o.index, at, values.Len())
		if err != nil {
			return nil, err
		}
		same := array.Equal(present, values)
		if present.Release(); !same && t.key(name) != nil {
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s: a new value of %q would move a row to another folder; delete the row and append it", path, name)
		} else if !same {
			return nil, connector.Errorf(connector.ErrInvalid, "%s has no column %q to hold the new value", path, name)
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	given := make([]arrow.Field, len(fields))
	for i, f := range fields {
		given[i] = arrow.Field{Name: f.Name, Type: columns[i].DataType()}
	}
	batch := array.NewRecordBatch(arrow.NewSchema(given, nil), columns, with.NumRows())
	defer batch.Release()
	converted, err := column.ConvertBatch(v.Allocator, batch, arrow.NewSchema(fields, nil))
	if err != nil {
		if converted != nil {
			converted.Release()
		}
		return nil, connector.Errorf(connector.ErrInvalid, "%s cannot hold a new value: %v", path, err)
	}
	return converted, nil
}
