package plans

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// RequestColumns asks the parser behind rows, if there is one, to parse each column as the type
// that it has in the destination. declared names the columns whose type the user declared.
//
// The caller reads the result in place of rows, with which it shares a reference count. Reading
// fails at a code such as 007 if its column is numeric and not declared, since the zeros would be lost.
func RequestColumns(rows array.RecordReader, columns connector.Columns, declared []string) (array.RecordReader, error) {
	requests := make([]connector.TypeRequest, len(columns))
	for i, c := range columns {
		requests[i] = connector.TypeRequest{Column: c.Name, Type: c.Type, Strict: !slices.Contains(declared, c.Name)}
	}
	if err := connector.RequestTypes(rows, requests...); err != nil {
		return nil, err
	}
	return guardConversions(rows, columns, declared), nil
}

// RequestKeys is [RequestColumns] for the keys of a delete. It asks only for strings, since a key
// that another type cannot hold matches nothing, and must not fail the read.
func RequestKeys(keys array.RecordReader, columns connector.Columns, declared []string) (array.RecordReader, error) {
	stringColumns := slices.DeleteFunc(slices.Clone(columns), func(c connector.Column) bool { return c.Type != connector.String })
	if _, err := RequestColumns(keys, stringColumns, declared); err != nil {
		return nil, err
	}
	return guardConversions(keys, columns, declared), nil
}

// KeepKeysAsText asks for the text of each key column of a new table that is not declared, and was
// inferred to hold fractions. As numbers, 1.10 and 1.1 would be the same key.
func KeepKeysAsText(rows array.RecordReader, key, declared []string) error {
	var requests []connector.TypeRequest
	for _, name := range key {
		if HasFraction(typeIn(rows.Schema(), name)) && !slices.Contains(declared, name) {
			requests = append(requests, connector.TypeRequest{Column: name, Type: connector.String}) // It affects only inferred columns.
		}
	}
	return connector.RequestTypes(rows, requests...)
}

// CheckKeyTypes refuses rows that give a fractional number for a key column that is a string in the
// table. Such a number can be formatted in several ways, so the key 1.10 would match the row "1.1".
func CheckKeyTypes(rows, table *arrow.Schema, key []string) error {
	for _, field := range rows.Fields() {
		given, _ := connector.TypeOf(field.Type)
		if HasFraction(given) && slices.Contains(key, field.Name) && typeIn(table, field.Name) == connector.String {
			return connector.Errorf(connector.ErrInvalid, "the key column %q is a string in the table and %s in the rows; give it as a string", field.Name, given)
		}
	}
	return nil
}

// HasFraction reports whether t is a type of numbers that need not be whole.
func HasFraction(t connector.Type) bool {
	isFractionalDecimal := t.Kind() == connector.KindDecimal && t.Scale() > 0
	return t == connector.Float64 || isFractionalDecimal
}

// ComesAsText reports whether a column of rows is a string, or has a type that was inferred from text.
func ComesAsText(rows *arrow.Schema, name string) bool {
	_, isInferred := inferred.Columns(rows)[name]
	return isInferred || typeIn(rows, name) == connector.String
}

// typeIn returns the type of a column, or the zero Type if it is missing or has none.
func typeIn(schema *arrow.Schema, name string) (t connector.Type) {
	if at := schema.FieldIndices(name); len(at) > 0 {
		t, _ = connector.TypeOf(schema.Field(at[0]).Type)
	}
	return t
}

// guardConversions adds the check for codes to the columns that are still strings although their
// destination is numeric. No parser has checked those columns, and the caller is about to convert them.
func guardConversions(rows array.RecordReader, columns connector.Columns, declared []string) array.RecordReader {
	var guardedColumns connector.Columns
	for _, c := range columns {
		isNumber := c.Type == connector.Int64 || c.Type == connector.Float64 || c.Type.Kind() == connector.KindDecimal
		if !isNumber || typeIn(rows.Schema(), c.Name) != connector.String {
			continue
		}
		if reader, ok := rows.(*connector.Reader); ok {
			reader.MarkConverted(c.Name)
		}
		if !slices.Contains(declared, c.Name) {
			guardedColumns = append(guardedColumns, c)
		}
	}
	if len(guardedColumns) == 0 {
		return rows
	}
	return &codeGuard{RecordReader: rows, columns: guardedColumns}
}

// A codeGuard passes batches on, and fails at the first code in a string column that is to become numbers.
// A code is text such as 007, which parses as a number but would lose characters by the conversion.
type codeGuard struct {
	array.RecordReader
	columns    connector.Columns
	rowsBefore int64 // how many rows came before the current batch
	err        error
}

func (g *codeGuard) Next() bool {
	if g.err != nil || !g.RecordReader.Next() {
		return false
	}
	batch := g.RecordBatch()
	for _, c := range g.columns {
		index := batch.Schema().FieldIndices(c.Name)[0]
		if g.err = g.check(c, batch.Column(index)); g.err != nil {
			return false
		}
	}
	g.rowsBefore += batch.NumRows()
	return true
}

func (g *codeGuard) Err() error { return cmp.Or(g.err, g.RecordReader.Err()) }

func (g *codeGuard) check(c connector.Column, values arrow.Array) error {
	format, err := render.Text(values)
	if err != nil {
		return err
	}
	var text []byte
	for row := range values.Len() {
		if values.IsNull(row) {
			continue
		}
		text = format(text[:0], row)
		if !scalar.StartsLikeCode(text) && !scalar.IsLetteredCode(text) {
			continue
		}
		if _, isNumber := scalar.FractionDigits(text, '.'); isNumber { // Other text is left for the conversion to judge.
			reason := fmt.Sprintf("may be a code, whose digits the table's type %s would lose; %s", c.Type, inferred.CodeAdvice(c.Name, c.Type.String()))
			return &column.ValueError{Row: g.rowsBefore + int64(row), Column: c.Name, Value: string(text), Reason: reason}
		}
	}
	return nil
}
