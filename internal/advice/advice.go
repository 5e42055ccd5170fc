// Package advice translates the advice in a reader's errors and notes for the
// interface that the user is typing in.
//
// A format does not know who called it, so it names options by their keys in
// berth.json, in one of three phrases:
//
//	set OPTION
//	set OPTION to VALUE
//	declare … in columns
//
// VALUE is an integer, true, false, none, tab, space or one punctuation mark. SQL and the
// command line pass a [Spelling] that writes each phrase in their own syntax.
// Nothing here decides behaviour: it changes only what a person reads.
package advice

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Setting is one piece of advice.
type Setting struct {
	Phrase string // as it stands in the message
	Option string // a key of a table's entry
	Value  string // empty if the user has to choose it
}

// A Spelling returns the text that replaces the phrase of a setting.
type Spelling func(Setting) string

// phrases also matches quoted text, so that a cell which happens to read like
// advice is passed over whole.
var phrases = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"` +
		`|\bset (` + strings.Join(optionKeys(), "|") + `)\b(?: to (-?\d+\b|true\b|false\b|none\b|tab\b|space\b|[\\,.]))?` +
		`|\bdeclare (?:\w+ ){1,3}in (columns)\b`)
})

// optionKeys returns the JSON keys of [formats.Options].
func optionKeys() (keys []string) {
	for field := range reflect.TypeFor[formats.Options]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// Reword returns a note or a reason with its advice in another spelling.
func (spell Spelling) Reword(message string) string {
	return phrases().ReplaceAllStringFunc(message, func(phrase string) string {
		match := phrases().FindStringSubmatch(phrase)
		if option := match[1] + match[3]; option != "" {
			return spell(Setting{Phrase: phrase, Option: option, Value: match[2]})
		}
		return phrase
	})
}

// RewordAll is [Spelling.Reword] for each of some notes.
func (spell Spelling) RewordAll(notes []string) []string {
	reworded := make([]string, len(notes))
	for i, note := range notes {
		reworded[i] = spell.Reword(note)
	}
	return reworded
}

// RewordError rewords the reason of a [connector.ParseError] within err. Other
// errors, and nil, are returned as they are. It does not modify err, which a
// connection may have cached.
func (spell Spelling) RewordError(err error) error {
	original, ok := errors.AsType[*connector.ParseError](err)
	if !ok {
		return err
	}
	reworded := *original
	reworded.Reason = spell.Reword(original.Reason)
	if err.Error() == original.Error() {
		return &reworded
	}
	return &wrappedError{strings.Replace(err.Error(), original.Error(), reworded.Error(), 1), []error{&reworded, err}}
}

// A wrappedError stands for an error that wrapped a ParseError. It matches all
// that the original matched, and gives the reworded ParseError to [errors.As].
type wrappedError struct {
	message string
	causes  []error
}

func (e *wrappedError) Error() string   { return e.message }
func (e *wrappedError) Unwrap() []error { return e.causes }
