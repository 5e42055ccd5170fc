package csv

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/render"
)

// isPadded reports whether a value needs quotes because a reader might trim it, or take it for NULL.
// That is so if it is empty or only white space, starts or ends with ASCII white space or a control
// character, or starts with a byte-order mark.
func isPadded(value []byte) bool {
	return len(value) == 0 || value[len(value)-1] <= ' ' || mayStartPadding[value[0]] && startsWithPadding(value)
}

// mayStartPadding is true for the first byte, in UTF-8, of any white space and of a byte-order mark.
var mayStartPadding = func() (table [256]bool) {
	for c := range table {
		table[c] = c <= ' ' || c == 0xc2 || 0xe1 <= c && c <= 0xe3 || c == 0xef
	}
	return table
}()

func startsWithPadding(value []byte) bool {
	return value[0] <= ' ' || len(bytes.TrimSpace(value)) == 0 || bytes.HasPrefix(value, []byte("\uFEFF"))
}

// hasPaddedValue reports whether isPadded is true for any value of arr.
func hasPaddedValue(arr *array.String) bool {
	data, offsets := arr.ValueBytes(), arr.ValueOffsets()
	for row := range render.ValidRows(arr) {
		from, to := offsets[row]-offsets[0], offsets[row+1]-offsets[0]
		if from == to || (mayStartPadding[data[from]] || data[to-1] <= ' ') && isPadded(data[from:to]) {
			return true
		}
	}
	return false
}
