package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A digitsCursor serves requests for the digits of numbers. The cursor within it decodes each
// such column twice, as numbers and as text.
type digitsCursor struct {
	*cursor
	added  map[int]addedColumn
	fields []int // the columns that the scan asked for
}

func (c digitsCursor) Next() (formats.Job, error) {
	decode, err := c.cursor.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		decoded, decodeErr := decode()
		if decoded == nil {
			return nil, decodeErr
		}
		defer decoded.Release()
		batch, err := c.withDigits(decoded)
		if err != nil {
			return nil, err
		}
		return batch, decodeErr
	}, nil
}

func (c digitsCursor) withDigits(decoded arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	fields, arrays := make([]arrow.Field, len(c.fields)), make([]arrow.Array, len(c.fields))
	defer column.Release(arrays)
	for i, index := range c.fields {
		at := slices.Index(c.wanted, index)
		fields[i] = decoded.Schema().Field(at)
		if added := c.added[index]; added.digits {
			numbers := decoded.Column(slices.Index(c.wanted, added.original))
			if arrays[i], err = c.digitsOf(numbers, decoded.Column(at).(*array.String), c.columns[added.original].numerals.point()); err != nil {
				return nil, err
			}
		} else {
			arrays[i] = decoded.Column(at)
			arrays[i].Retain()
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, decoded.NumRows()), nil
}

// digitsOf returns the cells of some numbers in plain notation. A cell that is more than digits,
// such as NaN or an amount in brackets, gives way to the usual text of its number.
func (c digitsCursor) digitsOf(numbers arrow.Array, cells *array.String, mark byte) (arrow.Array, error) {
	format, err := render.Text(numbers)
	if err != nil {
		return nil, err
	}
	builder := array.NewStringBuilder(c.mem)
	defer builder.Release()
	builder.Reserve(numbers.Len())
	builder.ReserveData(len(cells.ValueBytes()))
	var digits []byte
	for row := range numbers.Len() {
		if numbers.IsNull(row) {
			builder.AppendNull()
			continue
		}
		digits = appendUngrouped(digits[:0], cells.Value(row), mark)
		if !isJSONNumber(digits) {
			digits = format(digits[:0], row)
		}
		builder.BinaryBuilder.Append(digits)
	}
	return builder.NewArray(), nil
}

// appendUngrouped appends cell with a point for its decimal mark, and without its group separators.
func appendUngrouped(dst []byte, cell string, mark byte) []byte {
	for _, r := range cell {
		switch {
		case '0' <= r && r <= '9':
			dst = append(dst, byte(r))
		case r == rune(mark):
			dst = append(dst, '.')
		case !unicode.IsSpace(r) && !strings.ContainsRune(".,'’", r):
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// isJSONNumber reports whether every parser of numbers takes text, which rules out .5, 5. and +5.
func isJSONNumber(text []byte) bool {
	if _, ok := scalar.FractionDigits(text, '.'); !ok || scalar.StartsLikeCode(text) {
		return false
	}
	point := slices.Index(text, '.')
	isDigitAt := func(i int) bool { return 0 <= i && i < len(text) && text[i]-'0' <= 9 }
	return point < 0 || isDigitAt(point-1) && isDigitAt(point+1)
}
