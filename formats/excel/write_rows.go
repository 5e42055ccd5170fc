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
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// An encoder turns batches into the rows of a sheet.
type encoder struct {
	columns   []columnWriter
	header    int64 // its line, or 0
	keepEmpty bool

	mu     sync.Mutex
	filled int64 // the last line that has a cell
	size   int64
}

var errEmptyRow = errors.New("a row with nothing to see would be skipped when it is read, unless keep_empty_rows is set")

func newEncoder(schema *arrow.Schema, o formats.Options) (text.Encoder, error) {
	columns, err := connector.ColumnsOf(schema)
	if err != nil {
		return text.Encoder{}, err
	}
	e := &encoder{header: 1, keepEmpty: o.KeepEmptyRows}
	if o.HeaderRow != nil {
		e.header = int64(*o.HeaderRow)
	}
	if e.filled = e.header; len(columns) > maxColumns || e.header > maxRows {
		return text.Encoder{}, connector.Errorf(connector.ErrInvalid, "a sheet has at most %d columns and %d rows", maxColumns, maxRows)
	}
	for i, c := range columns {
		respell, err := text.Respeller(o, c)
		if err != nil {
			return text.Encoder{}, err
		}
		e.columns = append(e.columns, columnWriter{c, string(appendColumn([]byte(`<c r="`), i+1)), respell, o.NullValues})
	}
	head, err := e.head()
	return text.Encoder{Header: head, Append: e.appendRows, Footer: e.footer}, err
}

// head returns the widths of the columns, without which a date shows as ####, and the header.
func (e *encoder) head() (dst []byte, err error) {
	dst = append(dst, "<cols>"...)
	for i, c := range e.columns {
		dst = fmt.Appendf(dst, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, c.width())
	}
	if dst = append(dst, "</cols><sheetData>"...); e.header == 0 {
		return dst, nil
	}
	line, seen := scalar.AppendInt(nil, e.header), map[string]bool{"": true}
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

func (e *encoder) appendRows(dst []byte, batch arrow.RecordBatch, first int64) (_ []byte, err error) {
	if first += e.header + 1; first+batch.NumRows()-1 > maxRows {
		return dst, fmt.Errorf("a sheet has at most %d rows, with its header; store these as Parquet or CSV", maxRows)
	}
	arrays, texts := batch.Columns(), make([]render.Func, batch.NumCols())
	for i, arr := range arrays {
		if texts[i], err = render.Text(arr); err != nil {
			return dst, fmt.Errorf("column %q: %w", e.columns[i].Name, err)
		}
	}
	var line, value []byte
	var filled int64
	for row := range int(batch.NumRows()) {
		line = scalar.AppendInt(line[:0], first+int64(row))
		dst = append(append(append(dst, `<row r="`...), line...), `">`...)
		readable := e.keepEmpty || len(arrays) == 1
		for i, arr := range arrays {
			if arr.IsNull(row) || arr.DataType().ID() == arrow.NULL {
				continue
			}
			value, filled = texts[i](value[:0], row), first+int64(row)
			readable = readable || len(bytes.TrimSpace(value)) > 0
			if dst, err = e.columns[i].appendCell(dst, line, value); err != nil {
				return dst, fmt.Errorf("column %q, line %s: %w", e.columns[i].Name, line, err)
			}
		}
		if dst = append(dst, "</row>"...); !readable {
			return dst, errEmptyRow
		}
	}
	return dst, e.count(filled, len(dst))
}

// count refuses a sheet that could not be read within the default limit.
func (e *encoder) count(filled int64, size int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	const otherParts = 2 << 20
	e.filled, e.size = max(e.filled, filled), e.size+int64(size)
	if limit := (connector.Limits{}).WithDefaults().WorkbookBytes; e.size > limit-otherParts {
		return fmt.Errorf("the workbook would unpack to more than %d bytes; store these rows as Parquet or CSV", limit)
	}
	return nil
}

func (e *encoder) footer(rows int64) (string, error) {
	switch {
	case e.filled == 0:
		return "", connector.Errorf(connector.ErrInvalid, "with no header and no values, the sheet would be empty")
	case e.filled < e.header+rows && !e.keepEmpty:
		return "", connector.Errorf(connector.ErrInvalid, "%w", errEmptyRow)
	}
	return "</sheetData></worksheet>", nil
}
