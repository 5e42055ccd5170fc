package union

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A view is how to ask a member for some fields of the table.
type view struct {
	formats.Request
	union  *Table
	fields []int // of the table
	schema *arrow.Schema
	from   []int // for each, its column in the member's batches, or -1
	same   bool  // those batches have the very columns that are wanted
}

func (t *Table) schemaOf(fields []int) *arrow.Schema {
	picked := make([]arrow.Field, len(fields))
	for i, at := range fields {
		picked[i] = t.fields[at]
	}
	return arrow.NewSchema(picked, nil)
}

// view translates a request to the table, whose batches have schema.
func (t *Table) view(a *alignment, req formats.Request, schema *arrow.Schema) *view {
	v := &view{Request: req, union: t, fields: req.Fields, schema: schema, from: make([]int, len(req.Fields))}
	v.Fields = nil
	for _, at := range req.Fields {
		if a.place[at] >= 0 {
			v.Fields = append(v.Fields, a.place[at])
		}
	}
	slices.Sort(v.Fields)
	v.same = true
	for i, at := range req.Fields {
		if v.from[i] = -1; a.place[at] >= 0 {
			v.from[i], _ = slices.BinarySearch(v.Fields, a.place[at])
		}
		v.same = v.same && v.from[i] == i && arrow.TypeEqual(a.own[a.place[at]].Type, t.fields[at].Type)
	}
	if req.MayMatch == nil {
		return v
	}
	v.MayMatch = func(parts int, bounds func(int) formats.Bounds) []bool {
		return req.MayMatch(parts, func(at int) formats.Bounds {
			if own := a.place[at]; own >= 0 && column.KeepsOrder(a.own[own].Type, t.fields[at].Type) {
				return bounds(own)
			}
			return formats.Bounds{}
		})
	}
	v.Tested = nil
	for _, at := range req.Tested {
		own := a.place[at]
		if own < 0 || len(v.Tested) > 0 && own < v.Tested[len(v.Tested)-1] || !arrow.TypeEqual(a.own[own].Type, t.fields[at].Type) {
			v.Select, v.Tested = nil, nil // It only ever saves work.
			break
		}
		v.Tested = append(v.Tested, own)
	}
	return v
}

// batch returns a member's batch as the table's, up to a value that does not fit.
func (v *view) batch(index int, own arrow.RecordBatch) (arrow.RecordBatch, error) {
	if v.same {
		return array.NewRecordBatch(v.schema, own.Columns(), own.NumRows()), nil
	}
	columns := make([]arrow.Array, len(v.from))
	defer column.Release(columns)
	for i, from := range v.from {
		var err error
		if from < 0 {
			columns[i], err = v.union.constant(v.Allocator, index, v.fields[i], int(own.NumRows()))
		} else {
			columns[i], err = column.Convert(v.Allocator, own.Column(from), v.union.fields[v.fields[i]].Type)
		}
		if misfit, ok := errors.AsType[*column.ValueError](err); ok {
			fault := &connector.ParseError{File: v.union.in.Members[index].Path, Column: v.schema.Field(i).Name, Cell: misfit.Value, Reason: misfit.Reason + orSample}
			if misfit.Row == 0 {
				return nil, fault
			}
			before := own.NewSlice(0, misfit.Row)
			defer before.Release()
			batch, earlier := v.batch(index, before)
			return batch, cmp.Or[error](earlier, fault)
		} else if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(v.schema, columns, own.NumRows()), nil
}

// run aligns what a member's job decodes.
func (v *view) run(index int, decode formats.Job) (arrow.RecordBatch, error) {
	own, decodeErr := decode()
	if own == nil {
		return nil, decodeErr
	}
	defer own.Release()
	batch, err := v.batch(index, own)
	return batch, cmp.Or(err, decodeErr)
}
