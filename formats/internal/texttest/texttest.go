// Package texttest has the helpers and the test cases that the tests of CSV, JSON and Excel share.
// Most tests describe a small file and the expected result in a [Case], and pass it to [Check].
package texttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/text/render"
)

// Options parses the options of a table as they are written in berth.json, without the braces.
func Options(t testing.TB, entry string) (o formats.Options) {
	t.Helper()
	dec := json.NewDecoder(strings.NewReader("{" + entry + "}"))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&o); err != nil {
		t.Fatal(err)
	}
	return o
}

// A File is the content of a file, together with the settings to read it with.
type File struct {
	Format  formats.Format
	Text    string
	Options formats.Options
	Scan    connector.Scan
	Run     connector.RunOptions
	Copies  int // if it is not 0, the table is a folder with this many copies of the file
}

// Open opens the file.
func (f File) Open(t testing.TB) (formats.Table, error) {
	if f.Copies > 0 {
		member := union.Member{Path: "file", File: strings.NewReader(f.Text), Format: f.Format, Plain: f.Options.Compression == ""}
		return union.Open(t.Context(), union.Input{
			Name: "folder", Members: slices.Repeat([]union.Member{member}, f.Copies), Options: f.Options, Limits: f.Run.Limits,
		})
	}
	return formats.Open(t.Context(), f.Format, formats.Input{
		Name: "file", File: strings.NewReader(f.Text), Options: f.Options, Limits: f.Run.Limits,
	})
}

// Reader starts to read the file, with a checked allocator.
func (f File) Reader(t testing.TB) (*connector.Reader, error) {
	table, err := f.Open(t)
	if err != nil {
		return nil, err
	}
	f.Run.Allocator = arrowtest.Allocator(t)
	return formats.Read(t.Context(), table, f.Scan, f.Run, connector.Origin{Resource: "file"})
}

// A Result is everything that a read returned.
type Result struct {
	Columns string   // such as "id int64, name string"
	Rows    []string // each is its cells in JSON, joined by commas
	Notes   string
	Err     error
}

// Read reads the file to its end or to the first error.
func (f File) Read(t testing.TB) (result Result) {
	t.Helper()
	reader, err := f.Reader(t)
	if err != nil {
		return Result{Err: err}
	}
	defer reader.Release()
	columns, _ := connector.ColumnsOf(reader.Schema())
	for _, c := range columns {
		result.Columns += ", " + c.Name + " " + c.Type.String()
	}
	for reader.Next() {
		result.Rows = append(result.Rows, rows(t, reader.RecordBatch())...)
	}
	result.Columns, result.Notes, result.Err = strings.TrimPrefix(result.Columns, ", "), strings.Join(reader.Notes(), "\n"), reader.Err()
	return result
}

func rows(t testing.TB, batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for i, arr := range batch.Columns() {
		cell, err := render.JSON(arr)
		if err != nil {
			t.Fatal(err)
		}
		for row := range rows {
			if i > 0 {
				rows[row] += ","
			}
			rows[row] += string(cell(nil, row))
		}
	}
	return rows
}

// A Case is the content of a file and the expected result of reading it.
type Case struct {
	Name    string
	Text    string
	Options string // as the function Options takes them
	Columns string // as in Result; not checked if empty
	Rows    string // those of Result, joined by " / "
	Note    string // a part of the notes, or "-" for none at all
	Err     string // parts of a parse error, joined by " … "
}

// Check runs each case with each variant of a format. With the first variant, it also reads
// the case as a folder that has more copies of the file than are sampled.
func Check(t *testing.T, cases []Case, variants ...formats.Format) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			for _, format := range variants {
				c.check(t, File{Format: format, Text: c.Text, Options: Options(t, c.Options)}.Read(t))
			}
			const copies = 18
			if c.Rows != "" {
				c.Rows = strings.Join(slices.Repeat([]string{c.Rows}, copies), " / ")
			}
			if c.Note == "-" { // The folder has a note about its sample.
				c.Note = ""
			}
			c.check(t, File{Format: variants[0], Text: c.Text, Options: Options(t, c.Options), Copies: copies}.Read(t))
		})
	}
}

func (c Case) check(t *testing.T, got Result) {
	t.Helper()
	if c.Err != "" {
		for part := range strings.SplitSeq(c.Err, " … ") {
			if !errors.Is(got.Err, connector.ErrParse) || !strings.Contains(got.Err.Error(), part) {
				t.Fatalf("got the error %v, want a parse error with %q", got.Err, part)
			}
		}
		return
	}
	if rows := strings.Join(got.Rows, " / "); got.Err != nil || rows != c.Rows {
		t.Fatalf("got %.300s (%v)\nwant %.300s", rows, got.Err, c.Rows)
	}
	if c.Columns != "" && got.Columns != c.Columns {
		t.Fatalf("got the columns %s, want %s", got.Columns, c.Columns)
	}
	if c.Note == "-" && got.Notes != "" || c.Note != "-" && !strings.Contains(got.Notes, c.Note) {
		t.Fatalf("got the notes %q, want %q", got.Notes, c.Note)
	}
}

// Write encodes rows, and releases them.
func Write(t testing.TB, format formats.Format, o formats.Options, rows array.RecordReader) (string, error) {
	defer rows.Release()
	var buf bytes.Buffer
	_, err := format.Write(t.Context(), formats.Output{Writer: &buf, Options: o}, rows)
	return buf.String(), err
}

// RoundTrip checks, for each seed, that random rows of any types read back as
// they were written, under one of the sets of options in entries.
func RoundTrip(t *testing.T, format func(blockSize int) formats.Format, entries ...string) {
	refused := 0
	const seeds = 400
	for seed := range seeds {
		r := arrowtest.New(t, seed)
		schema := r.Columns().Schema()
		if seed%2 == 1 {
			schema = r.NativeSchema()
		}
		columns, _ := connector.ColumnsOf(schema)
		batches, o := r.Batches(schema, r.IntN(60)), Options(t, arrowtest.Pick(r, entries...))
		text, err := Write(t, format(0), o, arrowtest.Reader(t, schema, batches...))
		if errors.Is(err, connector.ErrInvalid) {
			refused++
			continue
		}
		file := File{Format: format(1 + r.IntN(500)), Text: text, Options: o.ForReadBack(columns)}
		got, readErr := file.Reader(t)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		rows, err := arrowtest.Rows(got)
		if want := convertedRows(t, r, columns, batches); err != nil || !slices.Equal(rows, want) {
			t.Logf("seed %d: %v under %+v: %v\n%s", seed, columns, o, err, text)
			arrowtest.EqualRows(t, want, rows)
		}
	}
	if refused > seeds/4 {
		t.Errorf("%d of %d tables were refused", refused, seeds)
	}
}

// convertedRows returns the rows of the batches after conversion to the types of columns.
func convertedRows(t *testing.T, r *arrowtest.Random, columns connector.Columns, batches []arrow.RecordBatch) (rows []string) {
	for _, batch := range batches {
		converted, err := column.ConvertBatch(r.Mem, batch, columns.Schema())
		if err != nil {
			t.Fatal(err)
		}
		some, _ := arrowtest.Rows(arrowtest.Reader(t, converted.Schema(), converted))
		converted.Release()
		rows = append(rows, some...)
	}
	return rows
}
