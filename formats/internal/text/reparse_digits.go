package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A digitsCursor serves requests for the exact digits of numbers. The cursor within it decodes
// each such column twice, as numbers and as text, and the digitsCursor combines the two.
type digitsCursor struct {
	*cursor
	extra     map[int]extraColumn
	requested []int // the columns that the scan asked for
}

// Next implements [formats.Cursor].
func (c digitsCursor) Next() (formats.Job, error) {
	job, err := c.cursor.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		decoded, decodeErr := job() // A job may return both rows and an error.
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

// withDigits returns the requested columns of a decoded batch, with the text of numbers normalized.
func (c digitsCursor) withDigits(decoded arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	fields, arrays := make([]arrow.Field, len(c.requested)), make([]arrow.Array, len(c.requested))
	defer column.Release(arrays)
	for i, index := range c.requested {
		position := slices.Index(c.output.columns, index)
		fields[i] = decoded.Schema().Field(position)
		extra := c.extra[index]
		if !extra.digits {
			arrays[i] = decoded.Column(position)
			arrays[i].Retain()
			continue
		}
		numbers := decoded.Column(slices.Index(c.output.columns, extra.original))
		mark := c.table.columns[extra.original].Numbers.Point()
		if arrays[i], err = normalizeDigits(c.decoder.mem, numbers, decoded.Column(position).(*array.String), mark); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, decoded.NumRows()), nil
}

// normalizeDigits returns the text of each number in plain notation, with all its original digits.
// If a cell is more than digits, such as NaN or an amount in parentheses, its parsed value is
// formatted instead.
func normalizeDigits(mem memory.Allocator, numbers arrow.Array, cells *array.String, decimalMark byte) (arrow.Array, error) {
	formatNumber, err := render.Text(numbers)
	if err != nil {
		return nil, err
	}
	builder := array.NewStringBuilder(mem)
	defer builder.Release()
	builder.Reserve(numbers.Len())
	builder.ReserveData(len(cells.ValueBytes()))

	var digits []byte
	for row := range numbers.Len() {
		if numbers.IsNull(row) {
			builder.AppendNull()
			continue
		}
		digits = appendPlainNotation(digits[:0], cells.Value(row), decimalMark)
		if !isJSONNumber(digits) {
			digits = formatNumber(digits[:0], row)
		}
		builder.BinaryBuilder.Append(digits)
	}
	return builder.NewArray(), nil
}

// appendPlainNotation appends cell with a point as its decimal mark, and without thousands separators.
func appendPlainNotation(dst []byte, cell string, decimalMark byte) []byte {
	for _, r := range cell {
		switch {
		case '0' <= r && r <= '9':
			dst = append(dst, byte(r))
		case r == rune(decimalMark):
			dst = append(dst, '.')
		case !unicode.IsSpace(r) && !strings.ContainsRune(".,'’", r):
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// isJSONNumber reports whether text is a number that any parser accepts, unlike .5, 5. and +5.
func isJSONNumber(text []byte) bool {
	if !isPlainNumber(text, '.') || scalar.StartsLikeCode(text) {
		return false
	}
	point := slices.Index(text, '.')
	isDigitAt := func(i int) bool { return 0 <= i && i < len(text) && text[i]-'0' <= 9 }
	return point < 0 || isDigitAt(point-1) && isDigitAt(point+1)
}
