package excel

import "github.com/berthdata/berth/formats"

func init() {
	definition := formats.Definition{
		Name: "xlsx", Extensions: []string{".xlsx"}, Codec: Format{}, Untyped: true,
		OptionKeys: []string{
			"sample", "union_by_name", "sheet", "header_row", "by_position", "skip_rows", "skip_footer", "keep_empty_rows",
			"null_values", "date_format", "decimal_mark", "timezone",
		},
	}
	formats.Register(definition)

	definition.Name, definition.Extensions, definition.Codec, definition.ReadOnly = "xls", []string{".xls"}, Legacy{}, true
	formats.Register(definition)
}
