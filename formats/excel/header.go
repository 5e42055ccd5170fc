package excel

import (
	"bytes"
	"maps"
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
)

// source finds where in a sheet the table is.
func (b *workbook) source(sh sheet, notes []string) (*text.Source, error) {
	rows, err := b.firstRows(sh.part)
	if err != nil {
		return nil, err
	}
	o := b.Options
	src := &text.Source{Input: b.Input, SheetBytes: b.unpacked, Notes: notes}
	g := &grid{workbook: b, part: sh.part, top: 1 + o.SkipRows}
	src.Sheet = g
	switch {
	case o.HeaderRow != nil && *o.HeaderRow > 0 && (len(rows) == 0 || rows[0].line != *o.HeaderRow):
		return nil, b.parseError("row %d of the sheet %q is empty, and so cannot be the header_row", *o.HeaderRow, sh.name)
	case len(rows) == 0 && (o.HeaderRow == nil || len(o.Columns) == 0):
		return nil, b.parseError("the sheet %q is empty", sh.name)
	}
	head := records(rows, usedColumns(rows))
	place := text.FindTable(head, o)
	src.Place(place)
	if !place.HasHeader {
		notes, err := text.CheckStillHeaderless(b.Input, head)
		if err != nil {
			return nil, err
		}
		src.Notes = append(src.Notes, notes...)
	}
	if o.HeaderRow == nil {
		g.top = place.Line
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.line < g.top })
	}
	columns := usedColumns(rows)
	if !place.HasHeader && len(o.Columns) > 0 && (src.Options.ByPosition || len(columns) == 0) {
		columns = append(columns, 1, len(o.Columns)) // Their places count from column A, even if that is empty.
	}
	g.left, g.right = slices.Min(columns), slices.Max(columns)
	src.Fields = g.right - g.left + 1
	if !place.HasHeader {
		src.SetPlaceNames(src.Fields)
		return src, nil
	}
	header := make([]string, src.Fields)
	for _, c := range rows[0].cells {
		if !rows[0].isBlank(c) {
			header[c.column-g.left] = rows[0].trimmed(c)
		}
	}
	g.top = rows[0].line + 1
	src.SetHeader(header)
	return src, nil
}

// firstRows returns rows that are not blank, from header_row or below skip_rows if those are set.
func (b *workbook) firstRows(part string) (rows []row, _ error) {
	reader, err := b.rows(part)
	if err != nil {
		return nil, err
	}
	top := 1 + b.Options.SkipRows
	if header := b.Options.HeaderRow; header != nil && *header > 0 {
		top = *header
	}
	var count text.HeadCounter
	for size := 0; count.Rows() < text.HeadRecords && size <= b.Limits.RecordBytes; {
		r := reader.next()
		if r == nil {
			break
		}
		if !r.blank() && r.line >= top {
			rows, size = append(rows, row{r.line, slices.Clone(r.text), slices.Clone(r.cells)}), size+len(r.text)
			count.Add(text.NewRecord(r.line, []string{r.trimmed(r.cells[0])}))
		}
	}
	return rows, reader.err()
}

func (r *row) trimmed(c placedCell) string { return string(bytes.TrimSpace(c.In(r.text))) }

// usedColumns returns, in order, those in which a row has something.
func usedColumns(rows []row) []int {
	used := map[int]bool{}
	for _, r := range rows {
		for _, c := range r.cells {
			if !r.isBlank(c) {
				used[c.column] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// records returns some columns of rows as a CSV file would have them, with one
// blank record for each gap.
func records(rows []row, columns []int) (all []text.Record) {
	for i, r := range rows {
		if i > 0 && r.line > rows[i-1].line+1 {
			all = append(all, text.NewRecord(r.line-1, make([]string, len(columns))))
		}
		values, cells := make([]string, len(columns)), make([]text.Cell, len(columns))
		for _, c := range r.cells {
			if at, used := slices.BinarySearch(columns, c.column); used {
				values[at], cells[at] = r.trimmed(c), c.Cell
			}
		}
		record := text.NewRecord(r.line, values)
		record.Cells = cells
		all = append(all, record)
	}
	return all
}
