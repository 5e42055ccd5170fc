package csv

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/bytescan"
)

// A dialect is the punctuation of a file.
type dialect struct {
	separator byte
	quote     byte // 0 for none
	escape    byte // the quote itself, where quotes are doubled
	spaced    bool // a space follows each separator

	unquotedEscapes bool // the escape works outside quotes too
	trustQuotes     bool // the options name the quote, so a quoteChecker reports no row
	escapes         *bytescan.Escapes
}

// dialectOf reads the options, with a comma if they name no separator.
func dialectOf(o formats.Options) (d dialect, err error) {
	if d.separator, err = character("separator", cmp.Or(o.Separator, ",")); err != nil {
		return d, err
	}
	if o.Quote != "none" {
		if d.quote, err = character("quote", cmp.Or(o.Quote, `"`)); err != nil {
			return d, err
		}
	}
	if d.escape = d.quote; o.Escape != "" {
		if d.escape, err = character("escape", o.Escape); err != nil {
			return d, err
		}
	}
	if d.separator == d.quote || d.separator == d.escape {
		return d, connector.Errorf(connector.ErrInvalid, "the separator must differ from the quote and the escape")
	}
	// An escape of " says that quotes are doubled, which means nothing where quote is none.
	d.unquotedEscapes = d.escape != d.quote && d.escape != '"' && (o.UnquotedEscapes == nil || *o.UnquotedEscapes)
	d.trustQuotes = o.Quote != ""
	d.escapes = &bytescan.Escapes{Lead: d.escape}
	d.escapes.Means[d.quote], d.escapes.Means[d.escape] = d.quote, d.escape
	return d, nil
}

func character(option, value string) (byte, error) {
	if value == `\t` || value == "tab" {
		return '\t', nil
	}
	if value == "space" {
		return ' ', nil
	}
	if len(value) != 1 || value[0] >= 0x80 || strings.ContainsAny(value, "\x00\r\n") {
		return 0, connector.Errorf(connector.ErrInvalid, "%s must be one ASCII character, not %q", option, value)
	}
	return value[0], nil
}

// Cut prefers a line end with an even number of quotes before it.
func (d dialect) Cut(chunk []byte) int {
	last := text.LastLineEnd(chunk)
	quote := []byte{d.quote}
	quotes := bytes.Count(chunk[:last], quote)
	for cut := last; cut > 0; {
		if quotes%2 == 0 && !d.startsEscapedCRLF(chunk[cut-1:]) {
			return cut
		}
		earlier := text.LastLineEnd(chunk[:cut-1])
		quotes, cut = quotes-bytes.Count(chunk[earlier:cut], quote), earlier
	}
	if last > 0 && d.startsEscapedCRLF(chunk[last-1:]) {
		return 0
	}
	return last
}
