package excel

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/flate"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/text"
)

// Write streams rows into a new workbook of one sheet.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	o := out.Options
	sheetName := cmp.Or(o.Sheet, "Sheet1")
	if err := cmp.Or(text.CheckRowOptions(o), checkSheetName(sheetName)); err != nil {
		return 0, err
	}
	encoder, err := newSheetEncoder(rows.Schema(), o)
	if err != nil {
		return 0, err
	}
	const bufferSize = 256 << 10
	const deflateLevel = 2 // A low level favors speed over size.
	// zip.NewWriter takes over a large enough bufio.Writer, so archive.Close flushes this one.
	archive := zip.NewWriter(bufio.NewWriterSize(out.Writer, bufferSize))
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, deflateLevel) })
	// out.Writer is pointed at each part in turn. After the loop it writes to the last one, the worksheet.
	for _, part := range fixedParts(sheetName) {
		if out.Writer, err = createPart(archive, part.name); err == nil {
			_, err = io.WriteString(out.Writer, xmlDeclaration+part.content)
		}
		if err != nil {
			return 0, err
		}
	}
	// The worksheet stays open for the rows. Only the options about the table's
	// layout are passed on, because the encoder formats the values itself.
	out.Options = formats.Options{Columns: o.Columns, HeaderRow: o.HeaderRow, ByPosition: o.ByPosition, SkipRows: o.SkipRows, SkipFooter: o.SkipFooter}
	count, err := encode.Write(ctx, out, rows, encoder)
	if err != nil {
		return 0, err
	}
	return count, archive.Close()
}

// createPart gives every part the same modification time, so that the same rows give the same file.
func createPart(archive *zip.Writer, name string) (io.Writer, error) {
	return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
}

// checkSheetName applies Excel's rules for the name of a sheet.
func checkSheetName(name string) error {
	const maxLength = 31 // in UTF-16 code units
	hasForbiddenCharacter := strings.ContainsAny(name, `:\/?*[]`+"\uFFFD") || strings.ContainsFunc(name, unicode.IsControl)
	hasQuoteAtEnd := strings.Trim(name, "'") != name
	isReserved := strings.EqualFold(name, "History")
	if utf16Len([]byte(name)) > maxLength || hasForbiddenCharacter || hasQuoteAtEnd || isReserved {
		return connector.Errorf(connector.ErrInvalid,
			`a sheet cannot be called %q: a name has at most 31 characters, none of :\/?*[], no control character or U+FFFD, `+
				`no ' at either end, and is not History`, name)
	}
	return nil
}
