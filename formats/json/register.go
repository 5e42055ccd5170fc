package json

import "github.com/berthdata/berth/formats"

func init() {
	definition := formats.Definition{
		Name: "jsonl", Extensions: []string{".jsonl", ".ndjson"}, Codec: Format{},
		Untyped: true, PlainText: true, Editable: true, KeyedRecords: true,
		OptionKeys: []string{"sample", "union_by_name", "compression", "encoding", "null_values", "date_format", "timezone", "sparse_keys"},
	}
	formats.Register(definition)

	definition.Name, definition.Extensions, definition.Codec = "json", []string{".json"}, Format{Array: true}
	formats.Register(definition)
}
