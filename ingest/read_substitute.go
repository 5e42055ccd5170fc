package ingest

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// substitute applies [Field.Substitute] to some cells.
func substitute(cells *array.String, substitutes map[string]string) *array.String {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range cells.Len() {
		cell, valid := "", cells.IsValid(row)
		if valid {
			cell = cells.Value(row)
		}
		if other, ok := substitutes[cell]; ok {
			cell, valid = other, other != ""
		}
		if valid {
			b.Append(cell)
		} else {
			b.AppendNull()
		}
	}
	return b.NewStringArray()
}

// parseCells converts text to a type. It reads the cells as a CSV file with one declared column, so that
// it accepts exactly the notations that such a file may use.
func (r *fileReader) parseCells(ctx context.Context, cells *array.String, name string, t connector.Type) (arrow.Array, error) {
	var text bytes.Buffer
	for row := range cells.Len() {
		if cells.IsValid(row) {
			text.WriteString(`"` + strings.ReplaceAll(cells.Value(row), `"`, `""`) + `"`)
		}
		text.WriteString(",.\n") // A second field keeps a NULL from being a blank line.
	}
	dateFormat := formats.ByColumn{name: cmp.Or(r.cfg.fieldFor(name).DateFormat, r.cfg.DateFormat.For(name))}
	siblings := formats.Siblings{DecimalCommas: true} // The other columns cannot show that 1.234 has a decimal point.
	options := formats.Options{
		Columns: connector.Columns{{Name: name, Type: t}}, ByPosition: true, HeaderRow: new(0), Separator: ",", QuotedNulls: new(true),
		Sample: sampleAllRows, DateFormat: dateFormat, DecimalMark: r.cfg.DecimalMark, Timezone: r.cfg.Timezone,
	}
	input := formats.Input{File: bytes.NewReader(text.Bytes()), Limits: r.cfg.opts.Limits, Siblings: siblings, Options: options}
	table, err := formats.Open(ctx, csv.Format{}, input)
	if err != nil {
		return nil, err
	}
	rows, err := formats.Read(ctx, table, connector.Scan{Columns: []string{name}}, connector.RunOptions{}, connector.Origin{})
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	var parts []arrow.Array
	defer func() { column.Release(parts) }()
	for rows.Next() {
		part := rows.RecordBatch().Column(0)
		part.Retain()
		parts = append(parts, part)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return array.Concatenate(parts, memory.DefaultAllocator)
}
