package encode

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A Formatter prepares columns for an [Encoder]. It converts a column with a decimal comma or
// a date_format to strings, and rejects values that would not read back.
type Formatter struct {
	NullValues []string
	JSON       bool
	// ExactDates rejects a date that its date_format cannot represent. By default, such a date
	// is written in ISO 8601.
	ExactDates bool
}

// formatsOf returns the format that the options give each column.
func formatsOf(columns connector.Columns, o formats.Options, isJSON bool) ([]decode.Format, error) {
	zone, err := datefmt.LoadZone(o.Timezone)
	if err != nil {
		return nil, err
	}
	all := make([]decode.Format, len(columns))
	for i, c := range columns {
		if all[i], err = decode.FormatFromOptions(o, c.Name, isJSON); err != nil {
			return nil, err
		}
		all[i].Type, all[i].Dates.Zone = c.Type, zone
	}
	return all, nil
}

// Wrap returns a function that formats each column of a batch, and then calls appendRecords.
// Any failure is caused by a value, so its error matches [connector.ErrInvalid].
func (f Formatter) Wrap(appendRecords AppendFunc, columnFormats []decode.Format) AppendFunc {
	return func(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error) {
		formatted, err := f.formatBatch(batch, columnFormats)
		if err != nil {
			return dst, err
		}
		defer formatted.Release()
		if dst, err = appendRecords(dst, formatted, firstRow); err != nil {
			return dst, connector.Errorf(connector.ErrInvalid, "%v", err)
		}
		return dst, nil
	}
}

func (f Formatter) formatBatch(batch arrow.RecordBatch, columnFormats []decode.Format) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, batch.NumCols())
	defer column.Release(columns)
	for i, arr := range batch.Columns() {
		var err error
		if columns[i], err = f.Format(arr, columnFormats[i]); err != nil {
			return nil, ColumnError(batch.ColumnName(i), err)
		}
	}
	schema := batch.Schema()
	if !slices.Equal(columns, batch.Columns()) {
		fields := schema.Fields()
		for i := range fields {
			fields[i].Type = columns[i].DataType()
		}
		schema = arrow.NewSchema(fields, nil)
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
}

// ColumnError returns the error for a value of the named column that cannot be written.
func ColumnError(name string, err error) error {
	return connector.Errorf(connector.ErrInvalid, "column %q: %v", name, err)
}

// Format returns the array to encode in place of arr, which is often arr itself.
// The caller must release the result.
func (f Formatter) Format(arr arrow.Array, format decode.Format) (arrow.Array, error) {
	if dictionary, ok := arr.DataType().(*arrow.DictionaryType); ok {
		values, err := column.Convert(memory.DefaultAllocator, arr, dictionary.ValueType)
		if err != nil {
			return nil, err
		}
		defer values.Release()
		return f.Format(values, format)
	}
	if list, ok := arr.(*array.List); ok {
		arr = withOwnElements(list)
		defer arr.Release()
	}
	if err := checkNoJSONNull(arr, 0, arr.Len(), f.JSON); err != nil {
		return nil, err
	}

	if reformat := reformatter(format); reformat != nil {
		return f.reformatAll(arr, format, reformat)
	}
	// CSV can quote a string that null_values lists. Any other such value would read back as NULL.
	canQuote := !f.JSON && format.QuotesPreventNull(false)
	if len(f.NullValues) > 0 && !canQuote {
		if err := f.checkNoNullValue(arr); err != nil {
			return nil, err
		}
	}
	arr.Retain()
	return arr, nil
}

// reformatAll converts arr to strings with reformat.
func (f Formatter) reformatAll(arr arrow.Array, format decode.Format, reformat func([]byte) []byte) (arrow.Array, error) {
	isExact := f.ExactDates && format.IsTemporal()
	if isExact {
		reformat = format.Dates.FromISO
	}
	defaultText, err := render.Text(arr)
	if err != nil {
		return nil, err
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()

	var value []byte
	for row := range arr.Len() {
		if arr.IsNull(row) {
			builder.AppendNull()
			continue
		}
		value = reformat(defaultText(value[:0], row))
		if value == nil && isExact {
			return nil, fmt.Errorf("%s would not read back as the same value from the date_format %q; "+
				"use a format that holds all of it (%%y means 1969 to 2068, and %%Y any year), or format it as text with strftime in a query",
				defaultText(nil, row), format.Dates.Layout.Option())
		}
		if value == nil || raw.IsNullValue(f.NullValues, value) {
			return nil, misreadError(defaultText(nil, row))
		}
		builder.BinaryBuilder.Append(value)
	}
	return builder.NewArray(), nil
}

// checkNoNullValue fails if the text of some value of arr is listed in null_values.
func (f Formatter) checkNoNullValue(arr arrow.Array) error {
	defaultText, err := render.Text(arr)
	if err != nil {
		return err
	}
	var value []byte
	for row := range arr.Len() {
		if arr.IsNull(row) {
			continue
		}
		value = defaultText(value[:0], row)
		if raw.IsNullValue(f.NullValues, value) {
			return misreadError(value)
		}
	}
	return nil
}

func misreadError(value []byte) error {
	return fmt.Errorf("%s would not read back, given null_values and date_format", value)
}

// reformatter returns a function that converts the default text of a value to the text that
// the format requires, or nil if the two are the same.
func reformatter(f decode.Format) func([]byte) []byte {
	switch f.Type.Kind() {
	case connector.KindFloat64, connector.KindDecimal:
		if f.Numbers.DecimalMark == ',' {
			return func(number []byte) []byte { return bytes.Replace(number, []byte{'.'}, []byte{','}, 1) }
		}
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp:
		if f.Dates.Layout != nil {
			return f.Dates.FromISOOrKeep
		}
	}
	return nil
}

// Reformatter returns a function that converts the default text of a column's value to text
// that reads back under the options. The function returns nil for a value that has no such text.
// Reformatter returns no function if the default text always reads back.
func Reformatter(o formats.Options, c connector.Column) (func([]byte) []byte, error) {
	columnFormats, err := formatsOf(connector.Columns{c}, o, false)
	if err != nil {
		return nil, err
	}
	if misreadsElements(columnFormats[0]) {
		return func([]byte) []byte { return nil }, nil
	}
	return reformatter(columnFormats[0]), nil
}

// misreadsElements reports whether f is for arrays of dates under a layout such as %Y-%d-%m.
// Elements are always written in ISO 8601, which that layout would read as different dates.
func misreadsElements(f decode.Format) bool {
	if f.Type.Kind() != connector.KindArray {
		return false
	}
	for f.Type.Kind() == connector.KindArray {
		f.Type = f.Type.Elem()
	}
	probe := []byte("2001-02-03")
	want, _ := scalar.ParseTimestamp(probe)
	got, _, _ := f.Dates.Parse(probe)
	return f.IsTemporal() && got != want
}
