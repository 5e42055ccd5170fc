// Package csv reads and writes separated text.
//
// An empty field is NULL, and "" is the empty string. What the options leave
// open, such as the separator and the header, is found from the start of the
// file and reported in the notes.
package csv

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// Format is the [formats.Format] of CSV and its dialects.
type Format struct {
	blockSize int // for tests
}

// Open finds the shape of the file, and the types of its columns.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Limits = in.Limits.WithDefaults()
	if err := text.CheckRows(in.Options); err != nil {
		return nil, err
	}
	s, err := readShape(in)
	if err != nil {
		return nil, err
	}
	src, err := s.source(in)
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

// readShape looks at more of the file until it has seen some records.
func readShape(in formats.Input) (shape, error) {
	for size := 16 << 10; ; size *= 4 {
		head, err := text.Head(in, size)
		if err != nil {
			return shape{}, err
		}
		if !head.Final {
			head.Text = head.Text[:text.LastLineEnd(head.Text)]
		}
		s, err := findShapeAndEscapes(in, head)
		final := head.Final
		head.Release()
		if err == nil {
			err = text.CheckWidth(in, s.width())
		}
		given := in.Options.HeaderRow
		switch found := len(s.records) > 0; {
		case err != nil, s.rowsSeen() >= fewRecords, found && (final || size >= 1<<20):
			return s, err
		case final && given != nil && *given > 1:
			return s, &connector.ParseError{File: in.Name, Reason: "the file ends before header_row"}
		case final && in.Options.SkipRows > 0 && len(in.Options.Columns) == 0:
			return s, &connector.ParseError{File: in.Name, Reason: "the file has nothing below the lines that skip_rows leaves out"}
		case final && given != nil && *given == 0 && len(in.Options.Columns) > 0:
			return s, nil
		case final:
			return s, text.Empty(in)
		case size > in.Limits.RecordBytes:
			return s, connector.Errorf(connector.ErrLimit, "%s: the header does not end within the limit of %d bytes (record_bytes); a quote may be left open",
				in.Name, in.Limits.RecordBytes)
		}
	}
}

// findShapeAndEscapes is findShape, after inferring whether escapes work outside quotes.
func findShapeAndEscapes(in formats.Input, head *text.Block) (shape, error) {
	var note string
	in.Options, note = inferUnquotedEscapes(in.Options, head.Text)
	s, err := findShape(in, head)
	s.escapeNote = note
	return s, err
}
