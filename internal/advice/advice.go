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
// command line pass a [Formatter] that writes each phrase in their own syntax.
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
	Phrase string // the text in the message
	Option string // the key of the option in berth.json
	Value  string // empty if the user has to choose it
}

// A Formatter returns the text that replaces the phrase of a setting.
type Formatter func(Setting) string

// phrases matches the three phrases of advice. It also matches quoted text, so that a quoted
// cell which happens to look like advice is skipped as a whole.
var phrases = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"` +
		`|\bset (` + strings.Join(optionKeys(), "|") + `)\b(?: to (-?\d+\b|true\b|false\b|none\b|tab\b|space\b|[\\,.]))?` +
		`|\bdeclare (?:\w+ ){1,3}in (columns)\b`)
})

// optionKeys returns patterns for the JSON keys of [formats.Options], and for the options that
// registered formats have of their own.
func optionKeys() (keys []string) {
	for field := range reflect.TypeFor[formats.Options]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && key != "" {
			keys = append(keys, key)
		}
	}
	for _, format := range formats.Registered() {
		for _, key := range format.CustomOptions {
			keys = append(keys, regexp.QuoteMeta(key))
		}
	}
	return keys
}

// Reword returns a note or the reason of an error, with its advice formatted anew.
func (format Formatter) Reword(message string) string {
	return phrases().ReplaceAllStringFunc(message, func(phrase string) string {
		match := phrases().FindStringSubmatch(phrase)
		if option := match[1] + match[3]; option != "" {
			return format(Setting{Phrase: phrase, Option: option, Value: match[2]})
		}
		return phrase
	})
}

// RewordAll calls [Formatter.Reword] on each note.
func (format Formatter) RewordAll(notes []string) []string {
	reworded := make([]string, len(notes))
	for i, note := range notes {
		reworded[i] = format.Reword(note)
	}
	return reworded
}

// RewordError rewords the reason of a [connector.ParseError] within err. Other
// errors, and nil, are returned as they are. It does not modify err, which a
// connection may have cached.
func (format Formatter) RewordError(err error) error {
	original, ok := errors.AsType[*connector.ParseError](err)
	if !ok {
		return err
	}
	reworded := *original
	reworded.Reason = format.Reword(original.Reason)
	if err.Error() == original.Error() {
		return &reworded
	}
	return &wrappedError{strings.Replace(err.Error(), original.Error(), reworded.Error(), 1), []error{&reworded, err}}
}

// A wrappedError replaces an error that wrapped a ParseError. It matches every error that the
// original matched, and [errors.As] finds the reworded ParseError in it.
type wrappedError struct {
	message string
	causes  []error
}

func (e *wrappedError) Error() string   { return e.message }
func (e *wrappedError) Unwrap() []error { return e.causes }
