package formats

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// jobs has each job of cursor shape its own batch, while that is in the cache.
func (p *plan) jobs(cursor Cursor) parallel.Source[arrow.RecordBatch] {
	return func() (_ Job, err error) {
		defer fault.Recover(connector.ErrParse, &err)
		decode, err := cursor.Next()
		return func() (arrow.RecordBatch, error) { return p.run(decode) }, err
	}
}

func (p *plan) run(decode Job) (_ arrow.RecordBatch, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	decoded, decodeErr := decode()
	if decoded == nil {
		return nil, decodeErr
	}
	defer decoded.Release()
	batch, err := p.shape(decoded)
	if misfit, ok := errors.AsType[*column.ValueError](err); ok {
		err = &connector.ParseError{File: p.name, Column: misfit.Column, Cell: misfit.Value, Reason: misfit.Reason}
	}
	return batch, cmp.Or(err, decodeErr)
}

// shape filters, projects and converts. Each step passes on the rows before its
// fault, so a later step's fault is always the earlier in the file.
func (p *plan) shape(decoded arrow.RecordBatch) (arrow.RecordBatch, error) {
	kept, filterErr := p.filter(decoded)
	if kept == nil {
		return nil, filterErr
	}
	defer kept.Release()
	batch, err := column.ConvertBatch(p.mem, kept, p.out.schema)
	return batch, cmp.Or(err, filterErr)
}

// filter returns the wanted columns of the rows that match.
func (p *plan) filter(decoded arrow.RecordBatch) (arrow.RecordBatch, error) {
	if p.where == nil {
		return pick(decoded, p.out.columns), nil
	}
	native := pick(decoded, p.tested.columns)
	defer native.Release()
	rows, misfit := p.matches(native)
	if len(rows) == 0 {
		return nil, misfit
	}
	all := pick(decoded, p.out.columns)
	if len(rows) == int(all.NumRows()) {
		return all, misfit
	}
	defer all.Release()
	return column.TakeBatch(p.mem, all, rows), misfit
}

// matches returns the rows of the tested columns that match, up to the first fault.
func (p *plan) matches(native arrow.RecordBatch) ([]int32, error) {
	tested, misfit := column.ConvertBatch(p.mem, native, p.tested.schema)
	if tested == nil {
		return nil, misfit
	}
	defer tested.Release()
	rows, err := p.where.SelectColumns(p.mem, tested.Columns(), int(tested.NumRows()))
	return rows, cmp.Or(err, misfit)
}

// selector returns Request.Select. After a fault that wants every row, so that
// filter meets the same fault and reports it.
func (p *plan) selector(native *arrow.Schema) func([]arrow.Array, int) []int32 {
	fields := p.where.Fields()
	schema := arrow.NewSchema(fieldsAt(native, fields), nil)
	return func(ascending []arrow.Array, n int) []int32 {
		columns := make([]arrow.Array, len(fields))
		for i, field := range fields {
			columns[i] = ascending[slices.Index(p.request.Tested, field)]
		}
		batch := array.NewRecordBatch(schema, columns, int64(n))
		defer batch.Release()
		rows, err := p.matches(batch)
		if err != nil {
			rows = make([]int32, n)
			for i := range rows {
				rows[i] = int32(i)
			}
		}
		return rows
	}
}

// pick returns some columns of batch, sharing their memory.
func pick(batch arrow.RecordBatch, columns []int) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	same := len(columns) == int(batch.NumCols())
	for i, c := range columns {
		arrays[i], same = batch.Column(c), same && i == c
	}
	if same {
		batch.Retain()
		return batch
	}
	return array.NewRecordBatch(arrow.NewSchema(fieldsAt(batch.Schema(), columns), nil), arrays, batch.NumRows())
}
