package filescan

import (
	"cmp"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/suggest"

	// Every connector that reads files has the built-in formats, which register themselves.
	_ "github.com/berthdata/berth/formats/csv"
	_ "github.com/berthdata/berth/formats/excel"
	_ "github.com/berthdata/berth/formats/json"
	_ "github.com/berthdata/berth/formats/parquet"
	_ "github.com/berthdata/berth/iceberg"
)

// LookupFormat is [formats.Lookup] with an error that suggests the right name.
func LookupFormat(name string) (formats.Definition, error) {
	if format, ok := formats.Lookup(name); ok {
		return format, nil
	}
	names := formats.Names()
	hint := cmp.Or(suggest.Hint(name, names), "; the formats are "+strings.Join(names, ", "))
	return formats.Definition{}, connector.Errorf(connector.ErrInvalid, "unknown format %q%s", name, hint)
}

// FileFormat returns the format that t declares, or else the one that its extension implies.
func (t TableConfig) FileFormat() (formats.Definition, error) {
	if name := cmp.Or(t.Format, FormatOf(t.Path)); name != "" {
		return LookupFormat(name)
	}
	if description := describeUnsupportedFile(t.Path); description != "" {
		return formats.Definition{}, connector.Errorf(connector.ErrUnsupported, "%s is %s", t.Path, description)
	}
	var extensions []string
	for _, format := range formats.Registered() {
		extensions = append(extensions, format.Extensions...)
	}
	return formats.Definition{}, connector.Errorf(connector.ErrUnsupported,
		`%s: the name does not end in one of %s; if the file has one of those formats, set "format"`,
		t.Path, strings.Join(extensions, ", "))
}

// A FileType says how to read and write those files of a table that have one extension.
type FileType struct {
	formats.Definition

	// Options are the table's, with the separator and the compression that the extension implies.
	Options formats.Options
}

// FileTypeOf returns the type of the table's file at filePath. It fails with [connector.ErrUnsupported]
// if no format reads that file. The result is not nil even then, and has as much as could be found.
func (t TableConfig) FileTypeOf(filePath string) (*FileType, error) {
	t.Path = filePath
	format, err := t.FileFormat()
	fileType := &FileType{Definition: format, Options: t.Options}
	fileType.Options.Separator = cmp.Or(t.Separator, format.Separator)
	if format.PlainText {
		fileType.Options.Compression = cmp.Or(t.Compression, compressionByExtension[strings.ToLower(path.Ext(t.Path))])
	}
	switch {
	case err != nil:
		return fileType, err
	case format.Codec == nil:
		return fileType, connector.Errorf(connector.ErrUnsupported, "%s: a table of format %s is a folder, and not one file", t.Path, format.Name)
	}
	return fileType, t.CheckSnapshotKeys()
}

// Codec returns the format and the options for a table that is one file. It fails as [TableConfig.FileTypeOf] does.
func (t TableConfig) Codec() (formats.Format, formats.Options, error) {
	fileType, err := t.FileTypeOf(t.Path)
	return fileType.Codec, fileType.Options, err
}

// SupportsStructs reports whether the named format stores structs and maps as such. The other formats
// store them as JSON.
func SupportsStructs(formatName string) bool {
	format, ok := formats.Lookup(formatName)
	return ok && !format.Untyped
}

// ColumnsAsWritten returns the columns that rows will have once they are written in the named format.
// Structs and maps become json unless the format supports them.
func ColumnsAsWritten(formatName string, rows *arrow.Schema) (connector.Columns, error) {
	if SupportsStructs(formatName) {
		return connector.NestedColumnsOf(rows)
	}
	return connector.ColumnsOf(rows)
}
