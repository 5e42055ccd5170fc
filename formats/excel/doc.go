// Package excel reads one sheet of an .xlsx workbook as a table, and writes a table as a new workbook.
//
// # The format
//
// An .xlsx file is defined by ECMA-376. It is a zip archive, called a package, of XML files, called
// parts. Each part can have a list of relationships that lead to other parts.
//
//	_rels/.rels                      leads to the workbook part
//	xl/workbook.xml                  the names of the sheets, and the date system
//	xl/_rels/workbook.xml.rels       leads to the parts below
//	    xl/worksheets/sheet1.xml     the cells
//	    xl/sharedStrings.xml         the strings that cells refer to by index
//	    xl/styles.xml                the number format of each cell style
//
//	<sheetData>
//	  <row r="2">
//	    <c r="A2" t="s"><v>0</v></c>        shared string 0
//	    <c r="B2"><v>1.5</v></c>            a number
//	    <c r="C2" s="1"><v>45292</v></c>    a date, if style 1 has a date format
//	  </row>
//	</sheetData>
//
// # Reading
//
// Open reads the workbook part, chooses a sheet (choose_sheet.go), loads the styles and shared
// strings, and finds the table within the sheet (locate_table.go). A scan then streams the sheet's
// XML into rows (row_reader.go, cell.go), formats each cell as text (cell_format.go), and groups the
// rows into blocks (table_range.go). From there on, the code that reads CSV files infers the types
// and builds the arrays. The only difference is that a cell also says whether it is a string.
// Only the shared strings and the styles are held in memory.
//
// # Writing
//
// Write streams rows into a workbook of one sheet, with inline strings (write*.go). A value that a
// spreadsheet would not hold exactly as a number or a date is written as text.
//
// # Why not excelize
//
// On 200,000 rows of 9 mixed columns, Write takes about a fifth of the CPU time of excelize's stream
// writer, although its file is about a fifth larger. Reading takes about a twentieth of the CPU time
// of excelize's Rows. The benchmark in testdata/excelize repeats the comparison.
package excel
