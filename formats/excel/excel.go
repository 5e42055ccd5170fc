// Package excel reads one sheet of an .xlsx workbook as a table, and writes a
// table as a new workbook.
//
// A sheet is read like a CSV file, by the same code, except that each cell has a
// type of its own. Its XML is streamed into rows, whose numbers and dates are
// spelled out in full; only the workbook's shared strings are held.
package excel

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// Format is the [formats.Format] of .xlsx workbooks.
type Format struct {
	bufferSize int // for tests
}

// Open finds the sheet, its header and the types of its columns.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	if err := text.CheckRows(in.Options); err != nil {
		return nil, err
	}
	book, err := f.openWorkbook(in)
	if err != nil {
		return nil, err
	}
	chosen, notes, err := book.choose(in.Options.Sheet)
	if err != nil {
		return nil, err
	}
	if err := book.loadValues(ctx); err != nil {
		return nil, err
	}
	src, err := book.source(chosen, notes)
	if err != nil {
		return nil, err
	}
	t, err := text.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	return sheetTable{Table: t, Reparser: t, rows: t, book: book, sheet: chosen}, nil
}

// A sheetTable has only those abilities of a text table that a sheet has. It is no [formats.Editor].
type sheetTable struct {
	formats.Table
	formats.Reparser

	rows  *text.Table // the same table
	book  *workbook
	sheet sheet
}

// Legacy is the [formats.Format] of files named .xls. It reads those that are
// .xlsx workbooks within, and says what the others are.
type Legacy struct{ Format }

// Write fails with [connector.ErrUnsupported].
func (Legacy) Write(context.Context, formats.Output, array.RecordReader) (int64, error) {
	return 0, connector.Errorf(connector.ErrUnsupported, "an .xls workbook cannot be written; name the file .xlsx")
}
