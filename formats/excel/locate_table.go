package excel

import (
	"maps"
	"slices"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/text"
)

// locateTable finds the header and the range of the table in a sheet.
func (b *workbook) locateTable(sh sheet, notes []string) (*text.Source, error) {
	rows, err := b.firstRows(sh.part)
	if err != nil {
		return nil, err
	}
	options := b.pkg.Options
	headerRow := options.HeaderRow
	switch {
	case headerRow != nil && *headerRow > 0 && (len(rows) == 0 || rows[0].line != *headerRow):
		return nil, b.pkg.parseError("row %d of the sheet %q is empty, and so cannot be the header_row", *headerRow, sh.name)
	case len(rows) == 0 && (headerRow == nil || len(options.Columns) == 0):
		return nil, b.pkg.parseError("the sheet %q is empty", sh.name)
	}
	area := &tableRange{book: b, part: sh.part, firstLine: 1 + options.SkipRows}
	src := &text.Source{Body: split.Body{Input: b.pkg.Input, Sheet: area, SheetBytes: b.pkg.uncompressedSize}, Notes: notes}

	// Find the line on which the table starts, by the same rules as in a CSV file.
	head := toRecords(rows, usedColumns(rows))
	place := sniff.FindTable(head, options)
	src.SetPlacement(place)
	if !place.HasHeader {
		notes, err := sniff.CheckStillHeaderless(b.pkg.Input, head)
		if err != nil {
			return nil, err
		}
		src.Notes = append(src.Notes, notes...)
	}
	if headerRow == nil {
		area.firstLine = place.Line
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.line < area.firstLine })
	}

	// The table spans the columns that its first rows use.
	columns := usedColumns(rows)
	if !place.HasHeader && len(options.Columns) > 0 && (src.Options.ByPosition || len(columns) == 0) {
		// The positions of declared columns count from column A, even if that column is empty.
		columns = append(columns, 1, len(options.Columns))
	}
	area.firstColumn, area.lastColumn = slices.Min(columns), slices.Max(columns)
	src.Fields = area.width()
	if !place.HasHeader {
		src.SetPositionalNames(src.Fields)
		return src, nil
	}

	header, names := rows[0], make([]string, src.Fields)
	for _, c := range header.cells {
		if !header.isCellBlank(c) {
			names[c.column-area.firstColumn] = header.trimmed(c)
		}
	}
	area.firstLine = header.line + 1
	src.SetHeader(names)
	return src, nil
}

// firstRows returns the first rows of a sheet that are not blank. It starts at header_row, or below
// skip_rows, if one of those is set.
func (b *workbook) firstRows(part string) (rows []row, _ error) {
	reader, err := b.newRowReader(part)
	if err != nil {
		return nil, err
	}
	firstLine := 1 + b.pkg.Options.SkipRows
	if header := b.pkg.Options.HeaderRow; header != nil && *header > 0 {
		firstLine = *header
	}
	var count sniff.HeadCounter
	for size := 0; count.Rows() < sniff.HeadRecords && size <= b.pkg.Limits.RecordBytes; {
		r := reader.next()
		if r == nil {
			break
		}
		if !r.isBlank() && r.line >= firstLine {
			rows = append(rows, row{line: r.line, text: slices.Clone(r.text), cells: slices.Clone(r.cells)})
			size += len(r.text)
			count.Add(raw.NewRecord(r.line, []string{r.trimmed(r.cells[0])}))
		}
	}
	return rows, reader.err()
}

// usedColumns returns, in ascending order, the columns in which any of the rows is not blank.
func usedColumns(rows []row) []int {
	used := map[int]bool{}
	for _, r := range rows {
		for _, c := range r.cells {
			if !r.isCellBlank(c) {
				used[c.column] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// toRecords returns some columns of rows as a CSV file would have them. Each gap between rows
// becomes one blank record.
func toRecords(rows []row, columns []int) (records []raw.Record) {
	for i, r := range rows {
		if i > 0 && r.line > rows[i-1].line+1 {
			records = append(records, raw.NewRecord(r.line-1, make([]string, len(columns))))
		}
		values, cells := make([]string, len(columns)), make([]raw.Cell, len(columns))
		for _, c := range r.cells {
			if at, used := slices.BinarySearch(columns, c.column); used {
				values[at], cells[at] = r.trimmed(c), c.Cell
			}
		}
		record := raw.NewRecord(r.line, values)
		record.Cells = cells
		records = append(records, record)
	}
	return records
}
