package query

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/query/internal/syntax"
)

// adviceFormatter returns the formatter for advice on the options of a source. The format is
// the one that Describe has found. If Describe failed with a parse error, the format is taken
// from the program, or else from the name of the file that could not be parsed.
func adviceFormatter(s syntax.Source, format string, describeErr error) advice.Formatter {
	if s.Name != "" { // A declared table has its options in berth.json, as the advice assumes.
		return func(setting advice.Setting) string { return setting.Phrase }
	}
	if parseErr, ok := errors.AsType[*connector.ParseError](describeErr); ok {
		var given struct{ Format string }
		_ = json.Unmarshal(s.Options, &given) // A bare path has no options.
		format = cmp.Or(given.Format, filescan.FormatOf(parseErr.File))
	}
	return syntax.AdviceFormatter(format)
}
