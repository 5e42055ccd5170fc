package filescan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/text/validtext"
)

// The options that each format uses, beside columns, by their keys. CSV and TSV use all but notForCSV.
var (
	notForCSV   = []string{"sheet", "sparse_keys"}
	jsonOptions = []string{"sample", "union_by_name", "compression", "encoding", "null_values", "date_format", "timezone", "sparse_keys"}
	bookOptions = []string{
		"sample", "union_by_name", "sheet", "header_row", "by_position", "skip_rows", "skip_footer", "keep_empty_rows",
		"null_values", "date_format", "decimal_mark", "timezone",
	}
	optionsByFormat = map[string][]string{
		"json": jsonOptions, "jsonl": jsonOptions, "xlsx": bookOptions, "xls": bookOptions,
		"parquet": {"union_by_name", "compression"},
	}
)

// usesOption reports whether a format gives any effect to an option with this value.
func usesOption(format, key, value string) bool {
	switch {
	case format == "csv" || format == "tsv":
		return !slices.Contains(notForCSV, key)
	case format == "parquet" && key == "sample":
		return value == "-1" // It makes a folder look at the columns of every file.
	}
	return slices.Contains(optionsByFormat[format], key)
}

// CheckOptions refuses an option that the table's format would ignore, and text that is not
// UTF-8. It is for options that a user gave, not those that were found or stored. If neither
// the table's format nor its path names one format, as in a mixed folder, any option may apply.
func (t Table) CheckOptions() error {
	if err := validtext.Check(t, "Path"); err != nil {
		return err
	}
	if format := cmp.Or(strings.ToLower(t.Format), FormatOf(t.Path)); format != "" {
		return t.CheckOptionsFor(format)
	}
	return nil
}

// CheckOptionsFor refuses an option that all of the named formats would ignore.
func (t Table) CheckOptionsFor(formats ...string) error {
	options, err := spellOptions(t.Options)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !slices.ContainsFunc(formats, func(format string) bool { return usesOption(format, key, options[key]) }) {
			return connector.Errorf(connector.ErrInvalid, "%s: the option %q does not apply to the format %s; leave it out",
				t.Path, key, strings.Join(formats, " or "))
		}
	}
	if slices.Equal(formats, []string{"parquet"}) {
		return parquet.CheckCompression(t.Compression)
	}
	return nil
}
