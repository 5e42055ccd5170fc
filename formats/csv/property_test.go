package csv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// reference reads two columns of text a byte at a time. It returns the rows
// before the first fault, and the line of that, or 0.
func reference(src string) (rows []string, faultLine int64) {
	line := int64(1)
	lineEnd := func(s string) int {
		for _, end := range []string{"\r\n", "\r", "\n"} {
			if strings.HasPrefix(s, end) {
				line++
				return len(end)
			}
		}
		return 0
	}
	for src != "" {
		start, blank, cells := line, true, []string(nil)
		for more := true; more; src, more = strings.CutPrefix(src, ",") {
			var value []byte
			rest, quoted := strings.CutPrefix(src, `"`)
			for src = rest; quoted; {
				n := max(lineEnd(src), 1)
				if src == "" {
					return rows, start
				} else if strings.HasPrefix(src, `""`) {
					src = src[1:]
				} else if src[0] == '"' {
					src = strings.TrimLeft(src[1:], " ")
					break
				}
				value, src = append(value, src[:n]...), src[n:]
			}
			end := strings.IndexAny(src+"\n", ",\r\n")
			if quoted && end > 0 {
				return rows, start
			}
			value, src = append(value, src[:end]...), src[end:]
			blank = blank && !quoted && strings.TrimSpace(string(value)) == ""
			if cells = append(cells, "null"); quoted || len(value) > 0 {
				cells[len(cells)-1] = string(jsontext.AppendQuoted(nil, value))
			}
		}
		if src = src[lineEnd(src):]; !blank && len(cells) != 2 {
			return rows, start
		} else if !blank {
			rows = append(rows, strings.Join(cells, ","))
		}
	}
	return rows, 0
}

func agreesWithReference(t *testing.T, body string, blockSize, threads int) {
	// The first rows decide the dialect and the header, so that the random body cannot.
	body = strings.Repeat("x,y\n", maxRecords) + body
	want, wantLine := reference(body)
	got := texttest.File{
		Format: Format{blockSize: blockSize}, Text: "a,b\n" + body, Run: connector.RunOptions{Threads: threads},
		Options: texttest.Options(t, `"separator": ",", "header_row": 1, "columns": {"a": "string", "b": "string"}`),
	}.Read(t)
	var gotLine int64
	if fault, ok := errors.AsType[*connector.ParseError](got.Err); ok {
		gotLine = fault.Line - 1
	}
	if !slices.Equal(got.Rows, want) || gotLine != wantLine || (got.Err == nil) != (wantLine == 0) {
		t.Fatalf("%q in blocks of %d on %d threads:\ngot %q, %v\nwant %q, a fault on line %d",
			body[4*maxRecords:], blockSize, threads, got.Rows[min(maxRecords, len(got.Rows)):], got.Err, want[maxRecords:], wantLine+1)
	}
}

func TestReaderAgreesWithAPlainOne(t *testing.T) {
	fields := []string{"", "a", " b ", "é", `5" nail`, `""`, `"a,b"`, "\"x\ny,z\"", "\"\r\n\"", `"say ""hi"""`, `"q" `, strings.Repeat("long", 30)}
	ends := []string{"\n", "\n", "\r\n", "\r", "\n\n"}
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var body strings.Builder
		for range rng.IntN(40) {
			body.WriteString(fields[rng.IntN(len(fields))] + "," + fields[rng.IntN(len(fields))] + ends[rng.IntN(len(ends))])
			if rng.IntN(100) == 0 {
				body.WriteString([]string{`"`, ",", "x\n"}[rng.IntN(3)])
			}
		}
		text := body.String()
		if cut := len(text) - rng.IntN(3); cut > 0 && utf8.ValidString(text[:cut]) {
			text = text[:cut]
		}
		agreesWithReference(t, text, 1+rng.IntN(1<<rng.IntN(11)), 1+rng.IntN(8))
	}
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{"1,a\n", "\"a\nb\",\"\"\"\"\r\n", "5\" x,\"open\n", ",\n\n \r"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, body string, blockSize uint8) {
		if utf8.ValidString(body) {
			agreesWithReference(t, body, 16+int(blockSize), 2)
		}
	})
}

// FuzzFile detects the dialect, header and types of any bytes. The result must not depend on the
// size of a block.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{clean, "Title\n\na;b\n1,5;25/03/2024 9:45\n", "sep=|\n\"a\"|\"b\"\n\"\"|\"1 234\"", "\xff\xfea\x00"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, blockSize uint8) {
		whole := texttest.File{Format: Format{}, Text: text}.Read(t)
		if whole.Err != nil && (!errors.Is(whole.Err, connector.ErrParse) || strings.Contains(whole.Err.Error(), "recovered from") ||
			strings.Contains(whole.Err.Error(), "inferred from")) {
			t.Fatal(whole.Err)
		}
		cut := texttest.File{Format: Format{blockSize: 1 + int(blockSize)}, Text: text}.Read(t)
		if (cut.Err == nil) != (whole.Err == nil) || whole.Err == nil && fmt.Sprint(cut) != fmt.Sprint(whole) {
			t.Fatalf("in one block: %v\nin many: %v", whole, cut)
		}
	})
}

func TestWrittenRowsReadBack(t *testing.T) {
	texttest.RoundTrip(t, func(blockSize int) formats.Format { return Format{blockSize: blockSize} },
		``, ``, `"separator": ";", "decimal_mark": ",", "date_format": "%d.%m.%Y"`, `"separator": "\t", "escape": "\\"`,
		`"separator": "\t", "escape": "\\", "quote": "none"`, `"escape": "\\", "quote": "none"`,
		`"separator": ":", "quote": "'"`, `"null_values": ["NULL", "a"], "header_row": 3`, `"compression": "gzip"`,
		`"compression": "zstd", "date_format": "%m/%d/%y %I:%M %p", "timezone": "America/New_York"`)
}

func TestLineEndsWithinQuotesNeverStartARow(t *testing.T) {
	const rows = 200_000
	text := "k,t\n" + strings.Repeat("1,\"top\n5,bottom\"\n", rows-1) + "5\" x,\"top\n5,bottom\"\n"
	for _, blockSize := range []int{0, 1000, 4099} {
		for _, threads := range []int{1, 2, 7} {
			reader, err := texttest.File{
				Format: Format{blockSize: blockSize}, Text: text, Run: connector.RunOptions{Threads: threads},
				Options: texttest.Options(t, `"columns": {"k": "string"}`), Scan: connector.Scan{Where: connector.Eq("t", "top\n5,bottom")},
			}.Reader(t)
			if err != nil {
				t.Fatal(err)
			}
			for reader.Next() { // Only the count is wanted.
			}
			if reader.Release(); reader.Err() != nil || reader.Stats().Rows != rows {
				t.Errorf("blocks of %d on %d threads: %d rows, %v", blockSize, threads, reader.Stats().Rows, reader.Err())
			}
		}
	}
}
