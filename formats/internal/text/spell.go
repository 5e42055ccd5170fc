package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A speller prepares batches for an [Encoder]. It turns the columns that a file
// spells its own way into strings, and refuses values that would read back as NULL.
type speller struct {
	readings []reading
	nulls    []string
	json     bool

	exactDates bool // see [formats.Style]
}

func newSpeller(schema *arrow.Schema, o formats.Options, json bool) (speller, error) {
	zone, zoneErr := lookUpZone(o.Timezone)
	columns, err := connector.ColumnsOf(schema)
	if err := cmp.Or(zoneErr, err); err != nil {
		return speller{}, err
	}
	s := speller{nulls: o.NullValues, json: json}
	for _, c := range columns {
		r, err := givenSpelling(o, c.Name, json)
		if err != nil {
			return speller{}, err
		}
		r.typ, r.calendar.zone = c.Type, zone
		s.readings = append(s.readings, r)
	}
	return s, nil
}

// encode appends the records of batch. Any failure is the fault of a value.
func (s speller) encode(dst []byte, batch arrow.RecordBatch, first int64, enc Encoder) ([]byte, error) {
	schema, columns := batch.Schema(), make([]arrow.Array, batch.NumCols())
	defer column.Release(columns)
	for i, arr := range batch.Columns() {
		var err error
		if columns[i], err = s.spell(arr, s.readings[i]); err != nil {
			return dst, misfit(batch.ColumnName(i), err)
		}
	}
	if !slices.Equal(columns, batch.Columns()) {
		fields := schema.Fields()
		for i := range fields {
			fields[i].Type = columns[i].DataType()
		}
		schema = arrow.NewSchema(fields, nil)
	}
	spelled := array.NewRecordBatch(schema, columns, batch.NumRows())
	defer spelled.Release()
	dst, err := enc.Append(dst, spelled, first)
	if err != nil {
		return dst, connector.Errorf(connector.ErrInvalid, "%v", err)
	}
	return dst, nil
}

func misfit(column string, err error) error {
	return connector.Errorf(connector.ErrInvalid, "column %q: %v", column, err)
}

func (s speller) spell(arr arrow.Array, r reading) (arrow.Array, error) {
	if dict, ok := arr.DataType().(*arrow.DictionaryType); ok {
		plain, err := column.Convert(memory.DefaultAllocator, arr, dict.ValueType)
		if err != nil {
			return nil, err
		}
		defer plain.Release()
		return s.spell(plain, r)
	}
	if list, ok := arr.(*array.List); ok {
		arr = trimmed(list)
		defer arr.Release()
	}
	if err := refuseJSONNull(arr, 0, arr.Len(), s.json); err != nil {
		return nil, err
	}
	respell := r.respeller()
	isExact := s.exactDates && respell != nil && r.isTemporal()
	if isExact {
		respell = r.calendar.inLayout
	}
	if respell == nil && (len(s.nulls) == 0 || r.quotesProtect(s.json) && !s.json) {
		arr.Retain()
		return arr, nil
	}
	text, err := render.Text(arr)
	if err != nil {
		return nil, err
	}
	b := array.NewStringBuilder(memory.DefaultAllocator)
	defer b.Release()
	var value []byte
	for row := range arr.Len() {
		if arr.IsNull(row) {
			b.AppendNull()
			continue
		}
		if value = text(value[:0], row); respell != nil {
			value = respell(value)
		}
		if value == nil && isExact {
			return nil, fmt.Errorf("%s would not read back as the same value from the date_format %q; "+
				"use a format that holds all of it (%%y means 1969 to 2068, and %%Y any year), or format it as text with strftime in a query",
				text(nil, row), r.calendar.layout.format)
		}
		if value == nil && respell != nil || IsListed(s.nulls, value) {
			return nil, fmt.Errorf("%s would not read back, given null_values and date_format", text(nil, row))
		}
		b.BinaryBuilder.Append(value)
	}
	if respell == nil {
		arr.Retain()
		return arr, nil
	}
	return b.NewArray(), nil
}

// respeller returns what turns the usual text of a value into the column's own,
// or nil if they are the same.
func (r reading) respeller() func([]byte) []byte {
	switch r.typ.Kind() {
	case connector.KindFloat64, connector.KindDecimal:
		if r.numerals.mark == ',' {
			return func(b []byte) []byte { return bytes.Replace(b, []byte{'.'}, []byte{','}, 1) }
		}
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp:
		if r.calendar.layout != nil {
			return r.calendar.respell
		}
	}
	return nil
}

// respell puts a date in ISO 8601 into the layout, unless it would not read back
// from that. It returns nil if it would from neither.
func (c calendar) respell(iso []byte) []byte {
	if text := c.inLayout(iso); text != nil {
		return text
	}
	if want, _, _ := (*layout)(nil).parse(iso); c.readsBack(iso, want) {
		return iso
	}
	return nil
}

// inLayout puts a date in ISO 8601 into the layout. It returns nil if it would not read back from that.
func (c calendar) inLayout(iso []byte) []byte {
	want, hasClock, _ := (*layout)(nil).parse(iso)
	if text := c.layout.write(want, hasClock, c.zone); c.readsBack(text, want) {
		return text
	}
	return nil
}

func (c calendar) readsBack(text []byte, want scalar.Moment) bool {
	got, _, ok := c.parse(text)
	if ok && want.Zoned && !got.Zoned {
		got.Seconds, ok = c.place(got.Seconds)
		got.Zoned = true
	}
	return ok && got == want
}

// refuseJSONNull looks among some rows of arr for the JSON value null, wherever
// it would be written bare, as NULL is.
func refuseJSONNull(arr arrow.Array, start, end int, bare bool) error {
	switch arr := arr.(type) {
	case *extensions.JSONArray:
		for row := start; bare && row < end; row++ {
			if arr.IsValid(row) && strings.TrimSpace(arr.Storage().(array.StringLike).Value(row)) == "null" {
				return errors.New("the JSON value null cannot be told from NULL in this format")
			}
		}
	case *array.Map:
	case array.ListLike:
		if id := arr.ListValues().DataType().ID(); id != arrow.EXTENSION && !arrow.IsListLike(id) {
			return nil
		}
		for row := start; row < end; row++ {
			first, last := arr.ValueOffsets(row)
			if err := refuseJSONNull(arr.ListValues(), int(first), int(last), true); err != nil && arr.IsValid(row) {
				return err
			}
		}
	}
	return nil
}
