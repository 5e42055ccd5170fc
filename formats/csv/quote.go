package csv

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/render"
)

func (w *writer) cells(arr arrow.Array) (render.Func, error) {
	c, err := w.column(arr)
	if err != nil || !w.escapesOnly() {
		return c.Cell, err
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, w.null...)
		}
		return c.Cell(dst, row)
	}, nil
}

// column renders the cells of arr as fields.
func (w *writer) column(arr arrow.Array) (render.Column, error) {
	bare, err := render.TextColumn(arr)
	if err != nil {
		return bare, err
	}
	quoting, err := w.quoter(arr, bare.Cell)
	if quoting == nil {
		return bare, err
	}
	return render.CustomColumn(arr, quoting), nil
}

// quoter returns nil if the bare text of each cell will do.
func (w *writer) quoter(arr arrow.Array, bare render.Func) (render.Func, error) {
	if arr, ok := arr.(*array.String); ok {
		suspect := w.hasSpecial(arr.ValueBytes())
		if !suspect && !w.allQuoted && w.nulls == nil && !hasPadded(arr) {
			return nil, nil
		}
		return w.quoting(arr, render.Bytes(arr), suspect)
	}
	if arr.DataType().ID() == arrow.NULL { // It has no bitmap to say that its rows are NULL.
		return func(dst []byte, _ int) []byte { return append(dst, w.null...) }, nil
	}
	switch typ, _ := connector.TypeOf(arr.DataType()); typ.Kind() {
	case connector.KindString, connector.KindBytes, connector.KindJSON, connector.KindArray, connector.KindContentRef:
	default:
		if !w.general {
			return nil, nil
		}
	}
	var scratch []byte
	return w.quoting(arr, func(row int) []byte {
		scratch = bare(scratch[:0], row)
		return scratch
	}, true)
}

// quoting renders each value, in quotes if it would otherwise read back as
// something else. Unless suspect, no value has a special byte.
func (w *writer) quoting(arr arrow.Array, value func(row int) []byte, suspect bool) (render.Func, error) {
	if w.allQuoted && w.quote != 0 {
		return w.quotingAll(arr, value)
	}
	if w.escapesOnly() {
		return w.escaping(arr, value)
	}
	hasNulls := arr.NullN() > 0
	for row := 0; w.quote == 0 && row < arr.Len(); row++ {
		if arr.IsValid(row) && (len(bytes.TrimSpace(value(row))) == 0 || w.hasSpecial(value(row)) || text.IsListed(w.nulls, value(row))) {
			return nil, fmt.Errorf("%.40q needs quotes, and the option quote is none", value(row))
		}
	}
	return func(dst []byte, row int) []byte {
		if hasNulls && arr.IsNull(row) {
			return append(dst, w.null...)
		}
		v := value(row)
		if w.quote != 0 && (isPadded(v) || suspect && w.hasSpecial(v) || w.nulls != nil && text.IsListed(w.nulls, v)) {
			return w.appendQuoted(dst, v)
		}
		return append(dst, v...)
	}, nil
}

// quotingAll is for a file in which quotes protect nothing.
func (w *writer) quotingAll(arr arrow.Array, value func(row int) []byte) (render.Func, error) {
	for row := range arr.Len() {
		if arr.IsValid(row) && (len(value(row)) == 0 || text.IsListed(w.nulls, value(row))) {
			return nil, fmt.Errorf("%q would read back as NULL, given quoted_nulls", value(row))
		}
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, w.null...)
		}
		return w.appendQuoted(dst, value(row))
	}, nil
}

func hasPadded(arr *array.String) bool {
	data, offsets := arr.ValueBytes(), arr.ValueOffsets()
	for row := range render.ValidRows(arr) {
		from, to := offsets[row]-offsets[0], offsets[row+1]-offsets[0]
		if from == to || (mayPad[data[from]] || data[to-1] <= ' ') && isPadded(data[from:to]) {
			return true
		}
	}
	return false
}

// isPadded tells whether v is empty, or starts or ends with what a reader might
// trim: white space or a byte-order mark.
func isPadded(v []byte) bool {
	return len(v) == 0 || v[len(v)-1] <= ' ' || mayPad[v[0]] && startsPadded(v)
}

// mayPad has the first bytes of white space and of a byte-order mark.
var mayPad = func() (first [256]bool) {
	for c := range first {
		first[c] = c <= ' ' || c == 0xc2 || 0xe1 <= c && c <= 0xe3 || c == 0xef
	}
	return first
}()

func startsPadded(v []byte) bool {
	return v[0] <= ' ' || len(bytes.TrimSpace(v)) == 0 || bytes.HasPrefix(v, []byte("\uFEFF"))
}

func (w *writer) hasSpecial(v []byte) bool {
	if len(v) > 48 { // From here on, several vector searches beat one loop.
		for _, c := range w.specials {
			if bytes.IndexByte(v, c) >= 0 {
				return true
			}
		}
		return false
	}
	for _, c := range v {
		if w.special[c] {
			return true
		}
	}
	return false
}

func (w *writer) appendQuoted(dst, v []byte) []byte {
	for dst = append(dst, w.quote); ; {
		i := bytes.IndexByte(v, w.quote)
		if w.escape != w.quote {
			i = bytes.IndexAny(v, string([]byte{w.quote, w.escape}))
		}
		if i < 0 {
			return append(append(dst, v...), w.quote)
		}
		dst, v = append(append(dst, v[:i]...), w.escape, v[i]), v[i+1:]
	}
}
