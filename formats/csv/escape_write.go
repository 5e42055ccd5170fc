package csv

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/render"
)

// escaping renders each value for a dialect that has escapes in place of quotes.
func (w *writer) escaping(arr arrow.Array, value func(row int) []byte) (render.Func, error) {
	for row := 0; (w.nulls != nil || w.allQuoted) && row < arr.Len(); row++ {
		if arr.IsValid(row) && (text.IsListed(w.nulls, value(row)) || w.allQuoted && len(value(row)) == 0) {
			return nil, fmt.Errorf("%.40q would read back as NULL, and cannot be quoted because the option quote is none", value(row))
		}
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, w.null...)
		}
		return w.appendEscaped(dst, value(row))
	}, nil
}

// appendEscaped uses only the sequences that both PostgreSQL and MySQL read.
func (w *writer) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		switch c {
		case '\t':
			dst = append(dst, w.escape, 't')
		case '\n':
			dst = append(dst, w.escape, 'n')
		case '\r':
			dst = append(dst, w.escape, 'r')
		case w.escape, w.separator:
			dst = append(dst, w.escape, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
