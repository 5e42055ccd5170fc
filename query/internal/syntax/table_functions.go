package syntax

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// generators are DuckDB's own table functions that a program may call. They read nothing but their arguments.
var generators = strings.Fields("range generate_series unnest repeat repeat_row json_each json_tree")

// readers are the table functions that name a format.
var readers = map[string]string{
	"read_csv": "csv", "read_csv_auto": "csv", "read_parquet": "parquet", "parquet_scan": "parquet",
	"read_json": "jsonl", "read_json_auto": "jsonl", "read_ndjson": "jsonl", "read_ndjson_auto": "jsonl",
	"read_xlsx": "xlsx",
}

// addSource adds a source to the program, and returns its name in the SQL.
func (p *parser) addSource(s Source) string {
	if s.Name == "" && s.Path == "" && s.SerializeSQL == "" {
		p.fail("a table's name is empty")
	}
	p.Sources = append(p.Sources, s)
	return SourceName(len(p.Sources) - 1)
}

// tableFunction rewrites a call of a table function, and refuses any that it does not know.
func (p *parser) tableFunction(function string, parens token) string {
	function = strings.ToLower(function)
	args := parens.inner.split(",")
	switch {
	case slices.Contains(generators, function):
		return function + p.rewriteToken(parens)
	case function == "list_files":
		return p.listFiles(args)
	case function == "glob" && len(args) == 1:
		return "(SELECT path AS file FROM " + p.addSource(Source{Name: connector.Files, Path: p.params.path(args[0])}) + ")"
	case function == "glob", readers[function] != "" && len(args) == 0:
		p.fail("%s takes one path or glob", function)
	case readers[function] != "":
		return p.readerFunction(function, args)
	default:
		known := append([]string{"list_files", "glob", "read_csv", "read_parquet", "read_json", "read_xlsx"}, generators...)
		p.fail("%s is not a table function that a program may call%s", function, suggest.Hint(function, known))
	}
	return ""
}

// listFiles rewrites LIST_FILES(connection [, glob => …]).
func (p *parser) listFiles(args []tokens) string {
	const usage = "LIST_FILES takes a connection and an optional glob, as in LIST_FILES(local, glob => 'inbound/*.csv')"
	if len(args) == 0 || len(args) > 2 {
		p.fail(usage)
		return ""
	}
	names, rest := args[0].cutDottedName()
	if len(rest) > 0 || len(names) == 0 || len(names) > 1 && !slices.Equal(names[1:], []string{connector.Files}) {
		p.fail(usage)
		return ""
	}
	s := Source{Connection: names[0], Name: connector.Files}
	if len(args) == 2 {
		key, value := args[1].cutArgumentName()
		if key != "" && key != "glob" {
			p.fail(usage)
		}
		s.Path = p.params.path(value)
	}
	return p.addSource(s)
}

// readerFunction rewrites a call such as read_csv(path, option = value, …).
func (p *parser) readerFunction(function string, args []tokens) string {
	r := readerCall{firstError: p.firstError, params: p.params, function: function, Source: Source{Path: p.params.path(args[0])}, options: map[string]any{"format": readers[function]}}
	seen := map[string]bool{}
	for _, arg := range args[1:] {
		key, value := arg.cutArgumentName()
		if key == "" || seen[key] {
			p.fail("after its path, %s takes each option once, as name = value", function)
		}
		seen[key] = true
		r.setOption(key, value)
	}
	r.finish()
	if r.WithFilename {
		return "(SELECT * RENAME (" + connector.FileColumn + " AS filename) FROM " + p.addSource(r.Source) + ")"
	}
	return p.addSource(r.Source)
}

// cutArgumentName splits "key = value", "key := value" or "key => value". It returns the key in
// lower case, or "" and ts if the argument has no name.
func (ts tokens) cutArgumentName() (key string, value tokens) {
	if ts.at(0).isName() {
		if value = ts[1:]; value.consume("=", ">") || value.consume(":", "=") || value.consume("=") {
			return strings.ToLower(ts[0].text), value
		}
	}
	return "", ts
}
