package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/advice"
)

// duckDBNames maps an option of a table to the name that DuckDB's readers give
// it, where that differs.
var duckDBNames = map[string]string{
	"sample": "sample_size", "separator": "delim", "date_format": "dateformat", "decimal_mark": "decimal_separator", "null_values": "nullstr",
}

// readerOf maps a format to the table function that takes its options.
var readerOf = map[string]string{"csv": "read_csv", "tsv": "read_csv", "jsonl": "read_json", "json": "read_json", "xlsx": "read_xlsx"}

// Spelling writes advice on a file of some format as arguments of its table function.
func AdviceFormatter(format string) advice.Formatter {
	function := readerOf[format]
	return func(s advice.Setting) string {
		name, value := s.Option, s.Value
		if renamed, ok := duckDBNames[name]; ok {
			name = renamed
		}
		if !slices.Contains(optionsOf[readers[function]], name) {
			return s.Phrase
		}
		_, notNumber := strconv.Atoi(value)
		switch {
		case name == "columns":
			return strings.TrimSuffix(s.Phrase, "in columns") + "with " + function + "(…, types = {'NAME': 'TYPE'})"
		case value == "":
			return "set " + function + "'s " + name
		case value == "none":
			value = QuoteString("")
		case notNumber != nil && value != "true" && value != "false":
			value = QuoteString(value)
		}
		return "use " + function + "(…, " + name + " = " + value + ")"
	}
}
