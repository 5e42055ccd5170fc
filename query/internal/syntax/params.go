package syntax

import (
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A Variable carries a value into DuckDB. Its statement has only placeholders,
// to which the texts in Args are bound.
type Variable struct {
	SQL  string
	Args []string
}

func (p *parser) param(name string) any {
	value, ok := p.params[name]
	if !ok {
		p.fail("the parameter %s has no value%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(p.params))))
	}
	return value
}

// variable returns SQL for a value. DuckDB takes a variable as a constant, so
// that filters on it reach the scan, and text adapts to its place as a literal does.
func (p *parser) variable(name string, value any) string {
	var v Variable
	unique := fmt.Sprintf("%s %d", name, len(p.Variables)+1)
	v.SQL = "SET VARIABLE " + Name(unique) + " = " + p.placeholders(name, value, &v.Args)
	p.Variables = append(p.Variables, v)
	if _, isBytes := value.([]byte); !isBytes && reflect.ValueOf(value).Kind() == reflect.Slice {
		return " getvariable(" + literal(unique) + ")" // After IN, brackets would make a list of one list.
	}
	return "(getvariable(" + literal(unique) + "))"
}

func (p *parser) placeholders(name string, value any, args *[]string) string {
	v := reflect.ValueOf(value)
	switch {
	case value == nil:
		return "NULL"
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = p.placeholders(name, v.Index(i).Interface(), args)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	text, form := p.scalar(name, value)
	*args = append(*args, text)
	return fmt.Sprintf(form, fmt.Sprintf("$%d::VARCHAR", len(*args)))
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+)(?:\.(\d+))?$`)

// scalar returns the text of a value, and the form of the SQL that gives that its type.
func (p *parser) scalar(name string, value any) (text, form string) {
	switch value := value.(type) {
	case time.Time:
		if text = value.UTC().Format(time.RFC3339Nano); value.Nanosecond()%1000 != 0 {
			return text, "%s::TIMESTAMPTZ_NS"
		}
		return text, "%s::TIMESTAMPTZ"
	case time.Duration:
		if value%time.Microsecond == 0 {
			return fmt.Sprint(value.Microseconds(), " microseconds"), "%s::INTERVAL"
		}
		p.fail("the parameter %s is finer than the microseconds of an INTERVAL", name)
	case connector.Number:
		if m := plainNumber.FindStringSubmatch(string(value)); m != nil && len(m[1])+len(m[2]) <= 38 {
			return string(value), fmt.Sprintf("%%s::DECIMAL(%d, %d)", len(m[1])+len(m[2]), len(m[2]))
		}
		p.fail("the parameter %s is not a plain number of at most 38 digits", name)
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return v.String(), "%s"
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), "%s::BOOLEAN"
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), "%s::BIGINT"
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), "%s::UBIGINT"
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, 64), "%s::DOUBLE"
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return hex.EncodeToString(v.Bytes()), "from_hex(%s)"
	}
	p.fail("the parameter %s cannot be a %T here", name, value)
	return "", "%s"
}

func (p *parser) paramText(name string) string {
	text, _ := p.scalar(name, p.param(name))
	return text
}

// expand fills in the {{ parameters }} of a string.
func (p *parser) expand(s string, escape func(string) string) string {
	return template.ReplaceAllStringFunc(s, func(mention string) string {
		return escape(p.paramText(template.FindStringSubmatch(mention)[1]))
	})
}

// constant works out strings, words and parameters that are joined by ||.
func (p *parser) constant(ts tokens) string { return p.join(ts, strings.Clone) }

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// path is constant for a path or glob. A parameter may be all of it; one that is
// a part stands for itself, and so cannot widen the glob.
func (p *parser) path(ts tokens) string {
	escape := globEscaper.Replace
	if t := ts.at(0); len(ts) == 1 && (t.kind == param || t.kind == text && template.FindString(t.text) == t.text) {
		escape = strings.Clone
	} else if t.kind == group && t.text == "[" {
		p.check(connector.Errorf(connector.ErrUnsupported, "a reader takes one path; for several files use a glob, such as '{a,b}.csv'"))
	}
	path := p.join(ts, escape)
	if path == "" { // To a listing, that would be every file.
		p.fail("a path or glob is empty")
	}
	return path
}

func (p *parser) join(ts tokens, escape func(string) string) string {
	var b strings.Builder
	for more := true; more; more = ts.take("|", "|") {
		if ts.take("-") {
			b.WriteByte('-')
		}
		switch t := ts.at(0); {
		case t.kind == param:
			b.WriteString(escape(p.paramText(t.text)))
		case t.kind == text:
			b.WriteString(p.expand(t.text, escape))
		case t.kind == rawText, t.kind == name, t.kind == word && !t.isName(), t.is("TRUE", "FALSE"):
			b.WriteString(t.text)
		default:
			p.fail("a path or an option is made of constants and parameters, joined by ||")
			return ""
		}
		ts = ts[1:]
	}
	if len(ts) > 0 {
		p.fail("a path or an option is made of constants and parameters, joined by ||")
	}
	return b.String()
}
