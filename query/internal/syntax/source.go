package syntax

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A Source is one mention of a table, a path or a listing.
type Source struct {
	Connection string // empty for the default one
	Name, Path string // as in a Scan
	Options    json.RawMessage

	Only     []string // if set, the columns to offer
	AllText  bool     // every column that Options leave open is text
	Filename bool     // _file is wanted as a last column

	// Serialize, if set, is a query whose rows make the source's only value, in Format.
	Serialize, Format string
}

// generators are the table functions of DuckDB that touch nothing but their arguments.
var generators = strings.Fields("range generate_series unnest repeat repeat_row json_each json_tree")

// readers are the table functions that name a format.
var readers = map[string]string{
	"read_csv": "csv", "read_csv_auto": "csv", "read_parquet": "parquet", "parquet_scan": "parquet",
	"read_json": "jsonl", "read_json_auto": "jsonl", "read_ndjson": "jsonl", "read_ndjson_auto": "jsonl",
	"read_xlsx": "xlsx",
}

// source adds a source, and returns its name in SQL.
func (p *parser) source(s Source) string {
	if s.Name == "" && s.Path == "" && s.Serialize == "" {
		p.fail("a table's name is empty")
	}
	p.Sources = append(p.Sources, s)
	return SourceName(len(p.Sources) - 1)
}

// call spells a call of a table function.
func (p *parser) call(function string, parens token) string {
	function = strings.ToLower(function)
	args := parens.inner.split(",")
	switch {
	case slices.Contains(generators, function):
		return function + p.one(parens)
	case function == "list_files":
		return p.listFiles(args)
	case function == "glob" && len(args) == 1:
		return "(SELECT path AS file FROM " + p.source(Source{Name: connector.Files, Path: p.path(args[0])}) + ")"
	case function == "glob", readers[function] != "" && len(args) == 0:
		p.fail("%s takes one path or glob", function)
	case readers[function] != "":
		return p.read(function, args)
	default:
		known := append([]string{"list_files", "glob", "read_csv", "read_parquet", "read_json", "read_xlsx"}, generators...)
		p.fail("%s is not a table function that a program may call%s", function, suggest.Hint(function, known))
	}
	return ""
}

// listFiles spells LIST_FILES(connection [, glob => …]).
func (p *parser) listFiles(args []tokens) string {
	const usage = "LIST_FILES takes a connection and perhaps a glob, as in LIST_FILES(local, glob => 'inbound/*.csv')"
	if len(args) == 0 || len(args) > 2 {
		p.fail(usage)
		return ""
	}
	names, rest := args[0].dotted()
	if len(rest) > 0 || len(names) == 0 || len(names) > 1 && !slices.Equal(names[1:], []string{connector.Files}) {
		p.fail(usage)
		return ""
	}
	s := Source{Connection: names[0], Name: connector.Files}
	if len(args) == 2 {
		key, value := args[1].named()
		if key != "" && key != "glob" {
			p.fail(usage)
		}
		s.Path = p.path(value)
	}
	return p.source(s)
}

// read spells a call of read_csv or its like.
func (p *parser) read(function string, args []tokens) string {
	r := reading{parser: p, function: function, Source: Source{Path: p.path(args[0])}, set: map[string]any{"format": readers[function]}}
	seen := map[string]bool{}
	for _, arg := range args[1:] {
		key, value := arg.named()
		if key == "" || seen[key] {
			p.fail("after its path, %s takes each option once, as name = value", function)
		}
		seen[key] = true
		r.option(key, value)
	}
	r.finish()
	if r.Filename {
		return "(SELECT * RENAME (" + connector.FileColumn + " AS filename) FROM " + p.source(r.Source) + ")"
	}
	return p.source(r.Source)
}

// named parts "key = value", also with := or =>. The key is in lower case, or empty.
func (ts tokens) named() (key string, value tokens) {
	if ts.at(0).isName() {
		if value = ts[1:]; value.take("=", ">") || value.take(":", "=") || value.take("=") {
			return strings.ToLower(ts[0].text), value
		}
	}
	return "", ts
}
