package cli

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/render"
)

// writeTable prints rows as a grid. If reading fails, it still prints the rows before the failure.
func writeTable(w io.Writer, rows array.RecordReader) error {
	var names []string
	var numeric []bool
	for _, f := range rows.Schema().Fields() {
		id := f.Type.ID()
		names = append(names, f.Name)
		numeric = append(numeric, arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id))
	}
	g := newGrid(w, names...)
	g.alignRight = numeric
	for rows.Next() {
		if err := g.addBatch(rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := g.flush(); err != nil {
		return err
	}
	return rows.Err()
}

func (g *grid) addBatch(batch arrow.RecordBatch) error {
	columns, cells := make([]func(row int) string, batch.NumCols()), make([]string, batch.NumCols())
	for i, values := range batch.Columns() {
		var err error
		if columns[i], err = formatColumn(values); err != nil {
			return err
		}
	}
	for row := range int(batch.NumRows()) {
		for i, text := range columns {
			cells[i] = text(row)
		}
		g.add(cells...)
	}
	if g.streaming {
		return g.flush()
	}
	return nil
}

// formatColumn formats all values of a column into one string, and returns a function that gives
// the text of a row. That text stays valid after the batch is released.
func formatColumn(values arrow.Array) (_ func(row int) string, err error) {
	var text render.Func
	if plain, ok := values.(*array.String); ok { // render.Text would refuse invalid UTF-8, which a file's name may have.
		text = func(dst []byte, row int) []byte { return append(dst, plain.Value(row)...) }
	} else if text, err = render.Text(values); err != nil {
		return nil, err
	}
	buf, ends := make([]byte, 0, 32*values.Len()), make([]int, values.Len()+1)
	for row := range values.Len() {
		if values.IsNull(row) {
			buf = append(buf, "NULL"...)
		} else {
			buf = text(buf, row)
			if string(buf[ends[row]:]) == "NULL" { // Quote the word, to tell it from a real NULL.
				buf = append(buf[:ends[row]], `"NULL"`...)
			}
		}
		ends[row+1] = len(buf)
	}
	all := string(buf)
	return func(row int) string { return all[ends[row]:ends[row+1]] }, nil
}
