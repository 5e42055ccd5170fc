package advice

import (
	"errors"
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
)

var bracketed Formatter = func(s Setting) string { return "<" + s.Option + "=" + s.Value + ">" }

func TestReword(t *testing.T) {
	for message, want := range map[string]string{
		"set sample to -1 to look at all, or declare the type in columns": "<sample=-1> to look at all, or <columns=>",
		"set skip_footer to leave it out":                                 "<skip_footer=> to leave it out",
		`set escape to \ and set quote to none`:                           `<escape=\> and <quote=none>`,
		`"a \" set sample to 5" is text; set null_values`:                 `"a \" set sample to 5" is text; <null_values=>`,
		"its offset would be lost":                                        "its offset would be lost",
	} {
		if got := bracketed.Reword(message); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRewordErrorLeavesTheOriginalAndTheCell(t *testing.T) {
	original := &connector.ParseError{File: "a.csv", Cell: "set quote", Reason: "set null_values"}
	err := bracketed.RewordError(fmt.Errorf("reading: %w", original))
	if want := `reading: a.csv: "set quote": <null_values=>`; err.Error() != want || !errors.Is(err, connector.ErrParse) {
		t.Errorf("got %v, want the parse error %s", err, want)
	}
	if reworded, _ := errors.AsType[*connector.ParseError](err); reworded.Reason != "<null_values=>" || original.Reason != "set null_values" {
		t.Errorf("the reasons are %q and, originally, %q", reworded.Reason, original.Reason)
	}
}
