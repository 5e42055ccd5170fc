package csv

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/formats/internal/textio"
)

// Format is the [formats.Format] of CSV and its dialects.
type Format struct {
	blockSize int // replaces the default size of a block, for tests
}

// Open detects the dialect and the header of the file, and the types of its columns.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Limits = in.Limits.WithDefaults()
	if err := text.CheckRowOptions(in.Options); err != nil {
		return nil, err
	}
	start, err := readTableStart(in)
	if err != nil {
		return nil, err
	}
	src, err := newSource(in, start)
	if err != nil {
		return nil, err
	}
	src.BlockSize = f.blockSize
	t, err := text.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// readTableStart reads more and more of the file until it has seen enough records to find the table.
func readTableStart(in formats.Input) (tableStart, error) {
	const firstSize, enoughForAnyRecord = 16 << 10, 1 << 20
	for size := firstSize; ; size *= 4 {
		start, isWholeFile, err := detectInHead(in, size)
		if err != nil {
			return tableStart{}, err
		}
		hasRecord := len(start.records) > 0
		switch {
		case start.rowCount() >= fewRecords, hasRecord && (isWholeFile || size >= enoughForAnyRecord):
			return start, nil
		case isWholeFile:
			return start, noRecordsError(in)
		case size > in.Limits.RecordBytes:
			return tableStart{}, connector.Errorf(connector.ErrLimit,
				"%s: the header does not end within the limit of %d bytes (record_bytes); a quote may be left open", in.Name, in.Limits.RecordBytes)
		}
	}
}

// detectInHead finds the table in the first size bytes of the file's text.
func detectInHead(in formats.Input, size int) (start tableStart, isWholeFile bool, err error) {
	head, err := textio.Head(in, size)
	if err != nil {
		return tableStart{}, false, err
	}
	defer head.Release()
	if !head.Final {
		head.Text = head.Text[:raw.LastLineEnd(head.Text)]
	}

	var escapeNote string
	in.Options, escapeNote = detectUnquotedEscapes(in.Options, head.Text)
	if start, err = detectTableStart(in, head); err != nil {
		return tableStart{}, false, err
	}
	start.escapeNote = escapeNote
	return start, head.Final, text.CheckWidth(in, start.width())
}

// noRecordsError returns the error for a file with no record in it. It returns nil if the file
// needs none, because it has no header and its columns are declared.
func noRecordsError(in formats.Input) error {
	o := in.Options
	switch {
	case o.HeaderRow != nil && *o.HeaderRow > 1:
		return &connector.ParseError{File: in.Name, Reason: "the file ends before header_row"}
	case o.SkipRows > 0 && len(o.Columns) == 0:
		return &connector.ParseError{File: in.Name, Reason: "the file has nothing below the lines that skip_rows leaves out"}
	case o.HeaderRow != nil && *o.HeaderRow == 0 && len(o.Columns) > 0:
		return nil
	}
	return textio.EmptyFileError(in)
}
