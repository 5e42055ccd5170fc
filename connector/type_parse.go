package connector

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxTypeDepth is how deep structs, maps and arrays may be nested in a type.
const maxTypeDepth = 200

var (
	// flatTypeSyntax matches a whole type without structs or maps, in lower case and without spaces.
	// Its groups are the "array<" prefixes, the kind, two parameters, and the closing brackets.
	flatTypeSyntax = regexp.MustCompile(`^((?:array<)*)(\w+)(?:\((\d{1,3})(?:,(\d{1,3}))?\))?(>*)$`)

	structOrMap   = regexp.MustCompile(`(?i)(struct|map)\s*<`)
	nestedOpening = regexp.MustCompile(`(?i)^(array|struct|map)\s*<`)
	scalarName    = regexp.MustCompile(`^\w+(\s*\([\d\s,]*\))?`)
	bareFieldName = regexp.MustCompile(`^[\pL\pN_]+`)
)

// ParseType parses the name of a type, as [Type.String] writes it. It ignores spaces and letter
// case, except in the names of a struct's fields. An error matches [ErrInvalid].
func ParseType(name string) (Type, error) {
	if structOrMap.MatchString(name) {
		return parseNestedType(name)
	}
	return parseFlatType(name)
}

// parseFlatType parses the name of a type that contains no struct or map.
func parseFlatType(name string) (Type, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(name), ""))
	match := flatTypeSyntax.FindStringSubmatch(compact)
	if match == nil {
		return Type{}, errUnknownType(name)
	}
	openings, kindName, closings := match[1], match[2], match[5]
	index := slices.Index(kindNames[:KindContentRef+1], kindName)
	if index < int(KindString) || index == int(KindArray) || strings.Count(openings, "<") != len(closings) {
		return Type{}, errUnknownType(name)
	}

	t := Type{kind: Kind(index), depth: len(closings)}
	first, _ := strconv.Atoi(match[3]) // An absent parameter is 0.
	second, _ := strconv.Atoi(match[4])
	if t.kind == KindDecimal {
		t.precision, t.scale = first, second
	} else {
		// The one parameter is the digits of a second. A second one is kept for Validate to refuse.
		t.scale, t.precision = first, second
	}
	return t, t.Validate()
}

func errUnknownType(name string) error {
	return Errorf(ErrInvalid, "unknown type %q: the types are string, int64, float64, decimal(p,s), "+
		"bool, date, time, timestamp, datetime, bytes, json, array<T>, struct<name: T>, map<K, V> and content_ref", name)
}

// parseNestedType parses the name of a type that contains a struct or a map.
func parseNestedType(name string) (Type, error) {
	parser := typeParser{rest: name}
	t, ok := parser.parseType(0)
	if !ok || strings.TrimSpace(parser.rest) != "" {
		return Type{}, Errorf(ErrInvalid, `cannot read the type %.200q: write it as in struct<id: int64, "first name": string> or map<string, int64>`, name)
	}
	return t, t.Validate()
}

// A typeParser consumes the name of a nested type from left to right.
type typeParser struct{ rest string }

// accept consumes text, and the spaces around it, if it comes next.
func (p *typeParser) accept(text string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(p.rest), text)
	p.rest = strings.TrimSpace(rest)
	return found
}

// parseType consumes one type. depth is the number of types that enclose it.
func (p *typeParser) parseType(depth int) (_ Type, ok bool) {
	p.rest = strings.TrimSpace(p.rest)
	opening := nestedOpening.FindStringSubmatch(p.rest)
	if opening == nil {
		name := scalarName.FindString(p.rest)
		t, err := parseFlatType(name)
		return t, p.accept(name) && err == nil
	}
	if depth >= maxTypeDepth {
		return Type{}, false
	}
	p.accept(opening[0])
	switch strings.ToLower(opening[1]) {
	case "array":
		elem, ok := p.parseType(depth + 1)
		return Array(elem), ok && p.accept(">")
	case "map":
		if entry := p.parseMembers(KindMap, depth); entry != nil {
			return Map(entry[0].Type, entry[1].Type), true
		}
		return Type{}, false
	}
	fields := p.parseMembers(KindStruct, depth)
	return Struct(fields...), fields != nil
}

// parseMembers consumes the fields of a struct, or the key and value of a map, and the closing
// bracket. It returns nil if they are malformed.
func (p *typeParser) parseMembers(kind Kind, depth int) (fields Columns) {
	for more := true; more; more = p.accept(",") {
		name, nameOK := "key", true
		if kind == KindStruct {
			name, nameOK = p.parseFieldName()
		} else if len(fields) > 0 {
			name = "value"
		}
		t, typeOK := p.parseType(depth + 1)
		if !nameOK || !typeOK {
			return nil
		}
		fields = append(fields, Column{name, t})
	}
	if !p.accept(">") || (kind == KindMap && len(fields) != 2) {
		return nil
	}
	return fields
}

// parseFieldName consumes a name, bare or in double quotes, and the colon after it.
func (p *typeParser) parseFieldName() (name string, ok bool) {
	written := bareFieldName.FindString(p.rest)
	name = written
	if strings.HasPrefix(p.rest, `"`) {
		written, _ = strconv.QuotedPrefix(p.rest) // It is empty if the quote is never closed.
		name, _ = strconv.Unquote(written)
	}
	return name, written != "" && p.accept(written) && p.accept(":")
}
