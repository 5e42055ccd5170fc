package excel

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// compound returns the start of a compound file whose directory has a stream.
func compound(stream string) string {
	head := make([]byte, 512)
	copy(head, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	head[0x1e] = 9
	return string(head) + strings.Join(strings.Split(stream, ""), "\x00")
}

// claiming returns an archive of so many bytes, whose one part says that it unpacks to size.
func claiming(packed int, size uint64) string {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	w, _ := z.CreateRaw(&zip.FileHeader{Name: "_rels/.rels", CompressedSize64: uint64(packed), UncompressedSize64: size})
	_, _ = io.WriteString(w, "<a>"+strings.Repeat(" ", packed-3))
	_ = z.Close()
	return buf.String()
}

func TestRefusals(t *testing.T) {
	good := oneSheet("k|v\n123|some text")
	part := func(name, content string) string {
		return book{tabs: []tab{{name: "S", rows: "v\n1"}}, parts: map[string]string{name: content}}.String()
	}
	parse, limit, unsupported := connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported
	for _, c := range []struct {
		content string
		limits  connector.Limits
		kind    error
		says    string
	}{
		{content: "", kind: parse, says: "empty"},
		{content: "k,v\n1,a\n", kind: parse, says: "csv"},
		{content: "<html><table>", kind: parse, says: "HTML"},
		{content: "PAR1\x15", kind: parse, says: "Parquet"},
		{content: compound("EncryptedPackage"), kind: unsupported, says: "is encrypted"},
		{content: compound("Workbook"), kind: unsupported, says: ".xls format"},
		{content: compound("WordDocument"), kind: unsupported, says: "Office file"},
		{content: zipped(map[string]string{"a.csv": "k"}), kind: parse, says: "unpack"},
		{content: zipped(map[string]string{"content.xml": ""}), kind: parse, says: ".ods"},
		{content: zipped(map[string]string{"xl/workbook.bin": ""}), kind: parse, says: ".xlsb"},
		{content: good[:len(good)-30], kind: parse, says: "cut off"},
		{content: strings.Replace(good, "123", "124", 1), kind: parse, says: "checksum"},
		{content: part("xl/0.xml", `<worksheet><sheetData><row><c><v>1</v></c></row>`), kind: parse, says: "malformed"},
		{content: part("xl/0.xml", `<!DOCTYPE a [<!ENTITY b "c">]><worksheet/>`), kind: parse, says: "malformed"},
		{content: oneSheet("v\ncaf\xe9"), kind: parse, says: "UTF-8"},
		{content: oneSheet("v\n&nbsp;"), kind: parse, says: "malformed"},
		{content: oneSheet("v\n1,5"), kind: parse, says: "cell A2"},
		{content: oneSheet("v\n" + ` t="s"><v>0</v>`), kind: parse, says: "cell A2"},
		{content: oneSheet("v\n" + ` s="99"><v>1</v>`), kind: parse, says: "cell A2"},
		{content: rawSheet(`<row r="2"><c><v>1</v></c></row><row r="2"/>`), kind: parse, says: "after row 2"},
		{content: rawSheet(`<row r="999999999"><c><v>1</v></c></row>`), kind: parse, says: "999999999"},
		{content: rawSheet(`<row><c r="B1"><v>1</v></c><c r="A1"/></row>`), kind: parse, says: "out of order"},
		{content: rawSheet(`<row><c r="ZZZZZZZZZZZZZZZ1"><v>1</v></c></row>`), kind: parse, says: "no such column"},
		{content: claiming(100, 1<<63), kind: limit, says: "workbook_bytes"},
		{content: claiming(1<<20, 1<<30), kind: limit, says: "times its size"},
		{content: claiming(1<<20, 10), kind: parse, says: "damaged"},
		{content: good, limits: connector.Limits{WorkbookBytes: 100}, kind: limit, says: "workbook_bytes"},
		{content: good, limits: connector.Limits{Columns: 1}, kind: limit, says: "columns"},
		{content: good, limits: connector.Limits{RecordBytes: 10}, kind: limit, says: "record_bytes"},
	} {
		f := file(t, c.content, "")
		f.Run.Limits = c.limits
		if err := f.Read(t).Err; !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", err, c.kind, c.says)
		}
	}
}

func TestOtherSheetsAreNotLost(t *testing.T) {
	data, empty := tab{name: "Data", rows: "v\n1"}, tab{name: "Empty"}
	of := func(tabs ...tab) string { return book{tabs: tabs}.String() }
	for i, c := range []struct {
		content, sheet string
		allowed        bool
	}{
		{"", "", true},
		{of(data, empty), "", true},
		{of(data), "data", true},
		{of(data), "Other", false},
		{of(data, empty), "Empty", false},
		{of(data, tab{name: "H", rows: "x", state: "veryHidden"}), "", false},
		{of(data, tab{name: "Chart", kind: "chartsheet"}), "Data", false},
		{of(data, tab{name: "Picture", xml: "<worksheet><sheetData/><drawing/></worksheet>"}), "Data", false},
		{compound("EncryptedPackage"), "", false},
	} {
		var container formats.ReplaceChecker = Format{}
		err := container.CheckReplace(t.Context(), formats.Input{File: strings.NewReader(c.content), Options: formats.Options{Sheet: c.sheet}})
		if c.allowed && err != nil || !c.allowed && !errors.Is(err, connector.ErrUnsupported) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	table, err := file(t, of(data), "").Open(t)
	if err != nil {
		t.Fatal(err)
	}
	if err := table.(formats.Editor).Rewrite(t.Context(), io.Discard, formats.Edit{}); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("a rewrite gave %v", err)
	}
}

// FuzzSheet checks that no sheet panics, and that the fast path agrees with the scanner.
func FuzzSheet(f *testing.F) {
	f.Add(rowsXML("Title\n\nk|v|w\n1.5|a&amp;_x000D_|d:60\nTRUE|#N/A|dt:4.5\n><f>A1</f><v>2</v>| t=\"s\"><v>0</v>|e:2"))
	f.Add(`<x:a><x:sheetData><x:row r='1'><c t="d"><v>2024-01-01</v></c><c><is><r><t><![CDATA[a]]></t></r></is></c></x:row></x:sheetData></x:a>`)
	f.Fuzz(func(t *testing.T, xml string) {
		fast := file(t, book{tabs: []tab{{name: "S", xml: xml}}, shared: "<si><t>s</t></si>"}.String(), `"null_values": ["#N/A", "1900-02-29"]`)
		fast.Scan.Limit = 1000
		slow := fast
		slow.Format = Format{bufferSize: 1}
		a, b := fast.Read(t), slow.Read(t)
		for _, err := range []error{a.Err, b.Err} {
			if _, ok := errors.AsType[*connector.ParseError](err); err != nil && !ok {
				t.Fatal(err)
			}
		}
		if a.Err == nil && b.Err == nil && (a.Columns != b.Columns || strings.Join(a.Rows, "\n") != strings.Join(b.Rows, "\n")) {
			t.Fatalf("got %v and %v", a, b)
		}
	})
}
