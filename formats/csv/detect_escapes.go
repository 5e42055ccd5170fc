package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/formats"
)

// detectUnquotedEscapes decides, from the start of a file, whether the escape character of the
// options also works outside quotes. It returns the options to read the file with, and a note or "".
// If the options have no escape character, it only notes that the file seems to need one.
func detectUnquotedEscapes(o formats.Options, head []byte) (formats.Options, string) {
	d, err := dialectOf(o)
	switch {
	case err != nil, o.UnquotedEscapes != nil: // The caller reports invalid options.
		return o, ""
	case o.Escape == "":
		return o, textDumpNote(o, head)
	case !d.unquotedEscapes:
		return o, ""
	}

	switch counts := countEscapes(head, d.escape, o); {
	case counts.unknown > 0 && counts.nulls == 0:
		o.UnquotedEscapes = new(false)
		return o, fmt.Sprintf("outside quotes, %c is read as text, since it does not always start an escape sequence; "+
			"to override this, set unquoted_escapes to true", d.escape)
	case counts.nulls > 0 && d.quote != 0 && bytes.IndexByte(head, d.quote) < 0:
		return o, "empty fields are read as NULL; if they are empty strings, as in a database's text dump, set quote to none"
	}
	return o, ""
}

// textDumpNote returns a note if head looks like a text dump of PostgreSQL or MySQL, and otherwise "".
func textDumpNote(o formats.Options, head []byte) string {
	counts := countEscapes(head, '\\', o)
	isHandledAlready := slices.Contains(o.NullValues, `\N`) && counts.known == 0
	if isHandledAlready || counts.unknown > 0 {
		return ""
	}
	firstLine, _, _ := bytes.Cut(head, []byte{'\n'})
	hasTabs := bytes.IndexByte(firstLine, '\t') >= 0
	if counts.nulls == 0 && (counts.known == 0 || !hasTabs) {
		return ""
	}

	note := `the file looks like a text dump of PostgreSQL or MySQL, and its backslashes are read as text; ` +
		`to read \N as NULL and resolve the other escapes, set escape to \`
	if o.Quote == "" && (hasTabs || bytes.IndexByte(head, '"') < 0) {
		note += " and set quote to none"
	}
	return note
}

// escapeCounts counts the uses of an escape character at the start of a file.
type escapeCounts struct {
	nulls   int // fields that are \N
	known   int // other escape sequences
	unknown int // escape characters that start no sequence, as in C:\Users
}

// countEscapes works without knowing the separator or which text is quoted.
func countEscapes(head []byte, escape byte, o formats.Options) (counts escapeCounts) {
	delimiters := []byte(commonSeparators + "\r\n" + o.Separator)
	isBoundary := func(i int) bool { return i < 0 || i >= len(head) || slices.Contains(delimiters, head[i]) }
	for i := 0; ; i += 2 {
		offset := bytes.IndexByte(head[i:], escape)
		i += offset
		if offset < 0 || i+1 == len(head) {
			return counts
		}

		letter := head[i+1]
		_, isControlCode := controlCodes[letter]
		isWholeField := isBoundary(i-1) && isBoundary(i+2)
		followsDrive := i >= 2 && head[i-1] == ':' && (isBoundary(i-3) || head[i-3] == '"') // as in C:\temp
		switch {
		case letter == nullLetter && isWholeField:
			counts.nulls++
		case letter == endLetter && isWholeField:
			counts.known++
		case letter != escape && followsDrive:
			counts.unknown++
		case isControlCode, letter == escape, letter == '"', o.Quote == string(letter), isBoundary(i + 1):
			counts.known++
		default:
			counts.unknown++
		}
	}
}
