// Package ddl splits the CREATE statements that DuckDB and MySQL return for a table or an index. It understands
// only parentheses, quotes and commas. That is enough to copy the text of a column or a constraint to an
// altered table without parsing it.
package ddl

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Clause is the definition of one column or constraint, split at the spaces that are
// outside quotes and brackets.
type Clause []string

// String returns the clause as SQL.
func (c Clause) String() string { return strings.Join(c, " ") }

// tokens matches a string, a quoted name, a word, or any other character.
var tokens = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"(?:[^"]|"")*"|[\pL\pN_$]+|.`)

// Clauses returns the text in the first pair of parentheses of a statement, split at its commas.
func Clauses(statement string) (clauses []Clause) {
	var (
		clause Clause
		word   strings.Builder
		depth  int
	)
	for _, token := range tokens.FindAllString(statement, -1) {
		if token == ")" || token == "]" {
			depth--
		}
		endsList := depth == 0 && token == ")"
		endsClause := endsList || depth == 1 && token == ","
		switch {
		case endsClause || depth == 1 && strings.TrimSpace(token) == "":
			if word.Len() > 0 {
				clause = append(clause, word.String())
				word.Reset()
			}
			if endsClause {
				clauses, clause = append(clauses, clause), nil
			}
			if endsList {
				return clauses
			}
		case depth > 0:
			word.WriteString(token)
		}
		if token == "(" || token == "[" {
			depth++
		}
	}
	return clauses
}

// Unquote returns the name that a word stands for.
func Unquote(word string) string {
	if len(word) < 2 || word[0] != '"' {
		return word
	}
	return strings.ReplaceAll(word[1:len(word)-1], `""`, `"`)
}

// Mentions returns the names that an expression uses as identifiers. Function names and the contents of strings
// do not count.
func Mentions(expression string, names []string) (mentioned []string) {
	all := tokens.FindAllString(expression, -1)
	for i, token := range all {
		isCall := token[0] != '"' && i+1 < len(all) && all[i+1] == "("
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, Unquote(token)) })
		if at >= 0 && !isCall && !slices.Contains(mentioned, names[at]) {
			mentioned = append(mentioned, names[at])
		}
	}
	return mentioned
}

// Index returns the index of the first word that is the keyword, with or without parentheses after it, or -1.
func (c Clause) Index(keyword string) int {
	return slices.IndexFunc(c, func(word string) bool { return word == keyword || strings.HasPrefix(word, keyword+"(") })
}

// Has reports whether Index finds the keyword.
func (c Clause) Has(keyword string) bool { return c.Index(keyword) >= 0 }

// Without returns the clause without the first occurrence of the keyword and the given number of words after
// it.
func (c Clause) Without(keyword string, following int) Clause {
	at := c.Index(keyword)
	if at < 0 {
		return c
	}
	return slices.Concat(c[:at], c[min(at+1+following, len(c)):])
}

var (
	backslashStrings = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|'(?:[^'\\]|''|\\.)*'`)
	backslashEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `''`, `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\Z`, "\x1a")
)

// StandardStrings rewrites the strings of a statement from MySQL's backslash escapes to the standard's quoting.
func StandardStrings(statement string) string {
	return backslashStrings.ReplaceAllStringFunc(statement, func(quoted string) string {
		if quoted[0] == '"' {
			return quoted
		}
		return backslashEscapes.Replace(quoted)
	})
}

// ReadsTable reports whether the definition of a view may read a table. That is so if it has the table's name in a
// FROM clause, either alone or after one of the given qualifiers.
func ReadsTable(view, table string, qualifiers ...string) bool {
	words := slices.DeleteFunc(tokens.FindAllString(view, -1), func(token string) bool { return strings.TrimSpace(token) == "" })
	isInFrom := []bool{false} // for each depth of parentheses
	for i, word := range words {
		depth := len(isInFrom) - 1
		switch strings.ToUpper(word) {
		case "(":
			isInFrom = append(isInFrom, isInFrom[depth])
		case ")":
			isInFrom = isInFrom[:max(depth, 1)]
			continue
		case "FROM", "JOIN", "PIVOT", "UNPIVOT":
			isInFrom[depth] = true
		case "SELECT", "WHERE", "GROUP", "ORDER":
			isInFrom[depth] = false
		}
		if !isInFrom[depth] || i < 2 || !strings.EqualFold(Unquote(word), table) || words[i-1] == "AS" {
			continue
		}
		if words[i-1] != "." || Mentions(words[i-2], qualifiers) != nil {
			return true
		}
	}
	return false
}

// RenameInIndex returns a CREATE INDEX statement with other names for some of the columns in its keys.
func RenameInIndex(statement string, renames map[string]string) string {
	all, names := tokens.FindAllString(statement, -1), slices.Collect(maps.Keys(renames))
	for i := slices.Index(all, "(") + 1; i < len(all)-1; i++ {
		isCall := all[i][0] != '"' && all[i+1] == "("
		if used := Mentions(all[i], names); used != nil && !isCall {
			all[i] = `"` + strings.ReplaceAll(renames[used[0]], `"`, `""`) + `"`
		}
	}
	return strings.Join(all, "")
}
