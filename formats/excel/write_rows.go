package excel

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A sheetEncoder encodes batches as the rows of a worksheet. appendRows may be called concurrently.
type sheetEncoder struct {
	columns    []columnWriter
	headerLine int64 // 0 if there is no header
	keepEmpty  bool

	mu             sync.Mutex
	lastFilledLine int64 // the last line that has a cell
	size           int64 // of all the XML so far
}

var errEmptyRow = errors.New("a row whose cells are all blank would be skipped when it is read, unless keep_empty_rows is set")

func newSheetEncoder(schema *arrow.Schema, o formats.Options) (encode.Encoder, error) {
	columns, err := connector.ColumnsOf(schema)
	if err != nil {
		return encode.Encoder{}, err
	}
	e := &sheetEncoder{headerLine: 1, keepEmpty: o.KeepEmptyRows}
	if o.HeaderRow != nil {
		e.headerLine = int64(*o.HeaderRow)
	}
	e.lastFilledLine = e.headerLine
	if len(columns) > maxColumns || e.headerLine > maxRows {
		return encode.Encoder{}, connector.Errorf(connector.ErrInvalid, "a sheet has at most %d columns and %d rows", maxColumns, maxRows)
	}
	for i, c := range columns {
		reformat, err := encode.Reformatter(o, c)
		if err != nil {
			return encode.Encoder{}, err
		}
		tagStart := string(appendColumnName([]byte(`<c r="`), i+1))
		e.columns = append(e.columns, columnWriter{Column: c, tagStart: tagStart, reformat: reformat, nullValues: o.NullValues})
	}
	header, err := e.encodeHeader()
	return encode.Encoder{Header: header, Append: e.appendRows, Footer: e.footer}, err
}

// encodeHeader returns the XML before the data rows: the column widths and the header row. Without
// the widths, a spreadsheet shows a date as ####.
func (e *sheetEncoder) encodeHeader() (dst []byte, err error) {
	dst = append(dst, "<cols>"...)
	for i, c := range e.columns {
		dst = fmt.Appendf(dst, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, c.width())
	}
	dst = append(dst, "</cols><sheetData>"...)
	if e.headerLine == 0 {
		return dst, nil
	}
	line, seen := scalar.AppendInt(nil, e.headerLine), map[string]bool{"": true} // A blank name is refused like a duplicate.
	dst = fmt.Appendf(dst, `<row r="%s">`, line)
	for _, c := range e.columns {
		name := strings.TrimSpace(c.Name)
		if dst, err = c.appendText(dst, line, []byte(strings.ToValidUTF8(c.Name, ""))); err != nil || seen[name] {
			return nil, connector.Errorf(connector.ErrInvalid, "the column name %.100q is blank, repeated or too long", c.Name)
		}
		seen[name] = true
	}
	return append(dst, "</row>"...), nil
}

// appendRows appends the rows of a batch. firstRow is the number of rows in all earlier batches.
func (e *sheetEncoder) appendRows(dst []byte, batch arrow.RecordBatch, firstRow int64) (_ []byte, err error) {
	firstLine := e.headerLine + 1 + firstRow
	if firstLine+batch.NumRows()-1 > maxRows {
		return dst, fmt.Errorf("a sheet has at most %d rows, with its header; store these as Parquet or CSV", maxRows)
	}
	arrays, renderers := batch.Columns(), make([]render.Func, batch.NumCols())
	for i, arr := range arrays {
		if renderers[i], err = render.Text(arr); err != nil {
			return dst, fmt.Errorf("column %q: %w", e.columns[i].Name, err)
		}
	}
	var line, value []byte
	var lastFilledLine int64
	for row := range int(batch.NumRows()) {
		line = scalar.AppendInt(line[:0], firstLine+int64(row))
		dst = append(append(append(dst, `<row r="`...), line...), `">`...)
		readsBack := e.keepEmpty || len(arrays) == 1
		for i, arr := range arrays {
			if arr.IsNull(row) || arr.DataType().ID() == arrow.NULL {
				continue
			}
			value, lastFilledLine = renderers[i](value[:0], row), firstLine+int64(row)
			readsBack = readsBack || len(bytes.TrimSpace(value)) > 0
			if dst, err = e.columns[i].appendCell(dst, line, value); err != nil {
				return dst, fmt.Errorf("column %q, line %s: %w", e.columns[i].Name, line, err)
			}
		}
		dst = append(dst, "</row>"...)
		if !readsBack {
			return dst, errEmptyRow
		}
	}
	return dst, e.recordBatch(lastFilledLine, len(dst))
}

// recordBatch adds an encoded batch to the totals. It fails once the workbook is too large to be read
// within the default limit.
func (e *sheetEncoder) recordBatch(lastFilledLine int64, size int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	const otherPartsSize = 2 << 20 // an allowance for the header and the parts other than the sheet
	e.lastFilledLine, e.size = max(e.lastFilledLine, lastFilledLine), e.size+int64(size)
	if limit := (connector.Limits{}).WithDefaults().WorkbookBytes; e.size > limit-otherPartsSize {
		return fmt.Errorf("the workbook would unpack to more than %d bytes; store these rows as Parquet or CSV", limit)
	}
	return nil
}

// footer returns the XML after the rows. It fails if the sheet would not read back with all its rows.
func (e *sheetEncoder) footer(rows int64) (string, error) {
	switch {
	case e.lastFilledLine == 0:
		return "", connector.Errorf(connector.ErrInvalid, "with no header and no values, the sheet would be empty")
	case e.lastFilledLine < e.headerLine+rows && !e.keepEmpty:
		return "", connector.Errorf(connector.ErrInvalid, "%w", errEmptyRow)
	}
	return "</sheetData></worksheet>", nil
}
