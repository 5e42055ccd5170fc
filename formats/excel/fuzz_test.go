package excel

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/texttest"
)

// fuzzOptions are the table options that the fuzzer chooses among.
var fuzzOptions = []string{
	``,
	`"sheet":"S"`,
	`"header_row":0`,
	`"header_row":2,"skip_footer":1`,
	`"keep_empty_rows":true,"null_values":["#N/A","x"]`,
	`"sample":1`,
	`"by_position":true,"columns":{"a":"decimal(10,2)","b":"date","c":"time"}`,
	`"by_position":true,"decimal_mark":",","date_format":"%d.%m.%Y","timezone":"Europe/Berlin",` +
		`"columns":{"a":"int64","b":"timestamp","c":"array<float64>"}`,
}

// The parts from which the fuzzer starts.
const (
	seedWorkbook = `<workbook><workbookPr date1904="0"/><sheets><sheet name="S" sheetId="1" r:id="0"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`
	seedStrings  = `<?xml version="1.0"?><sst><si><t>name</t></si><si><r><t xml:space="preserve">a &amp; _x000D_</t></r><rPh><t>b</t></rPh></si>` +
		`<si><t><![CDATA[$1,234.50]]></t></si></sst>`
	seedStyles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]yyyy\-mm\-dd hh:mm&quot; UTC&quot;;@"/></numFmts>` +
		`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="164"/></cellXfs></styleSheet>`
)

var seedSheets = []string{
	rowsXML("id|day|at|took\n1.5|d:45000|t:0.5|e:10.25\n-2|dt:60.5|t:0|e:-1\nTotal|#N/A|TRUE"),
	rowsXML("Title\n\na|b|c\n" + ` t="s"><v>0</v>| t="s"><v>1</v>| t="s"><v>2</v>` + "\n" + `><f>A1</f><v>0</v>| s="5"><v>45000.5</v>| t="str"><v>x</v>`),
	rowsXML("a|b|c\n" + ` t="d"><v>2024-03-25T01:02:03.456Z</v>| t="d" s="3"><v>01:34:00.00000000000154875</v>| t="d" s="4"><v>PT1392H0M0.000S</v>`),
	`<x:worksheet xmlns:x="u"><!-- c --><x:sheetData><x:row><x:c t='inlineStr'><x:is><x:t>a&#10;</x:t></x:is></x:c></x:row>` +
		`<x:row r="900"><x:c r="A900"><x:v>1E+20</x:v></x:c></x:row></x:sheetData><x:mergeCells/><x:extLst><v/></x:extLst></x:worksheet>`,
	`<worksheet><sheetData><row r="1"><c r="A1"><v>1</v></c><c r="ZZ1"><v>2</v></c></row><row r="3"><c r="B3"><v>3</v></c></row></sheetData></worksheet>`,
}

// FuzzRead reads workbooks that may be damaged in any way. If archive is empty, the
// four XML parts are zipped with correct checksums, so that a mutation of one reaches
// its parser. Otherwise archive is read as the whole file.
func FuzzRead(f *testing.F) {
	for i, sheet := range seedSheets {
		for options := range fuzzOptions {
			f.Add([]byte(nil), sheet, seedStrings, seedStyles, seedWorkbook, uint8(options+i*len(fuzzOptions)))
		}
	}
	stored := workbookOf(seedSheets[0], seedStrings, seedStyles, seedWorkbook)
	for _, archive := range []string{stored, deflated(f, stored), stored[:len(stored)/2], "\xd0\xcf\x11\xe0" + strings.Repeat("\x00", 60)} {
		f.Add([]byte(archive), "", "", "", "", uint8(0))
	}
	f.Fuzz(func(t *testing.T, archive []byte, sheet, sharedStrings, styles, workbook string, choice uint8) {
		content := string(archive)
		if content == "" {
			content = workbookOf(sheet, sharedStrings, styles, workbook)
		}
		input := file(t, content, fuzzOptions[int(choice)%len(fuzzOptions)])
		input.Format = variants[int(choice)/len(fuzzOptions)%len(variants)]
		input.Run = connector.RunOptions{Threads: 1, Limits: connector.Limits{Rows: 2000, RecordBytes: 1 << 20, WorkbookBytes: 32 << 20}}
		if choice >= 128 {
			input.Scan.OnBadRow = func(connector.BadRow) error { return nil }
		}
		checkFuzzError(t, readInBoundedMemory(t, input))
	})
}

func workbookOf(sheet, sharedStrings, styles, workbook string) string {
	return book{tabs: []tab{{name: "S"}}, parts: map[string]string{
		"xl/0.xml": sheet, "xl/strings.xml": sharedStrings, "xl/styles.xml": styles, "xl/workbook.xml": workbook,
	}}.String()
}

// deflated returns an archive with the same parts, compressed.
func deflated(t testing.TB, archive string) string {
	from, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	to := zip.NewWriter(&out)
	for _, part := range from.File {
		r, openErr := part.Open()
		w, createErr := to.Create(part.Name)
		if err := errors.Join(openErr, createErr); err != nil {
			t.Fatal(err)
		}
		if _, err := io.Copy(w, r); err != nil {
			t.Fatal(err)
		}
	}
	if err := to.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// readInBoundedMemory reads the whole file, and validates each batch. It fails the test if
// opening the file or reading one batch allocates too much, or if too much stays reachable.
func readInBoundedMemory(t *testing.T, input texttest.File) error {
	const bound = 256 << 20
	allocated := readMetric("/gc/heap/allocs:bytes")
	checkMemory := func() {
		before := allocated
		if allocated = readMetric("/gc/heap/allocs:bytes"); allocated-before > bound {
			t.Fatalf("one step of the read allocated %d bytes", allocated-before)
		}
		if readMetric("/memory/classes/heap/objects:bytes") <= bound {
			return
		}
		runtime.GC() // Much of that may be garbage.
		if live := readMetric("/gc/heap/live:bytes"); live > bound {
			t.Fatalf("the read holds %d bytes", live)
		}
	}
	reader, err := input.Reader(t)
	checkMemory()
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		checkMemory()
		for _, column := range reader.RecordBatch().Columns() {
			if err := array.ValidateFull(column); err != nil {
				t.Fatalf("a batch is malformed: %v", err)
			}
		}
	}
	checkMemory()
	return reader.Err()
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// checkFuzzError requires that err is nil or matches exactly one sentinel, and that it is
// not a panic which the library has turned into an error.
func checkFuzzError(t *testing.T, err error) {
	if err == nil {
		return
	}
	if strings.Contains(err.Error(), "recovered from a panic") {
		t.Fatal(err)
	}
	matches := 0
	for _, sentinel := range []error{
		connector.ErrNotFound, connector.ErrExists, connector.ErrConflict, connector.ErrChanged, connector.ErrOutsideRoot,
		connector.ErrInvalid, connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported,
	} {
		if errors.Is(err, sentinel) {
			matches++
		}
	}
	if matches != 1 {
		t.Fatalf("the error matches %d sentinels: %v", matches, err)
	}
}
