package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/text/globs"
)

// withSetFlag adds to each piece of advice the --set flag that carries it out.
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

// showNotes prints a reader's notes. If the SOURCE is a path, advice in them also names --set.
// A declared table takes its options from the configuration, whose keys the notes use already.
func (a *app) showNotes(notes []string) {
	if a.tables.sourcePath != "" {
		notes = withSetFlag.RewordAll(notes)
	}
	for _, note := range notes {
		a.messagef("note: %s", escape(note))
	}
}

// adviseOnError adds --set to the advice in a parse error, if the error is in a file of the
// SOURCE path. An error in another file, such as the destination, is returned unchanged.
func (a *app) adviseOnError(err error) error {
	parseErr, ok := errors.AsType[*connector.ParseError](err)
	if !ok || a.tables.sourcePath == "" {
		return err
	}
	if !strings.HasPrefix(parseErr.File, globs.LiteralPrefix(a.tables.sourcePath)) {
		return err
	}
	return withSetFlag.RewordError(err)
}
