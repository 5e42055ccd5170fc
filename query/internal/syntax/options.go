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

// A reading turns the options of one call into those of a table.
type reading struct {
	*parser
	Source
	function string
	set      map[string]any // by JSON key
	skip     int
	header   *bool
}

func (r *reading) option(key string, value tokens) {
	if known := optionsOf[readers[r.function]]; !slices.Contains(known, key) {
		r.refuse("the option " + key + suggest.Hint(key, known))
		return
	}
	switch key {
	case "union_by_name", "keep_empty_rows", "by_position", "sparse_keys", "quoted_nulls", "unquoted_escapes":
		r.set[key] = r.flag(key, value)
	case "filename":
		r.Filename = r.flag(key, value)
	case "all_varchar":
		r.AllText = r.flag(key, value)
	case "header":
		r.header = new(r.flag(key, value))
	case "auto_detect", "hive_partitioning": // Both are always on.
		if !r.flag(key, value) {
			r.refuse(key + " = false")
		}
	case "skip":
		r.skip = r.integer(key, value, 0)
	case "header_row", "skip_footer":
		r.set[key] = r.integer(key, value, 0)
	case "sample_size":
		r.set["sample"] = r.integer(key, value, -1)
	case "delim", "sep":
		r.set["separator"] = strings.ReplaceAll(r.constant(value), `\t`, "\t")
	case "quote":
		if r.set[key] = r.constant(value); r.set[key] == "" {
			r.set[key] = "none"
		}
	case "escape", "encoding", "timezone", "sheet":
		r.set[key] = r.constant(value)
	case "compression":
		if method := strings.ToLower(r.constant(value)); method != "auto" && method != "auto_detect" {
			r.set[key] = method
		}
	case "dateformat":
		r.set["date_format"] = formats.JoinDateFormats(r.list(value)...)
	case "decimal_separator":
		r.set["decimal_mark"] = r.constant(value)
	case "nullstr":
		r.set["null_values"] = r.list(value)
	case "format":
		if shape := strings.ToLower(r.constant(value)); shape == "array" {
			r.set[key] = "json"
		} else if shape != "auto" && shape != "newline_delimited" && shape != "nd" {
			r.refuse("format = " + literal(shape))
		}
	default:
		r.columns(key, value)
	}
}

func (r *reading) refuse(what string) {
	r.check(connector.Errorf(connector.ErrUnsupported, "%s does not take %s", r.function, what))
}

// finish settles the options that depend on each other.
func (r *reading) finish() {
	switch {
	case r.set["header_row"] != nil && (r.header != nil || r.skip > 0):
		r.refuse("header_row together with header or skip")
	case r.header != nil && !*r.header:
		if r.set["header_row"] = 0; r.skip > 0 {
			r.set["skip_rows"] = r.skip
		}
	case r.header != nil, r.skip > 0:
		r.set["header_row"] = r.skip + 1
	}
	options, err := json.Marshal(r.set)
	r.Options = options
	r.check(err)
}

// columns reads {'name': 'TYPE', …}.
func (r *reading) columns(key string, value tokens) {
	if len(value) != 1 || value[0].kind != group || value[0].text != "{" || r.set["columns"] != nil {
		r.fail("%s takes types once, as in %s = {'id': 'BIGINT'}", r.function, key)
		return
	}
	var columns connector.Columns
	for _, entry := range value[0].inner.split(",") {
		if !entry.at(1).is(":") {
			r.fail("each of %s is written as 'name': 'TYPE'", key)
			return
		}
		t, err := typeNamed(r.constant(entry[2:]))
		r.check(err)
		columns = append(columns, connector.Column{Name: entry[0].text, Type: t})
	}
	if r.set["columns"] = columns; key == "columns" && readers[r.function] != "jsonl" {
		r.set["by_position"] = true
	} else if key == "columns" {
		r.Only = columns.Names()
	}
}

func (r *reading) flag(key string, value tokens) bool {
	flag, err := strconv.ParseBool(r.constant(value))
	if err != nil {
		r.fail("%s is true or false", key)
	}
	return flag
}

func (r *reading) integer(key string, value tokens, least int) int {
	n, err := strconv.ParseInt(r.constant(value), 10, 32)
	if err != nil || int(n) < least {
		r.fail("%s is a whole number from %d", key, least)
	}
	return int(n)
}

// list reads a constant, or a list of them.
func (r *reading) list(value tokens) (all []string) {
	if len(value) != 1 || value[0].kind != group || value[0].text != "[" {
		return []string{r.constant(value)}
	}
	for _, item := range value[0].inner.split(",") {
		all = append(all, r.constant(item))
	}
	return all
}
