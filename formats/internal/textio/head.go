package textio

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Head returns the first size bytes of a file's text as an unsplit block, which the caller must
// release. It fails if the file is empty or is clearly not text.
func Head(in formats.Input, size int) (*raw.Block, error) {
	if in.File.Size() == 0 {
		return nil, EmptyFileError(in)
	}
	r, err := NewReader(in, nil)
	if err != nil {
		return nil, err
	}
	buf := pool.Get(size)
	head, err := Fill(r, buf[:0:size])
	b := raw.NewBlock(buf[:len(head)], errors.Is(err, io.EOF))
	if err == nil || b.Final {
		err = checkIsText(in.Name, b.Text)
	}
	if err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}

// EmptyFileError returns the error for a file with nothing in it.
func EmptyFileError(in formats.Input) error {
	return &connector.ParseError{File: in.Name, Reason: "the file is empty", Problem: connector.EmptyFile}
}

// binaryFormats lists the magic numbers of files that are mistaken for text, each with advice.
var binaryFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or if it is a workbook, name it .xlsx"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; name it .xls, or save it as .xlsx"},
	{"PAR1\x15", "a Parquet file; name it .parquet, and unpack it first if it is compressed"},
	{"Obj\x01", "an Avro file; export it as Parquet, CSV or JSON lines"},
	{"ARROW1\x00", "an Arrow file; export it as Parquet"},
	{"SQLite format 3\x00", "an SQLite database; export the table as CSV"},
	{"%PDF-", "a PDF document; ask for the data as CSV"},
	{"\x1f\x8b", "compressed with gzip; add .gz to its name"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; add .zst to its name"},
	{"\xfd7zXZ\x00", "compressed with xz; unpack it"},
	{"7z\xbc\xaf", "a 7z archive; unpack it"},
}

var markupStart = regexp.MustCompile(`(?i)^\s*<(!doctype|!--|\?xml|html|head|body|table|meta)\b`)

// checkIsText fails if head is the start of a binary file, a web page or undecoded UTF-16.
func checkIsText(file string, head []byte) error {
	for _, format := range binaryFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return &connector.ParseError{File: file, Reason: "this is not text but " + format.advice}
		}
	}
	start := head[:min(len(head), 256)]
	if bytes.IndexByte(start, '<') >= 0 && markupStart.Match(start) {
		return &connector.ParseError{File: file, Reason: "this is an HTML or XML page, not a table; download or export the data again"}
	}
	if nuls := bytes.Count(start, []byte{0}); nuls > 1 && 3*nuls >= len(start) {
		return &connector.ParseError{File: file, Line: 1,
			Reason: "the text has NUL bytes; if it is UTF-16, set encoding to utf-16le or utf-16be"}
	}
	return nil
}
