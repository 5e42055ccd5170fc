package syntax

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A readerCall translates the arguments of a call such as read_csv(…) into a Source with table options.
type readerCall struct {
	Source
	*firstError
	params   *parameters
	function readerFunction

	options       map[string]any    // the table options so far, by their keys in berth.json
	customOptions map[string]string // the format's own options

	// These two arguments are combined into header_row and skip_rows at the end.
	skip   int
	header *bool // nil if it was not given
}

// setOption translates one named argument.
func (r *readerCall) setOption(key string, value tokens) {
	if customKey, ok := r.function.customOption(key); ok {
		r.customOptions[customKey] = r.params.constant(value)
		return
	}
	if known := r.function.arguments(); !slices.Contains(known, key) {
		r.refuse("the option " + key + suggest.Hint(key, known))
		return
	}
	switch key {
	case "union_by_name", "keep_empty_rows", "by_position", "sparse_keys", "quoted_nulls", "unquoted_escapes":
		r.options[key] = r.boolean(key, value)
	case "filename":
		r.WithFilename = r.boolean(key, value)
	case "all_varchar":
		r.AllText = r.boolean(key, value)
	case "header":
		r.header = new(r.boolean(key, value))
	case "auto_detect", "hive_partitioning": // Both are always on.
		if !r.boolean(key, value) {
			r.refuse(key + " = false")
		}
	case "skip":
		r.skip = r.integer(key, value, 0)
	case "header_row", "skip_footer":
		r.options[key] = r.integer(key, value, 0)
	case "sample_size":
		r.options["sample"] = r.integer(key, value, -1)
	case "delim", "sep":
		r.options["separator"] = strings.ReplaceAll(r.params.constant(value), `\t`, "\t")
	case "quote":
		r.options[key] = cmp.Or(r.params.constant(value), "none")
	case "compression":
		if method := strings.ToLower(r.params.constant(value)); method != "auto" && method != "auto_detect" {
			r.options[key] = method
		}
	case "dateformat":
		r.options["date_format"] = formats.JoinDateFormats(r.list(value)...)
	case "decimal_separator":
		r.options["decimal_mark"] = r.params.constant(value)
	case "nullstr":
		r.options["null_values"] = r.list(value)
	case "format":
		if layout := strings.ToLower(r.params.constant(value)); layout == "array" {
			r.options[key] = "json"
		} else if layout != "auto" && layout != "newline_delimited" && layout != "nd" {
			r.refuse("format = " + QuoteString(layout))
		}
	case "columns", "types", "dtypes", "column_types":
		r.setColumns(key, value)
	default: // A string with the same name in SQL, such as encoding or sheet.
		r.options[key] = r.params.constant(value)
	}
}

// refuse reports an argument, or a value of one, that is not supported.
func (r *readerCall) refuse(what string) {
	r.record(connector.Errorf(connector.ErrUnsupported, "%s does not take %s", r.function.name, what))
}

// finish combines the arguments that depend on each other, and sets the Options of the Source.
func (r *readerCall) finish() {
	switch {
	case r.options["header_row"] != nil && (r.header != nil || r.skip > 0):
		r.refuse("header_row together with header or skip")
	case r.header != nil && !*r.header:
		r.options["header_row"] = 0
		if r.skip > 0 {
			r.options["skip_rows"] = r.skip
		}
	case r.header != nil, r.skip > 0:
		r.options["header_row"] = r.skip + 1
	}
	if len(r.customOptions) > 0 {
		r.options["format_options"] = r.customOptions
	}
	options, err := json.Marshal(r.options)
	r.Options = options
	r.record(err)
}

// setColumns reads {'name': 'TYPE', …}.
func (r *readerCall) setColumns(key string, value tokens) {
	if len(value) != 1 || !value[0].isGroup("{") || r.options["columns"] != nil {
		r.fail("%s takes the types of columns in one argument, as in %s = {'id': 'BIGINT'}", r.function.name, key)
		return
	}
	var columns connector.Columns
	for _, entry := range value[0].inner.split(",") {
		if !entry.at(1).is(":") {
			r.fail("each entry of %s must be written as 'name': 'TYPE'", key)
			return
		}
		t, err := parseType(r.params.constant(entry[2:]))
		r.record(err)
		columns = append(columns, connector.Column{Name: entry[0].text, Type: t})
	}
	r.options["columns"] = columns
	if key != "columns" {
		return
	}
	// As in DuckDB, columns = {…} does more than give types. In JSON it selects the keys to
	// read, and in CSV it names the fields in order.
	if format := r.function.format; format.KeyedRecords {
		r.OnlyColumns = columns.Names()
	} else if slices.Contains(format.OptionKeys, "by_position") {
		r.options["by_position"] = true
	}
}

func (r *readerCall) boolean(key string, value tokens) bool {
	flag, err := strconv.ParseBool(r.params.constant(value))
	if err != nil {
		r.fail("%s must be true or false", key)
	}
	return flag
}

func (r *readerCall) integer(key string, value tokens, minimum int) int {
	n, err := strconv.ParseInt(r.params.constant(value), 10, 32)
	if err != nil || int(n) < minimum {
		r.fail("%s must be a whole number of at least %d", key, minimum)
	}
	return int(n)
}

// list reads a constant, or a list of them.
func (r *readerCall) list(value tokens) (all []string) {
	if len(value) != 1 || !value[0].isGroup("[") {
		return []string{r.params.constant(value)}
	}
	for _, item := range value[0].inner.split(",") {
		all = append(all, r.params.constant(item))
	}
	return all
}
