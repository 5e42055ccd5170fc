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

// spellingFor returns how to write advice on the options of s. The format is the
// one that describing s found; if that failed with err, the format is taken from
// the program or from the name of the file at fault.
func (s *source) spellingFor(format string, err error) advice.Spelling {
	if s.Name != "" { // A declared table has its options in the configuration.
		return func(setting advice.Setting) string { return setting.Phrase }
	}
	if bad, ok := errors.AsType[*connector.ParseError](err); ok {
		var given struct{ Format string }
		_ = json.Unmarshal(s.Options, &given) // A bare path has no options.
		format = cmp.Or(given.Format, filescan.FormatOf(bad.File))
	}
	return syntax.Spelling(format)
}
