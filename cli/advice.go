package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
)

// withSetFlag adds to a piece of advice the flag that follows it.
var withSetFlag advice.Formatter = func(s advice.Setting) string {
	argument := s.Option + "=" + s.Value
	switch {
	case s.Option == "columns":
		argument = "columns.NAME=TYPE"
	case s.Value == "":
		argument += "…"
	case s.Value == `\`:
		argument = "'" + argument + "'"
	}
	return fmt.Sprintf("%s (--set %s)", s.Phrase, argument)
}

// notes prints a reader's notes. A declared table takes its options from the
// configuration, whose keys the notes name already.
func (a *app) notes(notes []string) {
	if a.sourcePath != "" {
		notes = withSetFlag.RewordAll(notes)
	}
	a.console.notes(notes)
}

// adviseOnError names --set in a parse error, if the file is one that it applies to.
func (a *app) adviseOnError(err error) error {
	bad, ok := errors.AsType[*connector.ParseError](err)
	if !ok || a.sourcePath == "" {
		return err
	}
	fixedPart := a.sourcePath
	if i := strings.IndexAny(fixedPart, "*?[{"); i >= 0 {
		fixedPart = fixedPart[:i]
	}
	if !strings.HasPrefix(bad.File, fixedPart) {
		return err
	}
	return withSetFlag.RewordError(err)
}
