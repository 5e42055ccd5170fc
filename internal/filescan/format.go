package filescan

import (
	"cmp"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
	"github.com/berthdata/berth/formats/excel"
	"github.com/berthdata/berth/formats/json"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A Format is one way for a table to lie in files.
type Format struct {
	Name       string
	Extensions []string
	Codec      formats.Format // nil if a table is not one file
	Text       bool           // the file does not carry its types
	Plain      bool           // it is text all through, and so may be compressed
	separator  string         // unless the table gives another
}

var fileFormats = []Format{
	{Name: "csv", Extensions: []string{".csv"}, Codec: csv.Format{}, Text: true, Plain: true},
	{Name: "tsv", Extensions: []string{".tsv"}, Codec: csv.Format{}, Text: true, Plain: true, separator: "\t"},
	{Name: "jsonl", Extensions: []string{".jsonl", ".ndjson"}, Codec: json.Format{}, Text: true, Plain: true},
	{Name: "json", Extensions: []string{".json"}, Codec: json.Format{Array: true}, Text: true, Plain: true},
	{Name: "parquet", Extensions: []string{".parquet", ".pq"}, Codec: parquet.Format{}},
	{Name: "xlsx", Extensions: []string{".xlsx"}, Codec: excel.Format{}, Text: true},
	{Name: "xls", Extensions: []string{".xls"}, Codec: excel.Legacy{}, Text: true},
	{Name: Iceberg},
}

// FormatNamed finds a format by its name, in any letter case.
func FormatNamed(name string) (Format, error) {
	var names []string
	for _, f := range fileFormats {
		if strings.EqualFold(f.Name, name) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	hint := cmp.Or(suggest.Hint(name, names), "; the formats are "+strings.Join(names, ", "))
	return Format{}, connector.Errorf(connector.ErrInvalid, "unknown format %q%s", name, hint)
}

// FileFormat returns the format that t declares, or else that of its extension.
func (t Table) FileFormat() (Format, error) {
	if name := cmp.Or(t.Format, FormatOf(t.Path)); name != "" {
		return FormatNamed(name)
	}
	if advice := adviceOn(t.Path); advice != "" {
		return Format{}, connector.Errorf(connector.ErrUnsupported, "%s is %s", t.Path, advice)
	}
	var known []string
	for _, f := range fileFormats {
		known = append(known, f.Extensions...)
	}
	return Format{}, connector.Errorf(connector.ErrUnsupported,
		`%s: the name does not end in one of %s; if the file has one of those formats, set "format"`,
		t.Path, strings.Join(known, ", "))
}

// Codec returns what reads and writes the table's file, and the options to give
// it. It fails with [connector.ErrUnsupported] if there is nothing that does.
func (t Table) Codec() (formats.Format, formats.Options, error) {
	f, err := t.FileFormat()
	if err == nil && f.Codec == nil {
		err = connector.Errorf(connector.ErrUnsupported, "%s: a table of format %s is a folder, and not one file", t.Path, f.Name)
	} else if err == nil {
		err = t.CheckIcebergKeys()
	}
	if t.Separator = cmp.Or(t.Separator, f.separator); f.Plain {
		t.Compression = cmp.Or(t.Compression, compressions[strings.ToLower(path.Ext(t.Path))])
	}
	return f.Codec, t.Options, err
}
