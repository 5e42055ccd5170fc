// Package upload reads a file that arrives as a stream, such as the body of an HTTP request, in the
// types of the table that it is meant for. The result can be given to an effect as it is:
//
//	rows, err := upload.Read(ctx, run, "orders", upload.File{Name: header.Filename, Content: file})
//	if err != nil {
//		return err
//	}
//	plan, err := conn.Preview(ctx, effects.UpsertRows{Table: "orders", Rows: rows})
//
// The table may belong to any connector, and the upload may have any registered file format.
package upload

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

// A File is an upload, and how to read it.
type File struct {
	// Name identifies the upload in errors, and its extension gives the format and the compression. It is
	// never used as a path, so it may come from the sender. The default is "upload".
	Name string

	// Content is read to its end by [Read], which does not close it.
	Content io.Reader

	// Format, such as "csv" or "xlsx", is used in place of the format that Name implies.
	Format string

	// Options describe the upload's dialect, such as its separator, encoding, dates or sheet. What they
	// leave open is detected. The options of the table's own files never apply.
	//
	// Columns gives types that override the table's, or are for columns that the table lacks.
	Options formats.Options

	// OnBadRow is as in [connector.Scan].
	OnBadRow func(connector.BadRow) error
}

// Read returns the rows of an upload. Each column that the table also has is read in the table's type, so
// the code 007 stays "007" in a column of strings. The upload may lack columns, or have them in another order.
// Its other columns get their own or inferred types, and it is for the effect to accept or refuse them.
//
// The Run's [connector.Limits] apply. Read stops copying at Limits.Bytes, which a server should set. It
// keeps an upload of more than 1 MiB in a temporary file, which is removed when the rows end or are
// released, or when ctx ends. The caller must release the Reader, unless an effect's Preview does.
// The Reader does not need the Run to stay open.
//
// An empty or malformed upload fails with a [connector.ParseError], which has its Name and the line. That
// error may come from Read or from the Reader. A table that is unknown fails with [connector.ErrNotFound].
func Read(ctx context.Context, run connector.Run, table string, file File) (*connector.Reader, error) {
	if file.Content == nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the upload has no Content")
	}
	file.Name = cmp.Or(file.Name, "upload")
	fileType, err := file.fileType()
	if err != nil {
		return nil, err
	}
	types, err := typesOf(ctx, run, table)
	if err != nil {
		return nil, err
	}
	options := optionsOf(run)
	content, err := copyContent(ctx, file, options.Limits.WithDefaults().Bytes)
	if err != nil {
		return nil, err
	}
	input := formats.Input{Name: file.Name, File: content, Options: fileType.Options, Limits: options.Limits}
	opened, err := open(ctx, fileType, input, types)
	if err != nil {
		content.Close()
		return nil, err
	}
	scan, origin := connector.Scan{OnBadRow: file.OnBadRow}, connector.Origin{Resource: file.Name}
	rows, err := formats.ReadAndNotify(ctx, opened, scan, options, origin, content.Close)
	if err != nil {
		content.Close()
	}
	return rows, err
}

func (f File) fileType() (*filescan.FileType, error) {
	config := filescan.TableConfig{Path: f.Name, Format: f.Format, Options: f.Options}
	if err := cmp.Or(config.Validate(), config.CheckOptions()); err != nil {
		return nil, err
	}
	return config.FileTypeOf(f.Name)
}

// open opens an upload with the table's types for those of its columns that the table has.
func open(ctx context.Context, fileType *filescan.FileType, in formats.Input, types tableTypes) (formats.Table, error) {
	given := in.Options.Columns
	fromTable := slices.DeleteFunc(slices.Clone(types.columns), func(c connector.Column) bool { return slices.Contains(given.Names(), c.Name) })
	if !fileType.Untyped { // Such a format cannot be told that a column is optional.
		plain, err := formats.Open(ctx, fileType.Codec, in)
		if err != nil {
			return nil, err
		}
		schema := plain.Layout().Schema
		fromTable = slices.DeleteFunc(fromTable, func(c connector.Column) bool { return !schema.HasField(c.Name) })
	}
	in.Options.Columns = slices.Concat(given, fromTable)
	in.Siblings.OptionalColumns = fromTable.Names()
	in.Options.Strict = slices.DeleteFunc(fromTable.Names(), func(name string) bool { return slices.Contains(types.declared, name) })
	opened, err := formats.Open(ctx, fileType.Codec, in)
	if err != nil {
		return nil, err
	}
	return opened, checkHeader(opened.Layout(), in, types.columns.Names())
}

// checkHeader refuses an upload that does not say which of its columns are the table's.
func checkHeader(layout formats.Layout, in formats.Input, tableColumns []string) error {
	parseErr := &connector.ParseError{File: in.Name, Problem: connector.MissingColumn}
	header := layout.Options.HeaderRow
	switch {
	case header != nil && *header == 0 && in.Options.HeaderRow == nil: // Matching by position would be a guess.
		parseErr.Detail = "it has no header; add one, or set header_row to 0 to match the columns by position"
	case len(tableColumns) > 0 && !slices.ContainsFunc(tableColumns, layout.Schema.HasField):
		parseErr.Detail = fmt.Sprintf("it has none of the table's columns, which are %q", tableColumns)
	default:
		return nil
	}
	parseErr.Reason = parseErr.Detail
	return parseErr
}
