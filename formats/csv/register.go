package csv

import "github.com/berthdata/berth/formats"

func init() {
	definition := formats.Definition{
		Name: "csv", Extensions: []string{".csv"}, Codec: Format{},
		Untyped: true, PlainText: true, Editable: true, CheapRewrite: true,
		OptionKeys: []string{
			"sample", "union_by_name", "compression", "encoding", "separator", "quote", "escape", "unquoted_escapes",
			"header_row", "skip_rows", "by_position", "skip_footer", "keep_empty_rows", "quoted_nulls",
			"null_values", "decimal_mark", "date_format", "timezone",
		},
	}
	formats.Register(definition)

	definition.Name, definition.Extensions, definition.Separator = "tsv", []string{".tsv"}, "\t"
	formats.Register(definition)
}
