package excel

import (
	"fmt"

	"github.com/berthdata/berth/formats/excel/internal/markup"
)

// These are the indexes of the cell styles in a written workbook. Each style that shows a time is
// followed by one that also shows milliseconds.
const (
	styleNone = iota
	styleDate
	styleDatetime
	_
	styleTimestamp
	_
	styleTime
	_
	styleQuotePrefix // keeps text such as "=1" from becoming a formula when the cell is edited
)

// timeFormats are the number formats of the styles from styleDate on.
var timeFormats = []string{
	"yyyy-mm-dd",
	"yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000",
	"yyyy-mm-dd hh:mm:ss" + utcSuffix, "yyyy-mm-dd hh:mm:ss.000" + utcSuffix,
	"hh:mm:ss", "hh:mm:ss.000",
}

const (
	xmlDeclaration         = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	namespacePrefix        = "http://schemas.openxmlformats.org/"
	spreadsheetNamespace   = namespacePrefix + "spreadsheetml/2006/main"
	relationshipsNamespace = namespacePrefix + "officeDocument/2006/relationships"
	relationshipsStart     = `<Relationships xmlns="` + namespacePrefix + `package/2006/relationships">`
	contentTypePrefix      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

type part struct{ name, content string }

// fixedParts returns the parts of a workbook that do not depend on its rows. The last one is only the
// start of the worksheet.
func fixedParts(sheetName string) []part {
	return []part{
		{"[Content_Types].xml", `<Types xmlns="` + namespacePrefix + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentTypePrefix + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentTypePrefix + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentTypePrefix + `worksheet+xml"/></Types>`},
		{"_rels/.rels", relationshipsStart + relationshipXML("rId1", "officeDocument", "xl/workbook.xml") + `</Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + spreadsheetNamespace + `" xmlns:r="` + relationshipsNamespace + `"><sheets>` +
			`<sheet name="` + string(markup.Escape(nil, []byte(sheetName))) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relationshipsStart +
			relationshipXML("rId1", "worksheet", "worksheets/sheet1.xml") + relationshipXML("rId2", "styles", "styles.xml") + `</Relationships>`},
		{"xl/styles.xml", stylesXML()},
		{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + spreadsheetNamespace + `">`},
	}
}

func relationshipXML(id, typeName, target string) string {
	return `<Relationship Id="` + id + `" Type="` + relationshipsNamespace + "/" + typeName + `" Target="` + target + `"/>`
}

func stylesXML() string {
	const firstCustomFormat = 164 // Lower IDs are reserved for built-in formats.
	const plain = `fontId="0" fillId="0" borderId="0"`
	var numberFormats, styles []byte
	for i, format := range timeFormats {
		numberFormats = fmt.Appendf(numberFormats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, markup.Escape(nil, []byte(format)))
		styles = fmt.Appendf(styles, `<xf numFmtId="%d" %s xfId="0" applyNumberFormat="1"/>`, firstCustomFormat+i, plain)
	}
	return fmt.Sprintf(`<styleSheet xmlns="`+spreadsheetNamespace+`"><numFmts count="%d">%s</numFmts>`+
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" `+plain+`/></cellStyleXfs>`+
		`<cellXfs count="%d"><xf numFmtId="0" `+plain+` xfId="0"/>%s<xf numFmtId="0" `+plain+` xfId="0" quotePrefix="1"/></cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		len(timeFormats), numberFormats, styleQuotePrefix+1, styles)
}
