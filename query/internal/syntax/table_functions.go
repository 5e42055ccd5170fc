package syntax

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// generators are DuckDB's own table functions that a program may call. They read nothing but their arguments.
var generators = strings.Fields("range generate_series unnest repeat repeat_row json_each json_tree")

// addSource adds a source to the program, and returns its name in the SQL.
func (r *rewriter) addSource(s Source) string {
	if s.Name == "" && s.Path == "" && s.SerializeSQL == "" && !s.IsExcluded {
		r.fail("a table's name is empty")
	}
	r.Sources = append(r.Sources, s)
	return SourceName(len(r.Sources) - 1)
}

// tableFunction rewrites a call of a table function, and refuses any that it does not know.
func (r *rewriter) tableFunction(name string, parens token) string {
	name = strings.ToLower(name)
	args := parens.inner.split(",")
	reader, isReader := lookupReader(name)
	switch {
	case slices.Contains(generators, name):
		return name + r.rewriteToken(parens)
	case name == "list_files":
		return r.listFiles(args)
	case name == "glob" && len(args) == 1:
		return "(SELECT path AS file FROM " + r.addSource(Source{Name: connector.Files, Path: r.params.path(args[0])}) + ")"
	case name == "glob", isReader && len(args) == 0:
		r.fail("%s takes one path or glob", name)
	case isReader:
		return r.readFiles(reader, args)
	default:
		known := slices.Concat([]string{"list_files", "glob"}, readerNames(), generators)
		r.fail("%s is not a table function that a program may call%s", name, suggest.Hint(name, known))
	}
	return ""
}

// listFiles rewrites LIST_FILES(connection [, glob => …]).
func (r *rewriter) listFiles(args []tokens) string {
	const usage = "LIST_FILES takes a connection and an optional glob, as in LIST_FILES(local, glob => 'inbound/*.csv')"
	if len(args) == 0 || len(args) > 2 {
		r.fail(usage)
		return ""
	}
	names, rest := args[0].cutDottedName()
	namesOtherSource := len(names) > 1 && !slices.Equal(names[1:], []string{connector.Files})
	if len(rest) > 0 || len(names) == 0 || namesOtherSource {
		r.fail(usage)
		return ""
	}
	s := Source{Connection: names[0], Name: connector.Files}
	if len(args) == 2 {
		key, value := args[1].cutArgumentName()
		if key != "" && key != "glob" {
			r.fail(usage)
		}
		s.Path = r.params.path(value)
	}
	return r.addSource(s)
}

// readFiles rewrites a call such as read_csv(path, option = value, …).
func (r *rewriter) readFiles(reader readerFunction, args []tokens) string {
	call := readerCall{
		Source: Source{Path: r.params.path(args[0])}, firstError: r.firstError, params: r.params,
		function: reader, options: map[string]any{"format": reader.format.Name}, customOptions: map[string]string{},
	}
	seen := map[string]bool{}
	for _, arg := range args[1:] {
		name, value := arg.cutArgumentName()
		if name == "" || seen[name] {
			r.fail("after its path, %s takes each option once, as name = value", reader.name)
		}
		seen[name] = true
		call.setOption(name, value)
	}
	call.finish()
	if call.WithFilename {
		return "(SELECT * RENAME (" + connector.FileColumn + " AS filename) FROM " + r.addSource(call.Source) + ")"
	}
	return r.addSource(call.Source)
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
