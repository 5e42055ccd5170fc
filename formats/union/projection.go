package union

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A projection translates between the table and the members that have one column mapping. It turns
// a request to the table into a request to a file, and the file's batches into the table's.
type projection struct {
	table       *tableSchema
	fileRequest formats.Request

	output      *arrow.Schema // of the converted batches
	tableFields []int         // for each output column, its field of the table
	sources     []int         // for each output column, its column in the file's batches, or absent
	isIdentity  bool          // the file's batches already have the right columns and types
}

// newProjection translates req. output must be table.project(req.Fields); the caller passes it in
// so that all the batches of a scan share one schema.
func newProjection(table *tableSchema, mapping *columnMapping, req formats.Request, output *arrow.Schema) *projection {
	p := &projection{
		table: table, fileRequest: toFileRequest(table, mapping, req),
		output: output, tableFields: req.Fields, sources: make([]int, len(req.Fields)), isIdentity: true,
	}
	for i, field := range req.Fields {
		p.sources[i] = absent
		if mapping.has(field) {
			p.sources[i], _ = slices.BinarySearch(p.fileRequest.Fields, mapping.fileIndex[field])
		}
		if p.isIdentity {
			p.isIdentity = p.sources[i] == i && arrow.TypeEqual(mapping.inFile(field).Type, table.fields[field].Type)
		}
	}
	return p
}

// toFileRequest renumbers the fields of a request, and pushes down as much of its filter as is safe.
func toFileRequest(table *tableSchema, mapping *columnMapping, req formats.Request) formats.Request {
	fileReq := req
	fileReq.Fields = nil
	for _, field := range req.Fields {
		if mapping.has(field) {
			fileReq.Fields = append(fileReq.Fields, mapping.fileIndex[field])
		}
	}
	slices.Sort(fileReq.Fields)
	if req.MayMatch == nil {
		return fileReq
	}

	// The file's statistics hold for the table only if the conversion keeps the order of values.
	fileReq.MayMatch = func(parts int, fileBounds func(int) formats.Bounds) []bool {
		return req.MayMatch(parts, func(field int) formats.Bounds {
			if mapping.has(field) && column.KeepsOrder(mapping.inFile(field).Type, table.fields[field].Type) {
				return fileBounds(mapping.fileIndex[field])
			}
			return formats.Bounds{}
		})
	}

	// Select needs every tested field, in the table's types and order. Select is only an
	// optimization, so it is dropped if the file lacks a field, or has another type or order.
	fileReq.FilterFields = nil
	previous := absent
	for _, field := range req.FilterFields {
		index := mapping.fileIndex[field]
		if index == absent || index < previous || !arrow.TypeEqual(mapping.inFile(field).Type, table.fields[field].Type) {
			fileReq.Select, fileReq.FilterFields = nil, nil
			break
		}
		fileReq.FilterFields = append(fileReq.FilterFields, index)
		previous = index
	}
	return fileReq
}

// scan starts to read a member's file, and returns a cursor whose batches are the table's.
func (p *projection) scan(ctx context.Context, file formats.Table, member int) (formats.Cursor, error) {
	cursor, err := file.Scan(ctx, p.fileRequest)
	if err != nil {
		return nil, err
	}
	if p.isNarrow() {
		return &narrowCursor{Cursor: cursor, projection: p, member: member}, nil
	}
	return projectedCursor{Cursor: cursor, projection: p, member: member}, nil
}

// convert returns a batch of a member's file as a batch of the table. If a value does not fit the
// table's type, it returns the rows before that value, if there are any, together with the error.
func (p *projection) convert(member int, fileBatch arrow.RecordBatch) (arrow.RecordBatch, error) {
	rows := fileBatch.NumRows()
	if p.isIdentity {
		return array.NewRecordBatch(p.output, fileBatch.Columns(), rows), nil
	}
	mem := p.fileRequest.Allocator
	columns := make([]arrow.Array, len(p.sources))
	defer column.Release(columns)
	for i, source := range p.sources {
		var err error
		if field := p.tableFields[i]; source == absent {
			columns[i], err = p.table.constantColumn(mem, member, field, int(rows))
		} else {
			columns[i], err = column.Convert(mem, fileBatch.Column(source), p.table.fields[field].Type)
		}
		if badValue, ok := errors.AsType[*column.ValueError](err); ok {
			return p.convertUpTo(badValue, p.output.Field(i).Name, member, fileBatch)
		} else if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(p.output, columns, rows), nil
}

// convertUpTo converts the rows before a bad value, and returns them with the error for that value.
// If another column has a bad value in an earlier row, it stops at that one instead.
func (p *projection) convertUpTo(bad *column.ValueError, name string, member int, fileBatch arrow.RecordBatch) (arrow.RecordBatch, error) {
	parseErr := &connector.ParseError{File: p.table.paths.members[member].Path, Column: name, Cell: bad.Value, Reason: bad.Reason + "; " + sampleHint}
	if bad.Row == 0 {
		return nil, parseErr
	}
	before := fileBatch.NewSlice(0, bad.Row)
	defer before.Release()
	batch, earlierErr := p.convert(member, before)
	return batch, cmp.Or[error](earlierErr, parseErr)
}

// convertResult converts and releases what a file's job returned. A conversion error wins over
// decodeErr, which is about a later row.
func (p *projection) convertResult(member int, fileBatch arrow.RecordBatch, decodeErr error) (arrow.RecordBatch, error) {
	if fileBatch == nil {
		return nil, decodeErr
	}
	defer fileBatch.Release()
	batch, err := p.convert(member, fileBatch)
	return batch, cmp.Or(err, decodeErr)
}

// A projectedCursor wraps the cursor of a member's file. Each job converts the batch that it decodes.
type projectedCursor struct {
	formats.Cursor
	projection *projection
	member     int
}

func (c projectedCursor) Next() (formats.Job, error) {
	decode, err := c.Cursor.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		batch, err := decode()
		return c.projection.convertResult(c.member, batch, err)
	}, nil
}
