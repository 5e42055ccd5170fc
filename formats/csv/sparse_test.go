package csv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestEmptyCellsComeInBatchesOfBoundedSize(t *testing.T) {
	const rows, columns = 2500, 1000
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		var content strings.Builder
		content.WriteString("id,text")
		for column := range columns {
			fmt.Fprintf(&content, ",c%d", column)
		}
		for id := range rows {
			fmt.Fprintf(&content, "%s%d,\"a%[1]sb\"%[3]s", lineEnd, id, strings.Repeat(",", columns))
		}
		texttest.File{Format: Format{}, Text: content.String()}.CheckBatchSizes(t, rows)
	}
}
