package text

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Head returns a block of the first size bytes of a file's text, which it does
// not split. It refuses a file that is empty, or plainly not text.
func Head(in formats.Input, size int) (*Block, error) {
	if in.File.Size() == 0 {
		return nil, Empty(in)
	}
	s, err := openStream(in, nil)
	if err != nil {
		return nil, err
	}
	buf := pool.Get(size)
	head, err := fill(s, buf[:0:size])
	b := NewBlock(buf[:len(head)], errors.Is(err, io.EOF))
	if err == nil || b.Final {
		err = refuseForeign(in.Name, b.Text)
	}
	if err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}

// Empty is the error for a file with nothing in it.
func Empty(in formats.Input) error {
	return &connector.ParseError{File: in.Name, Reason: "the file is empty", Problem: connector.EmptyFile}
}

// foreign lists how other kinds of file begin, and what to do with each.
var foreign = []struct{ start, advice string }{
	{"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or name a workbook .xlsx"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; name it .xls, or save it as .xlsx"},
	{"PAR1\x15", "a Parquet file; name it .parquet, unpacked if it is compressed"},
	{"Obj\x01", "an Avro file; export it as Parquet, CSV or JSON lines"},
	{"ARROW1\x00", "an Arrow file; export it as Parquet"},
	{"SQLite format 3\x00", "an SQLite database; export the table as CSV"},
	{"%PDF-", "a PDF document; ask for the data as CSV"},
	{"\x1f\x8b", "compressed with gzip; add .gz to its name"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; add .zst to its name"},
	{"\xfd7zXZ\x00", "compressed with xz; unpack it"},
	{"7z\xbc\xaf", "a 7z archive; unpack it"},
}

var markup = regexp.MustCompile(`(?i)^\s*<(!doctype|!--|\?xml|html|head|body|table|meta)\b`)

func refuseForeign(name string, head []byte) error {
	for _, kind := range foreign {
		if bytes.HasPrefix(head, []byte(kind.start)) {
			return &connector.ParseError{File: name, Reason: "this is not text but " + kind.advice}
		}
	}
	start := head[:min(len(head), 256)]
	if bytes.IndexByte(start, '<') >= 0 && markup.Match(start) {
		return &connector.ParseError{File: name, Reason: "this is an HTML or XML page, not a table; download or export the data again"}
	}
	if nuls := bytes.Count(start, []byte{0}); nuls > 1 && 3*nuls >= len(start) {
		return &connector.ParseError{File: name, Line: 1,
			Reason: "the text has NUL bytes; if it is UTF-16, set encoding to utf-16le or utf-16be"}
	}
	return nil
}
