package syntax

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/formats"

	// DuckDB's names for its readers refer to these formats, so they must be registered.
	_ "github.com/berthdata/berth/formats/csv"
	_ "github.com/berthdata/berth/formats/excel"
	_ "github.com/berthdata/berth/formats/json"
	_ "github.com/berthdata/berth/formats/parquet"
)

// A readerFunction is a table function that reads files of one format, such as read_csv.
// Every registered format has one, named read_NAME. Its arguments follow from the format's
// definition, and have DuckDB's names wherever DuckDB's own readers have the same option.
type readerFunction struct {
	name   string
	format formats.Definition
}

const readerPrefix = "read_"

// duckDBReaders maps DuckDB's names for its readers to formats, where read_NAME would not
// find the right one. DuckDB's read_json reads JSON Lines unless it is given format = 'array'.
var duckDBReaders = map[string]string{
	"read_csv_auto": "csv", "parquet_scan": "parquet",
	"read_json": "jsonl", "read_json_auto": "jsonl", "read_ndjson": "jsonl", "read_ndjson_auto": "jsonl",
}

// duckDBArguments maps the key of a table option to DuckDB's arguments for it, where the name
// differs. Advice names the first.
var duckDBArguments = map[string][]string{
	"sample":       {"sample_size"},
	"separator":    {"delim", "sep"},
	"date_format":  {"dateformat"},
	"decimal_mark": {"decimal_separator"},
	"null_values":  {"nullstr"},
	"header_row":   {"header_row", "header"},
	"skip_rows":    {"skip"},
}

// lookupReader finds a reader function by its name in lower case.
func lookupReader(name string) (_ readerFunction, found bool) {
	formatName, found := duckDBReaders[name]
	if !found {
		formatName, found = strings.CutPrefix(name, readerPrefix)
	}
	format, isRegistered := formats.Lookup(formatName)
	return readerFunction{name: name, format: format}, found && isRegistered
}

// readerNames returns read_NAME for each registered format.
func readerNames() (names []string) {
	for _, format := range formats.Names() {
		names = append(names, readerPrefix+format)
	}
	return names
}

// takesJSONLayout reports whether the function has the argument "format" of DuckDB's JSON readers.
func (f readerFunction) takesJSONLayout() bool { return f.format.Name == duckDBReaders["read_json"] }

// arguments returns the names of the arguments that the function takes after its path.
func (f readerFunction) arguments() []string {
	names := []string{"union_by_name", "filename", "hive_partitioning", "types"}
	if f.format.Untyped {
		names = append(names, "columns", "auto_detect")
		if !f.format.KeyedRecords {
			names = append(names, "dtypes", "column_types", "all_varchar")
		}
	}
	if f.takesJSONLayout() {
		names = append(names, "format")
	}
	for _, key := range f.format.OptionKeys {
		switch {
		case key == "compression" && !f.format.PlainText: // Such a file records its compression, so the option is only for writing.
		case duckDBArguments[key] != nil:
			names = append(names, duckDBArguments[key]...)
		case !slices.Contains(names, key):
			names = append(names, key)
		}
	}
	return append(names, f.format.CustomOptions...)
}

// customOption returns the key of one of the format's own options, given its name in any letter case.
func (f readerFunction) customOption(name string) (key string, found bool) {
	for _, key := range f.format.CustomOptions {
		if strings.EqualFold(key, name) {
			return key, true
		}
	}
	return "", false
}
