package excel

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/flate"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/excel/internal/markup"
	"github.com/berthdata/berth/formats/internal/text"
)

// Write streams rows into a new workbook of one sheet.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	o := out.Options
	name := cmp.Or(o.Sheet, "Sheet1")
	if err := cmp.Or(text.CheckRows(o), checkSheetName(name)); err != nil {
		return 0, err
	}
	enc, err := newEncoder(rows.Schema(), o)
	if err != nil {
		return 0, err
	}
	z := zip.NewWriter(bufio.NewWriterSize(out.Writer, 256<<10))
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 2) })
	for _, part := range fixedParts(name) {
		if out.Writer, err = createPart(z, part.name); err == nil {
			_, err = io.WriteString(out.Writer, prolog+part.content)
		}
		if err != nil {
			return 0, err
		}
	}
	// The sheet is the last part. How its text is spelled is up to the encoder.
	out.Options = formats.Options{Columns: o.Columns, HeaderRow: o.HeaderRow, ByPosition: o.ByPosition, SkipRows: o.SkipRows, SkipFooter: o.SkipFooter}
	count, err := text.Write(ctx, out, rows, enc)
	if err != nil {
		return 0, err
	}
	return count, z.Close()
}

// createPart dates every part alike, so that the same rows give the same file.
func createPart(z *zip.Writer, name string) (io.Writer, error) {
	return z.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
}

func checkSheetName(name string) error {
	if utf16Len([]byte(name)) > 31 || strings.ContainsAny(name, `:\/?*[]`+"\uFFFD") || strings.Trim(name, "'") != name ||
		strings.ContainsFunc(name, unicode.IsControl) || strings.EqualFold(name, "History") {
		return connector.Errorf(connector.ErrInvalid,
			`a sheet cannot be called %q: a name has at most 31 characters, none of :\/?*[], no ' at either end, and is not History`, name)
	}
	return nil
}

// The styles of a written workbook, by their place in it. Each style of a time
// is followed by one that also shows milliseconds.
const (
	styleNone = iota
	styleDate
	styleDatetime
	_
	styleInstant
	_
	styleTime
	_
	styleLiteral // stays text when the cell is edited
)

var timeFormats = []string{
	"yyyy-mm-dd",
	"yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000",
	"yyyy-mm-dd hh:mm:ss" + utcMark, "yyyy-mm-dd hh:mm:ss.000" + utcMark,
	"hh:mm:ss", "hh:mm:ss.000",
}

const (
	prolog      = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas     = "http://schemas.openxmlformats.org/"
	mainSchema  = schemas + "spreadsheetml/2006/main"
	linkSchema  = schemas + "officeDocument/2006/relationships"
	linksStart  = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	contentType = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

type part struct{ name, content string }

// fixedParts returns all that a workbook needs, ending with the start of its sheet.
func fixedParts(sheetName string) []part {
	return []part{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/></Types>`},
		{"_rels/.rels", linksStart + linkXML("rId1", "officeDocument", "xl/workbook.xml") + `</Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSchema + `" xmlns:r="` + linkSchema + `"><sheets>` +
			`<sheet name="` + string(markup.Escape(nil, []byte(sheetName))) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", linksStart +
			linkXML("rId1", "worksheet", "worksheets/sheet1.xml") + linkXML("rId2", "styles", "styles.xml") + `</Relationships>`},
		{"xl/styles.xml", stylesXML()},
		{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + mainSchema + `">`},
	}
}

func linkXML(id, kind, target string) string {
	return `<Relationship Id="` + id + `" Type="` + linkSchema + "/" + kind + `" Target="` + target + `"/>`
}

func stylesXML() string {
	const firstCustomFormat = 164
	const plain = `fontId="0" fillId="0" borderId="0"`
	var numberFormats, styles []byte
	for i, format := range timeFormats {
		numberFormats = fmt.Appendf(numberFormats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, markup.Escape(nil, []byte(format)))
		styles = fmt.Appendf(styles, `<xf numFmtId="%d" %s xfId="0" applyNumberFormat="1"/>`, firstCustomFormat+i, plain)
	}
	return fmt.Sprintf(`<styleSheet xmlns="`+mainSchema+`"><numFmts count="%d">%s</numFmts>`+
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" `+plain+`/></cellStyleXfs>`+
		`<cellXfs count="%d"><xf numFmtId="0" `+plain+` xfId="0"/>%s<xf numFmtId="0" `+plain+` xfId="0" quotePrefix="1"/></cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		len(timeFormats), numberFormats, styleLiteral+1, styles)
}
