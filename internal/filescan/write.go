package filescan

import (
	"context"
	"io"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// WriteRows writes the Rows of a [effects.WriteFile] to w, in its Format or else in
// that of its Path's extension, and gives item their format, columns and number. It
// does not release the rows.
//
// If item replaces a text file, the rows keep its dialect. withOld gives access to that file.
func WriteRows(ctx context.Context, w io.Writer, e effects.WriteFile, item *effects.Item, withOld func(use func(formats.File) error) error) error {
	if err := plans.CheckUnread(e.Rows); err != nil {
		return err
	}
	kind, err := Table{Format: e.Format}.KindOf(e.Path)
	if err != nil {
		return err
	}
	if item.Columns, err = StoredColumns(kind.Name, e.Rows.Schema()); err != nil {
		return err
	}
	dialect := Dialect{Options: kind.Options}
	if kind.Plain && item.Replaces != nil && item.Replaces.Size > 0 {
		err := withOld(func(file formats.File) error {
			old, err := OpenForDialect(ctx, kind, e.Path, file)
			if err == nil {
				dialect, err = DialectOf(old, kind.Options, item.Columns)
			}
			return err
		})
		if err != nil {
			dialect, item.Notes = Dialect{Options: kind.Options}, append(item.Notes, DialectNotFound)
		}
	}
	rows := dialect.AddHeaderIfEmpty(e.Rows)
	n, err := kind.Codec.Write(ctx, dialect.Output(w), rows)
	item.Format, item.Rows, item.Notes = kind.Name, &n, append(item.Notes, dialect.Notes(item.Path)...)
	return err
}
