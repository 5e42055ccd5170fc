package text

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A tableColumn is a field of the file together with the way it is read.
type tableColumn struct {
	decode.Format
	name     string
	field    int  // its position in the file, which may differ from that in the schema
	declared bool // the user gave its type
}

// listColumns returns the columns of a source in the order of the schema. Each has the type that
// is declared or that earlier files had, or else the zero Type. The declared columns take the
// positions of their fields, but keep the order in which they were declared.
func listColumns(s *Source) (columns []tableColumn, notes []string, err error) {
	fields, err := s.declaredFields()
	if err != nil {
		return nil, nil, err
	}
	earlierTypes := map[string]connector.Type{}
	for _, c := range s.Options.Inferred {
		earlierTypes[c.Name] = c.Type
	}

	columns = make([]tableColumn, len(s.Names))
	for field, name := range s.Names {
		isDefined := slices.Contains(s.Options.Defined, name)
		format := decode.Format{Type: earlierTypes[name], Inferred: !isDefined}
		columns[field] = tableColumn{Format: format, name: name, field: field, declared: isDefined}
	}
	for i, position := range slices.Sorted(slices.Values(fields)) {
		c := s.Options.Columns[i]
		if err := c.Type.Validate(); err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		columns[position] = tableColumn{Format: decode.Format{Type: c.Type}, name: c.Name, field: fields[i], declared: true}
	}

	if s.Options.ByPosition { // A declared name may now be the same as that of a later field.
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = c.name
		}
		names, notes = uniqueNames(names)
		for i, name := range names {
			columns[i].name = name
		}
	}
	return columns, notes, nil
}

// cells returns the column's cells in a block, with null_values and quoted_nulls applied.
func (c tableColumn) cells(s *Source, b *raw.Block) *raw.Column {
	cells := s.Column(b, c.field)
	if len(s.Options.NullValues) > 0 {
		keepQuoted := c.QuotesPreventNull(s.JSON) && !s.QuotedNulls && s.Sheet == nil
		cells.SetNullValues(s.Options.NullValues, keepQuoted)
	}
	if s.QuotedNulls {
		cells.SetNullValues([]string{""}, false)
	}
	return cells
}

// cellsToProfile returns the cells from which the column's type and format are inferred.
func (c tableColumn) cellsToProfile(s *Source, b *raw.Block) *raw.Column {
	cells := c.cells(s, b)
	if s.Sheet != nil {
		// In a declared column of a sheet, only the text cells have a format to be found.
		cells.QuotedIsText = !c.declared
		cells.SetNullWhere(func(_ int, cell raw.Cell) bool {
			return cell.Size&raw.Unreadable != 0 || c.declared && !cell.IsQuoted()
		})
	}
	return cells
}

// decode decodes the column in a block, and also returns the cells that it decoded. It adds
// faults to b only for the cells of a sheet whose own types rule them out.
func (c tableColumn) decode(s *Source, b *raw.Block, dt arrow.DataType, mem memory.Allocator) (*raw.Column, decode.Result) {
	cells := c.cells(s, b)
	if s.Sheet != nil {
		c.prepareSheetCells(s.Sheet, b, cells)
	}
	options := decode.Options{Allocator: mem, MaxDepth: s.Limits.Depth, Amounts: c.declared && c.IsNumeric()}
	return cells, decode.Column(cells, c.Format, dt, options)
}

// fault returns the fault for one of the column's cells.
func (c tableColumn) fault(row raw.Span, cell []byte, why explanation) raw.Fault {
	return raw.Fault{
		Span: row, Column: c.name, Field: c.field, Cell: string(cell),
		Reason: why.reason, InferredType: why.inferredType, HintStart: why.hintStart,
	}
}
