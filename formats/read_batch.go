package formats

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Each batch goes through three steps: it is decoded, filtered, and converted to the output types.
// A step that fails passes on the rows before the failure. An error from a later step is therefore
// about an earlier row, and takes precedence.

// jobs wraps each job of cursor so that it also filters and converts its batch, while the batch
// is still in the CPU's cache.
func (p *readPlan) jobs(cursor Cursor) parallel.Source[arrow.RecordBatch] {
	return func() (_ Job, err error) {
		defer fault.Recover(connector.ErrParse, &err)
		decode, err := cursor.Next()
		return func() (arrow.RecordBatch, error) { return p.runJob(decode) }, err
	}
}

func (p *readPlan) runJob(decode Job) (_ arrow.RecordBatch, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	decoded, decodeErr := decode()
	if decoded == nil {
		return nil, decodeErr
	}
	defer decoded.Release()
	batch, err := p.filterAndConvert(decoded)
	if valueErr, ok := errors.AsType[*column.ValueError](err); ok {
		err = &connector.ParseError{File: p.tableName, Column: valueErr.Column, Cell: valueErr.Value, Reason: valueErr.Reason}
	}
	return batch, cmp.Or(err, decodeErr)
}

func (p *readPlan) filterAndConvert(decoded arrow.RecordBatch) (arrow.RecordBatch, error) {
	filtered, filterErr := p.applyFilter(decoded)
	if filtered == nil {
		return nil, filterErr
	}
	defer filtered.Release()
	converted, convertErr := column.ConvertBatch(p.mem, filtered, p.output.schema)
	return converted, cmp.Or(convertErr, filterErr)
}

// applyFilter returns the output columns of the rows that match, or nil if none does.
func (p *readPlan) applyFilter(decoded arrow.RecordBatch) (arrow.RecordBatch, error) {
	if p.filter == nil {
		return selectColumns(decoded, p.output.columns), nil
	}
	input := selectColumns(decoded, p.filterInput.columns)
	defer input.Release()
	rows, err := p.matchingRows(input)
	if len(rows) == 0 {
		return nil, err
	}
	output := selectColumns(decoded, p.output.columns)
	if len(rows) == int(output.NumRows()) {
		return output, err
	}
	defer output.Release()
	return column.TakeBatch(p.mem, output, rows), err
}

// matchingRows evaluates the filter on input, which has the filter's columns in their native types.
// If it fails, it also returns the matching rows before the failure.
func (p *readPlan) matchingRows(input arrow.RecordBatch) ([]int32, error) {
	converted, convertErr := column.ConvertBatch(p.mem, input, p.filterInput.schema)
	if converted == nil {
		return nil, convertErr
	}
	defer converted.Release()
	rows, err := p.filter.SelectColumns(p.mem, converted.Columns(), int(converted.NumRows()))
	return rows, cmp.Or(err, convertErr)
}

// mayMatchFunc returns the plan's [Request.MayMatch].
func (p *readPlan) mayMatchFunc(native, declared *arrow.Schema) func(int, func(int) Bounds) []bool {
	return func(parts int, bounds func(field int) Bounds) []bool {
		return p.filter.MayMatch(p.mem, parts, func(field int) predicate.Bounds {
			// The statistics are of no use if the declared type sorts differently, as "10" comes before "9".
			if !column.KeepsOrder(native.Field(field).Type, declared.Field(field).Type) {
				return predicate.Bounds{}
			}
			return predicate.Bounds(bounds(field))
		})
	}
}

// selectFunc returns the plan's [Request.Select]. That function cannot return an error, so when
// the filter fails it selects every row. applyFilter then meets the same error, and reports it.
func (p *readPlan) selectFunc(native *arrow.Schema) func([]arrow.Array, int) []int32 {
	fields := p.filter.Fields()
	schema := selectFields(native, fields)
	return func(inSchemaOrder []arrow.Array, numRows int) []int32 {
		inFilterOrder := make([]arrow.Array, len(fields))
		for i, field := range fields {
			inFilterOrder[i] = inSchemaOrder[slices.Index(p.request.FilterFields, field)]
		}
		input := array.NewRecordBatch(schema, inFilterOrder, int64(numRows))
		defer input.Release()
		rows, err := p.matchingRows(input)
		if err != nil {
			rows = make([]int32, numRows)
			for i := range rows {
				rows[i] = int32(i)
			}
		}
		return rows
	}
}
