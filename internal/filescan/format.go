package filescan

import (
	"cmp"
	"path"
	"strings"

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

// Iceberg is the name of that format.
const Iceberg = "iceberg"

// FormatNamed finds a format by its name, in any letter case.
func FormatNamed(name string) (formats.Definition, error) {
	if format, ok := formats.Lookup(name); ok {
		return format, nil
	}
	names := formats.Names()
	hint := cmp.Or(suggest.Hint(name, names), "; the formats are "+strings.Join(names, ", "))
	return formats.Definition{}, connector.Errorf(connector.ErrInvalid, "unknown format %q%s", name, hint)
}

// FileFormat returns the format that t declares, or else that of its extension.
func (t Table) FileFormat() (formats.Definition, error) {
	if name := cmp.Or(t.Format, FormatOf(t.Path)); name != "" {
		return FormatNamed(name)
	}
	if advice := adviceOn(t.Path); advice != "" {
		return formats.Definition{}, connector.Errorf(connector.ErrUnsupported, "%s is %s", t.Path, advice)
	}
	var known []string
	for _, format := range formats.Registered() {
		known = append(known, format.Extensions...)
	}
	return formats.Definition{}, connector.Errorf(connector.ErrUnsupported,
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
		err = t.CheckSnapshotKeys()
	}
	if t.Separator = cmp.Or(t.Separator, f.Separator); f.Plain {
		t.Compression = cmp.Or(t.Compression, compressions[strings.ToLower(path.Ext(t.Path))])
	}
	return f.Codec, t.Options, err
}
