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
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/internal/text/suggest"
)

// parameters resolves the parameters of a program. In a query, each use of a parameter becomes
// a [Variable]. In a path or an option, which DuckDB never sees, it is replaced by its text.
type parameters struct {
	*firstError
	values    map[string]any
	variables []Variable
}

// value returns the value of a parameter as a [plainValue], and fails if it has none.
func (p *parameters) value(name string) any {
	value, ok := p.values[name]
	if !ok {
		p.fail("the parameter %s has no value%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(p.values))))
	}
	value, err := plainValue(value, 0)
	if err != nil {
		p.fail("the parameter %s has no usable value: %v", name, err)
	}
	return value
}

// bind adds a variable for a value, and returns the SQL that reads it. DuckDB treats a variable
// as a constant. A filter on it can therefore be pushed down, and a string is converted to the
// type that its context needs.
func (p *parameters) bind(name string, value any) string {
	var v Variable
	uniqueName := fmt.Sprintf("%s %d", name, len(p.variables)+1)
	v.SQL = "SET VARIABLE " + QuoteName(uniqueName) + " = " + p.placeholders(name, value, &v.Args)
	p.variables = append(p.variables, v)
	if _, isBytes := value.([]byte); !isBytes && reflect.ValueOf(value).Kind() == reflect.Slice {
		return " getvariable(" + QuoteString(uniqueName) + ")" // After IN, parentheses would make a list that contains the list.
	}
	return "(getvariable(" + QuoteString(uniqueName) + "))"
}

// bindAfterIn is like bind, for the parameter that follows IN. A list of strings can be compared only with
// strings. So if the list may hold decimals, each element is bound by itself, and takes the type that it needs.
func (p *parameters) bindAfterIn(name string, value any) string {
	elements, _ := value.([]any)
	if !slices.ContainsFunc(elements, func(element any) bool { _, is := element.(numericText); return is }) {
		return p.bind(name, value)
	}
	items := make([]string, len(elements))
	for i, element := range elements {
		items[i] = p.bind(name, element)
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// placeholders returns a SQL expression for a value, and appends the text of its placeholders to args.
func (p *parameters) placeholders(name string, value any, args *[]string) string {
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
	text, sqlFormat := p.formatScalar(name, value)
	*args = append(*args, text)
	return fmt.Sprintf(sqlFormat, fmt.Sprintf("$%d::VARCHAR", len(*args)))
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+)(?:\.(\d+))?$`)

// formatScalar returns a value as text, and a format that turns a SQL string into the value's type.
func (p *parameters) formatScalar(name string, value any) (text, sqlFormat string) {
	switch value := value.(type) {
	case time.Time:
		text = value.UTC().Format(time.RFC3339Nano)
		if value.Nanosecond()%1000 != 0 {
			return text, "%s::TIMESTAMPTZ_NS"
		}
		return text, "%s::TIMESTAMPTZ"
	case time.Duration:
		if value%time.Microsecond == 0 {
			return fmt.Sprint(value.Microseconds(), " microseconds"), "%s::INTERVAL"
		}
		p.fail("the parameter %s is finer than the microseconds of an INTERVAL", name)
	case connector.Number:
		if digits := plainNumber.FindStringSubmatch(string(value)); digits != nil {
			precision, scale := len(digits[1])+len(digits[2]), len(digits[2])
			const maxDecimalDigits = 38 // of DuckDB's DECIMAL
			if precision <= maxDecimalDigits {
				return string(value), fmt.Sprintf("%%s::DECIMAL(%d, %d)", precision, scale)
			}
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

// text returns the value of a parameter as text.
func (p *parameters) text(name string) string {
	text, _ := p.formatScalar(name, p.value(name))
	return text
}

// expand replaces each {{ parameter }} in a string with its escaped text.
func (p *parameters) expand(s string, escape func(string) string) string {
	return templatePattern.ReplaceAllStringFunc(s, func(match string) string {
		return escape(p.text(templatePattern.FindStringSubmatch(match)[1]))
	})
}

// constant evaluates strings, numbers and parameters that are joined by ||.
func (p *parameters) constant(ts tokens) string { return p.concatenate(ts, unescaped) }

// path evaluates a constant that is a path or a glob. A parameter that is the whole path may
// be a glob. One that is only a part is escaped, so that it cannot make the glob match more files.
func (p *parameters) path(ts tokens) string {
	first := ts.at(0)
	if first.isGroup("[") {
		p.record(connector.Errorf(connector.ErrUnsupported, "a reader takes one path; for several files use a glob, such as '{a,b}.csv'"))
	}
	isWholeTemplate := first.kind == stringToken && templatePattern.FindString(first.text) == first.text
	isParameter := first.kind == parameterToken || isWholeTemplate
	escape := globs.Escape
	if len(ts) == 1 && isParameter {
		escape = unescaped
	}
	path := p.concatenate(ts, escape)
	if path == "" { // A listing would take an empty glob to mean every file.
		p.fail("a path or glob is empty")
	}
	return path
}

func unescaped(text string) string { return text }

// concatenate evaluates a constant, and applies escape to the text of each parameter in it.
func (p *parameters) concatenate(ts tokens, escape func(string) string) string {
	const notConstant = "a path or an option can consist only of constants and parameters, joined by ||"
	var b strings.Builder
	for more := true; more; more = ts.consume("|", "|") {
		if ts.consume("-") {
			b.WriteByte('-')
		}
		switch t := ts.at(0); {
		case t.kind == parameterToken:
			b.WriteString(escape(p.text(t.text)))
		case t.kind == stringToken:
			b.WriteString(p.expand(t.text, escape))
		case t.kind == rawStringToken, t.kind == quotedNameToken, t.isNumber(), t.is("TRUE", "FALSE"):
			b.WriteString(t.text)
		default:
			p.fail(notConstant)
			return ""
		}
		ts = ts[1:]
	}
	if len(ts) > 0 {
		p.fail(notConstant)
	}
	return b.String()
}
