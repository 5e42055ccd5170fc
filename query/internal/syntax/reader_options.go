package syntax

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/suggest"
)

// The options that a table function takes are those of DuckDB's reader that have
// a counterpart here, and Berth's own where DuckDB has none.
const (
	folderOptions = "union_by_name filename hive_partitioning "
	valueOptions  = "columns types sample_size dateformat nullstr timezone auto_detect "
	gridOptions   = "dtypes column_types header skip all_varchar decimal_separator header_row skip_footer keep_empty_rows by_position "
)

var optionsOf = map[string][]string{
	"parquet": strings.Fields(folderOptions + "types"),
	"jsonl":   strings.Fields(folderOptions + valueOptions + "format compression encoding sparse_keys"),
	"csv":     strings.Fields(folderOptions + valueOptions + gridOptions + "compression encoding delim sep quote escape quoted_nulls unquoted_escapes"),
	"xlsx":    strings.Fields(folderOptions + valueOptions + gridOptions + "sheet"),
}

// A readerCall translates the arguments of a call such as read_csv(…) into a Source with table options.
type readerCall struct {
	Source
	*firstError
	params   *parameters
	function string

	options map[string]any // the table options so far, by their keys in berth.json

	// These two arguments are combined into header_row and skip_rows at the end.
	skip   int
	header *bool // nil if it was not given
}

func (r *readerCall) setOption(key string, value tokens) {
	if known := optionsOf[readers[r.function]]; !slices.Contains(known, key) {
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
		if r.options[key] = r.params.constant(value); r.options[key] == "" {
			r.options[key] = "none"
		}
	case "escape", "encoding", "timezone", "sheet":
		r.options[key] = r.params.constant(value)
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
		if shape := strings.ToLower(r.params.constant(value)); shape == "array" {
			r.options[key] = "json"
		} else if shape != "auto" && shape != "newline_delimited" && shape != "nd" {
			r.refuse("format = " + QuoteString(shape))
		}
	default:
		r.columns(key, value)
	}
}

func (r *readerCall) refuse(what string) {
	r.record(connector.Errorf(connector.ErrUnsupported, "%s does not take %s", r.function, what))
}

// finish settles the options that depend on each other.
func (r *readerCall) finish() {
	switch {
	case r.options["header_row"] != nil && (r.header != nil || r.skip > 0):
		r.refuse("header_row together with header or skip")
	case r.header != nil && !*r.header:
		if r.options["header_row"] = 0; r.skip > 0 {
			r.options["skip_rows"] = r.skip
		}
	case r.header != nil, r.skip > 0:
		r.options["header_row"] = r.skip + 1
	}
	options, err := json.Marshal(r.options)
	r.Options = options
	r.record(err)
}

// columns reads {'name': 'TYPE', …}.
func (r *readerCall) columns(key string, value tokens) {
	if len(value) != 1 || !value[0].isGroup("{") || r.options["columns"] != nil {
		r.fail("%s takes types once, as in %s = {'id': 'BIGINT'}", r.function, key)
		return
	}
	var columns connector.Columns
	for _, entry := range value[0].inner.split(",") {
		if !entry.at(1).is(":") {
			r.fail("each of %s is written as 'name': 'TYPE'", key)
			return
		}
		t, err := parseType(r.params.constant(entry[2:]))
		r.record(err)
		columns = append(columns, connector.Column{Name: entry[0].text, Type: t})
	}
	if r.options["columns"] = columns; key == "columns" && readers[r.function] != "jsonl" {
		r.options["by_position"] = true
	} else if key == "columns" {
		r.OnlyColumns = columns.Names()
	}
}

func (r *readerCall) boolean(key string, value tokens) bool {
	flag, err := strconv.ParseBool(r.params.constant(value))
	if err != nil {
		r.fail("%s is true or false", key)
	}
	return flag
}

func (r *readerCall) integer(key string, value tokens, minimum int) int {
	n, err := strconv.ParseInt(r.params.constant(value), 10, 32)
	if err != nil || int(n) < minimum {
		r.fail("%s is a whole number from %d", key, minimum)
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
