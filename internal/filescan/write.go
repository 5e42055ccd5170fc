package filescan

import (
	"context"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// WriteRows encodes effect.Rows to w, in effect.Format or else in the format that the extension of
// effect.Path implies. It records the format, the columns and the number of rows in item.
// It does not release the rows.
//
// If item replaces a text file, the new file keeps that file's dialect. withOldFile must then
// open the old file, pass it to use, and return the result.
func WriteRows(
	ctx context.Context, w io.Writer, effect effects.WriteFile, item *effects.Item, withOldFile func(use func(formats.File) error) error,
) error {
	if err := effects.Validate(effect); err != nil {
		return err
	}
	fileType, err := TableConfig{Format: effect.Format}.FileTypeOf(effect.Path)
	if err != nil {
		return err
	}
	if item.Columns, err = ColumnsAsWritten(fileType.Name, effect.Rows.Schema()); err != nil {
		return err
	}

	dialect := Dialect{Options: fileType.Options}
	replacesText := fileType.PlainText && item.Replaces != nil && item.Replaces.Size > 0
	if replacesText {
		var oldDialect Dialect
		err := withOldFile(func(file formats.File) (err error) {
			oldDialect, err = readDialect(ctx, fileType, effect.Path, file, item.Columns)
			return err
		})
		if err == nil {
			dialect = oldDialect
		} else {
			item.Notes = append(item.Notes, DialectNotFoundNote)
		}
	}

	rows := dialect.AddHeaderIfEmpty(effect.Rows)
	numRows, err := fileType.Codec.Write(ctx, dialect.Output(w), rows)
	item.Format, item.Rows = fileType.Name, &numRows
	item.Notes = append(item.Notes, dialect.Notes(item.Path)...)
	return err
}

// readDialect returns the dialect for writing columns in place of file.
func readDialect(ctx context.Context, fileType *FileType, name string, file formats.File, columns connector.Columns) (Dialect, error) {
	old, err := OpenForDialect(ctx, fileType, name, file)
	if err != nil {
		return Dialect{}, err
	}
	return DialectOf(old, fileType.Options, columns)
}
