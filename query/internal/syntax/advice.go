package syntax

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/advice"
)

// usualReaders maps a format to the function that DuckDB's users know for it, where that is not read_NAME.
var usualReaders = map[string]string{"tsv": "read_csv", "jsonl": "read_json"}

// AdviceFormatter returns a formatter that writes advice on a file as arguments of its format's
// reader function. For example, "set sample to -1" becomes "use read_csv(…, sample_size = -1)".
// It leaves advice unchanged if the function has no such argument.
func AdviceFormatter(format string) advice.Formatter {
	reader, hasReader := lookupReader(cmp.Or(usualReaders[format], readerPrefix+format))
	return func(setting advice.Setting) string {
		argument := setting.Option
		// DuckDB's skip also moves the header, so it is not the same as skip_rows.
		if names := duckDBArguments[argument]; names != nil && argument != "skip_rows" {
			argument = names[0]
		}
		switch {
		case !hasReader || !slices.Contains(reader.arguments(), argument):
			return setting.Phrase
		case argument == "columns":
			return strings.TrimSuffix(setting.Phrase, "in columns") + "with " + reader.name + "(…, types = {'NAME': 'TYPE'})"
		case setting.Value == "":
			return "set " + reader.name + "'s " + argument
		}
		return "use " + reader.name + "(…, " + argument + " = " + adviceLiteral(setting.Value) + ")"
	}
}

// adviceLiteral returns the SQL for the value in a piece of advice.
func adviceLiteral(value string) string {
	if _, err := strconv.Atoi(value); err == nil || value == "true" || value == "false" {
		return value
	}
	if value == "none" {
		return QuoteString("")
	}
	return QuoteString(value)
}
