package excel

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// With a buffer of a few bytes, hardly a cell is matched whole, so the scanner is
// the reference for the fast path.
var variants = []formats.Format{Format{}, Format{bufferSize: 1}, Format{bufferSize: 97}}

// A book is a workbook to be built.
type book struct {
	tabs     []tab
	settings string // elements of the workbook part
	shared   string // si elements
	parts    map[string]string
}

// A tab has XML, or else rows as [rowsXML] takes them.
type tab struct{ name, rows, xml, state, kind string }

func oneSheet(rows string) string { return book{tabs: []tab{{name: "S", rows: rows}}}.String() }

func rawSheet(rows string) string {
	return book{tabs: []tab{{name: "S", xml: "<worksheet><sheetData>" + rows + "</sheetData></worksheet>"}}}.String()
}

// rowsXML takes lines of cells between bars. A cell is a number, a number after
// d:, dt:, t: or e: for a date, datetime, time or elapsed style, TRUE, an error
// such as #N/A, the rest of a c element from its first space or >, or else text,
// perhaps after an apostrophe.
func rowsXML(rows string) string {
	var xml []byte
	for i, line := range strings.Split(rows, "\n") {
		if line == "" {
			continue
		}
		xml = fmt.Appendf(xml, `<row r="%d">`, i+1)
		for j, cell := range strings.Split(line, "|") {
			xml = fmt.Appendf(xml, `<c r="%s%d"`, appendColumnName(nil, j+1), i+1)
			prefix, serial, _ := strings.Cut(cell, ":")
			switch style := slices.Index([]string{"d", "dt", "t", "e"}, prefix); {
			case cell == "":
				xml = append(xml, ` s="1"/>`...)
			case style >= 0 && serial != "":
				xml = fmt.Appendf(xml, ` s="%d"><v>%s</v></c>`, style+1, serial)
			case strings.HasSuffix(cell, ">"):
				xml = fmt.Appendf(xml, "%s</c>", cell)
			case cell == "TRUE":
				xml = append(xml, ` t="b"><v>1</v></c>`...)
			case cell[0] == '#':
				xml = fmt.Appendf(xml, ` t="e"><v>%s</v></c>`, cell)
			case strings.Contains("-0123456789", cell[:1]):
				xml = fmt.Appendf(xml, "><v>%s</v></c>", cell)
			default:
				xml = fmt.Appendf(xml, ` t="inlineStr"><is><t>%s</t></is></c>`, strings.TrimPrefix(cell, "'"))
			}
		}
		xml = append(xml, "</row>"...)
	}
	return "<worksheet><sheetData>" + string(xml) + "</sheetData></worksheet>"
}

func (b book) String() string {
	parts := map[string]string{
		"_rels/.rels":    relationshipsStart + relationshipXML("a", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/strings.xml": "<sst>" + b.shared + "</sst>",
		"xl/styles.xml": `<styleSheet><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/>` +
			`<xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="46"><alignment/></xf></cellXfs></styleSheet>`,
	}
	links, sheets := relationshipXML("a", "styles", "styles.xml")+relationshipXML("b", "sharedStrings", "/xl/strings.xml"), ""
	for i, t := range b.tabs {
		if t.xml == "" {
			t.xml = rowsXML(t.rows)
		}
		if t.kind == "" {
			t.kind = "worksheet"
		}
		parts[fmt.Sprintf("xl/%d.xml", i)] = t.xml
		links += relationshipXML(fmt.Sprint(i), t.kind, fmt.Sprintf("%d.xml", i))
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="9" state="%s" r:id="%d"/>`, t.name, t.state, i)
	}
	parts["xl/workbook.xml"] = "<workbook>" + b.settings + "<sheets>" + sheets + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = relationshipsStart + links + "</Relationships>"
	maps.Copy(parts, b.parts)
	return zipped(parts)
}

// zipped stores parts as they are, so that a test can damage them.
func zipped(parts map[string]string) string {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		w, _ := z.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(w, parts[name])
	}
	_ = z.Close()
	return buf.String()
}

func file(t testing.TB, content, options string) texttest.File {
	return texttest.File{Format: Format{}, Text: content, Options: texttest.Options(t, options)}
}
