package pattern

import (
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/globs"
)

// A dateFormat finds the dates of a strftime format in paths. Each directive has a fixed width.
type dateFormat struct {
	glob       string         // matches any such date
	expression *regexp.Regexp // with a group for each directive
	layout     string         // the layout for time.Parse of those groups, each followed by a space
}

const digit, letter = "[0-9]", "[A-Za-z]"

// directives has the Go layout of each directive, and the class of its characters. That class is written
// the same way in a glob and in a regexp.
var directives = map[byte]struct{ layout, class string }{
	'Y': {"2006", digit}, 'y': {"06", digit}, 'm': {"01", digit}, 'b': {"Jan", letter}, 'd': {"02", digit},
	'H': {"15", digit}, 'M': {"04", digit}, 'S': {"05", digit},
}

func parseDateFormat(format string) (*dateFormat, error) {
	f, expression := new(dateFormat), ""
	refusal := connector.Errorf(connector.ErrInvalid,
		"date_pattern %q needs a year, and may have %%Y %%y %%m %%b %%d %%F %%H %%M %%S and %%%%, but no wildcard", format)
	if globs.HasSyntax(format) {
		return nil, refusal
	}
	rest := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d").Replace(format) // Replacing %% by itself keeps %%F from being read as %F.
	for rest != "" {
		literal, after, found := strings.Cut(rest, "%")
		f.glob += literal
		expression += regexp.QuoteMeta(literal)
		if !found {
			break
		} else if after == "" {
			return nil, refusal
		}
		if d, ok := directives[after[0]]; ok {
			part := strings.Repeat(d.class, len(d.layout))
			f.glob += part
			expression += "(" + part + ")"
			f.layout += d.layout + " "
		} else if after[0] == '%' {
			f.glob += "%"
			expression += "%"
		} else {
			return nil, refusal
		}
		rest = after[1:]
	}
	var err error
	f.expression, err = regexp.Compile(expression)
	// Both Go layouts of a year, 2006 and 06, contain "06".
	if hasYear := strings.Contains(f.layout, "06"); err != nil || !hasYear {
		return nil, refusal
	}
	return f, nil
}

// findAll yields the day of each date in text, with its start and end offsets. The dates may overlap.
func (f *dateFormat) findAll(text string) iter.Seq2[time.Time, [2]int] {
	return func(yield func(time.Time, [2]int) bool) {
		for from := 0; ; {
			at := f.expression.FindStringSubmatchIndex(text[from:])
			if at == nil {
				return
			}
			var groups []byte
			for i := 2; i < len(at); i += 2 {
				groups = append(append(groups, text[from+at[i]:from+at[i+1]]...), ' ')
			}
			date, err := time.Parse(f.layout, string(groups))
			if err == nil && !yield(date.Truncate(24*time.Hour), [2]int{from + at[0], from + at[1]}) {
				return
			}
			from += at[0] + 1
		}
	}
}
