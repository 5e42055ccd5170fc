package excel

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/text"
)

// Format is the [formats.Format] of .xlsx workbooks.
type Format struct {
	bufferSize int // the initial size of the XML scanner's buffer; only tests set it
}

// Open finds the sheet, its header and the types of its columns.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	if err := text.CheckRowOptions(in.Options); err != nil {
		return nil, err
	}
	book, err := f.openWorkbook(in)
	if err != nil {
		return nil, err
	}
	chosen, notes, err := book.chooseSheet(in.Options.Sheet)
	if err != nil {
		return nil, err
	}
	if err := book.loadStylesAndStrings(ctx); err != nil {
		return nil, err
	}
	src, err := book.locateTable(chosen, notes)
	if err != nil {
		return nil, err
	}
	t, err := text.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	return sheetTable{Table: t, Reparser: t, rows: t, body: &src.Body, book: book, sheet: chosen}, nil
}

// A sheetTable exposes only those methods of a [text.Table] that apply to a sheet. In particular,
// it is not a [formats.Editor].
type sheetTable struct {
	formats.Table
	formats.Reparser

	rows  *text.Table // the same table, with all its methods
	body  *split.Body // where its rows are
	book  *workbook
	sheet sheet
}

var _ formats.PartialReader = sheetTable{}

// UnreadParts implements [formats.PartialReader]. It lists what the table leaves out of its own
// sheet, and every other sheet that has data.
func (t sheetTable) UnreadParts() ([]string, error) {
	parts, err := t.rows.UnreadParts()
	if err != nil {
		return nil, err
	}
	headerRow := t.body.Options.HeaderRow
	if area, ok := t.body.Sheet.(*tableRange); ok && area.firstLine > 1 && (headerRow == nil || *headerRow == 0) {
		parts = append(parts, fmt.Sprintf("the lines above line %d", area.firstLine))
	}
	withData, err := t.book.sheetsContaining(dataElements...)
	for _, other := range withData {
		if other.isWorksheet && other.name != t.sheet.name {
			parts = append(parts, fmt.Sprintf("the sheet %q", other.name))
		}
	}
	return parts, err
}

// Legacy is the [formats.Format] of files named .xls. It reads such a file if the file is really an
// .xlsx workbook. Otherwise its error says what the file is.
type Legacy struct{ Format }

// Write fails with [connector.ErrUnsupported].
func (Legacy) Write(context.Context, formats.Output, array.RecordReader) (int64, error) {
	return 0, connector.Errorf(connector.ErrUnsupported, "an .xls workbook cannot be written; name the file .xlsx")
}
