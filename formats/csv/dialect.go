package csv

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/bytescan"
)

// A dialect is the punctuation of a file.
type dialect struct {
	separator byte
	quote     byte // 0 if there is none
	escape    byte // equal to quote if quotes are escaped by doubling them
	spaced    bool // a space follows each separator, and is not part of the field

	unquotedEscapes bool // the escape character also works outside quotes
	quoteIsGiven    bool // the options name the quote, so there is no need to warn about quotes
	escapes         *bytescan.Escapes
}

// dialectOf returns the dialect that the options describe. The default separator is a comma.
func dialectOf(o formats.Options) (d dialect, err error) {
	if d.separator, err = parseCharacter("separator", cmp.Or(o.Separator, ",")); err != nil {
		return d, err
	}
	if o.Quote != "none" {
		if d.quote, err = parseCharacter("quote", cmp.Or(o.Quote, `"`)); err != nil {
			return d, err
		}
	}
	d.escape = d.quote
	if o.Escape != "" {
		if d.escape, err = parseCharacter("escape", o.Escape); err != nil {
			return d, err
		}
	}
	if d.separator == d.quote || d.separator == d.escape {
		return d, connector.Errorf(connector.ErrInvalid, "the separator must differ from the quote and the escape")
	}

	// An escape of " only says that quotes are doubled, so it has no effect if quote is none.
	hasEscapeCharacter := d.escape != d.quote && d.escape != '"'
	d.unquotedEscapes = hasEscapeCharacter && (o.UnquotedEscapes == nil || *o.UnquotedEscapes)
	d.quoteIsGiven = o.Quote != ""
	d.escapes = &bytescan.Escapes{Lead: d.escape}
	d.escapes.Means[d.quote], d.escapes.Means[d.escape] = d.quote, d.escape
	return d, nil
}

// parseCharacter parses the value of an option that names one character.
func parseCharacter(option, value string) (byte, error) {
	switch {
	case value == `\t`, value == "tab":
		return '\t', nil
	case value == "space":
		return ' ', nil
	case len(value) != 1, value[0] >= utf8.RuneSelf, strings.ContainsAny(value, "\x00\r\n"):
		return 0, connector.Errorf(connector.ErrInvalid, "%s must be one ASCII character, not %q", option, value)
	}
	return value[0], nil
}

func (d dialect) withSeparator(separator byte) dialect {
	d.separator = separator
	return d
}
