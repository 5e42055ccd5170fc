package syntax

import (
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
)

// typeNames maps DuckDB's type names to Berth's, where they differ.
var typeNames = map[string]string{
	"varchar": "string", "text": "string", "boolean": "bool", "blob": "bytes",
	"bigint": "int64", "integer": "int64", "int": "int64", "smallint": "int64", "tinyint": "int64",
	"int8": "int64", "int4": "int64", "int2": "int64", "long": "int64", "bytea": "bytes", "numeric": "decimal(18,3)",
	"double precision": "float64", "float8": "float64", "timestamp without time zone": "datetime",
	"double": "float64", "float": "float64", "real": "float64", "hugeint": "decimal(38,0)", "decimal": "decimal(18,3)",
	"timestamp": "datetime", "timestamp_ns": "datetime(9)",
	"timestamptz": "timestamp", "timestamp with time zone": "timestamp", "timestamptz_ns": "timestamp(9)",
}

var (
	nestedTypeName = regexp.MustCompile(`(?is)^(struct|map)\s*\((.*)\)$`)
	sizedTextName  = regexp.MustCompile(`^(varchar|char)\s*\(\s*\d+\s*\)$`) // DuckDB ignores the length too.
	structField    = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"]|"")+)"\s*|([^\s"]+)\s+)(.+)$`)
)

// parseType parses a type in DuckDB's or Berth's notation.
func parseType(name string) (connector.Type, error) { return parseTypeAtDepth(name, 0) }

// parseTypeAtDepth parses a type that is nested in depth others.
func parseTypeAtDepth(name string, depth int) (connector.Type, error) {
	name = strings.TrimSpace(name)
	if depth > maxDepth {
		return connector.Type{}, connector.Errorf(connector.ErrInvalid, "a type is nested more than %d deep", maxDepth)
	}
	if elem, ok := strings.CutSuffix(name, "[]"); ok {
		t, err := parseTypeAtDepth(elem, depth+1)
		return connector.Array(t), err
	}
	if parts := nestedTypeName.FindStringSubmatch(name); parts != nil {
		return parseNestedType(strings.EqualFold(parts[1], "map"), parts[2], depth)
	}
	if strings.Contains(name, ":") { // It is a struct in Berth's notation, whose field names keep their case.
		return connector.ParseType(name)
	}
	name = strings.ToLower(name)
	if sizedTextName.MatchString(name) {
		return connector.String, nil
	}
	if ours, ok := typeNames[name]; ok {
		name = ours
	}
	return connector.ParseType(strings.Replace(name, "numeric", "decimal", 1))
}

// parseNestedType parses what is between the parentheses of STRUCT(…) or MAP(…).
func parseNestedType(isMap bool, list string, depth int) (connector.Type, error) {
	malformed := connector.Errorf(connector.ErrInvalid, "cannot read the members %.200q of a type: write it as in STRUCT(id BIGINT, name VARCHAR) or MAP(VARCHAR, BIGINT)", list)
	var fields connector.Columns
	for _, member := range splitMembers(list) {
		var name string
		if !isMap {
			parts := structField.FindStringSubmatch(member)
			if parts == nil {
				return connector.Type{}, malformed
			}
			name, member = strings.ReplaceAll(parts[1], `""`, `"`)+parts[2], parts[3]
		}
		t, err := parseTypeAtDepth(member, depth+1)
		if err != nil {
			return connector.Type{}, err
		}
		fields = append(fields, connector.Column{Name: name, Type: t})
	}
	t := connector.Struct(fields...)
	if isMap {
		if len(fields) != 2 {
			return connector.Type{}, malformed
		}
		t = connector.Map(fields[0].Type, fields[1].Type)
	}
	return t, t.Validate()
}

// splitMembers splits a list at the commas that are outside parentheses and double quotes.
func splitMembers(list string) (members []string) {
	start, depth, quoted := 0, 0, false
	for i, c := range list {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			members, start = append(members, list[start:i]), i+1
		}
	}
	return append(members, list[start:])
}
