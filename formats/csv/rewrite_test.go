package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestRewriteKeepsEveryOtherByte(t *testing.T) {
	type edit = texttest.Edit
	wide := func(s string) string { return utf16(unicode.BigEndian, unicode.UseBOM, s) }
	texttest.CheckRewrites(t, func(blockSize int) formats.Format { return Format{blockSize: blockSize} }, map[string]texttest.RewriteCase{
		"delete": {
			Text: "\uFEFFTitle\r\n\r\nid,n,t\r\n1,1.50, x \r\n\r\n2,2e0,\"a\r\nb\"\r\n3,3,\"q\"", Edit: edit{IDs: []int64{2}},
			Want: "\uFEFFTitle\r\n\r\nid,n,t\r\n1,1.50, x \r\n\r\n3,3,\"q\"",
		},
		"delete all":                {Text: "id,t\n1,a\n2,b\n", Edit: edit{IDs: []int64{1, 2}}, Want: "id,t\n"},
		"delete all with no header": {Text: "1\n", Options: `"header_row": 0, "columns": {"id": "int64"}`, Edit: edit{IDs: []int64{1}}, Want: "refused"},
		"update in place": {
			Text: "n,id,t,u\n1.50,1,\"a\",\n2.50,2,b,x\n", Edit: edit{IDs: []int64{1}, Set: `{"u": "c,d", "t": null}`},
			Want: "n,id,t,u\n1.50,1,,\"c,d\"\n2.50,2,b,x\n",
		},
		"a cell that is bad is not NULL already": {
			Text: "id,n\n1,x\n2, \n", Options: `"columns": {"n": "int64"}`, Edit: edit{IDs: []int64{1, 2}, Set: `{"n": null}`}, Want: "id,n\n1,\n2, \n",
		},
		"an amount in a second currency is repaired": {
			Text: "id,n\n1,$5\n2,€5\n", Options: `"columns": {"n": "int64"}`, Edit: edit{IDs: []int64{1, 2}, Set: `{"n": 5}`}, Want: "id,n\n1,$5\n2,5\n",
		},
		"append in the dialect": {
			Text: "id; day; n\r\n1; 25.03.2024; 1.234,5", Edit: edit{Append: `[{"id": 2, "day": "2024-04-01", "n": 0.25}]`},
			Want: "id; day; n\r\n1; 25.03.2024; 1.234,5\r\n2; 01.04.2024; 0,25\r\n",
		},
		"append in the file's order, above the footer": {
			Text: "T,ID,\na,1,\nTotal 1\n", Options: `"skip_footer": 1, "columns": {"id": "int64", "t": "string"}`,
			Edit: edit{Append: `[{"id": 2, "t": "b"}]`}, Want: "T,ID,\na,1,\nb,2,\nTotal 1\n",
		},
		"append to a header alone": {Text: "id", Options: `"columns": {"id": "int64"}`, Edit: edit{Append: `[{"id": 2}]`}, Want: "id\n2\n"},
		"all quoted": {
			Text: "\"id\",\"t\"\n\"1\",\"a\"\n", Edit: edit{Append: `[{"id": 2, "t": null}]`}, Want: "\"id\",\"t\"\n\"1\",\"a\"\n\"2\",\"\"\n",
		},
		"an empty string where that is NULL": {Text: "\"id\",\"t\"\n\"1\",\"a\"\n", Edit: edit{Append: `[{"id": 2, "t": ""}]`}, Want: "refused"},
		"a row that would be skipped":        {Text: "id,t\n1,a\n", Edit: edit{Append: `[{"id": null, "t": null}]`}, Want: "refused"},
		"UTF-16": {
			Text: wide("id,t\n1,é\n2,😀\n"), Edit: edit{IDs: []int64{1}, Append: `[{"id": 3, "t": "Ω"}]`}, Want: wide("id,t\n2,😀\n3,Ω\n"),
		},
		"Windows-1252": {
			Text: "id,t\n1,\xe9\n", Options: `"encoding": "cp1252"`, Edit: edit{Append: `[{"id": 2, "t": "€"}]`}, Want: "id,t\n1,\xe9\n2,\x80\n",
		},
		"a bad cell elsewhere is copied": {
			Text: "id,n\n1,x\n2,5\n", Options: `"columns": {"n": "int64"}`, Edit: edit{IDs: []int64{2}}, Want: "id,n\n1,x\n",
		},
	})
}

func TestRewriteOfALargeCompressedFile(t *testing.T) {
	var all, kept strings.Builder
	var ids []int64
	for id := range int64(50_000) {
		row := fmt.Sprintf("%d,\"a\n%d\"\n", id, id)
		if all.WriteString(row); id%997 == 3 {
			ids = append(ids, id)
		} else {
			kept.WriteString(row)
		}
	}
	file := texttest.File{Format: Format{blockSize: 10_000}, Text: gzipped("id,t\n" + all.String()), Options: formats.Options{Compression: "gzip"}}
	var sampled []int64
	var err error
	if file.Text, sampled, err = file.Rewrite(t, texttest.Edit{IDs: ids}); err != nil || !slices.Equal(sampled, ids[:formats.MaxSampleRows]) {
		t.Fatalf("sampled %v, %v", sampled, err)
	}
	got, want := file.Read(t), texttest.File{Format: Format{}, Text: "id,t\n" + kept.String()}.Read(t)
	if got.Err != nil || !slices.Equal(got.Rows, want.Rows) {
		t.Errorf("got %d rows, %v; want %d", len(got.Rows), got.Err, len(want.Rows))
	}
}

func TestRewriteRefusesAFileWhoseRecordsOrKeysAreInDoubt(t *testing.T) {
	for _, text := range []string{"id,t\n1,a\n2,b,c\n", "id,t\n1,a\nx,b\n", "id,t\n1,\"a\n"} {
		file := texttest.File{Format: Format{}, Text: text, Options: texttest.Options(t, `"columns": {"id": "int64"}`)}
		if _, _, err := file.Rewrite(t, texttest.Edit{IDs: []int64{1}}); !errors.Is(err, connector.ErrParse) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
