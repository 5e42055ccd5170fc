package formats

// A Style is the part of a text file's dialect that no option describes, because a reader
// accepts every variant of it. The zero value is the style of a new file.
type Style struct {
	// LineEnd is "\n", "\r\n" or "\r". Empty means "\n".
	LineEnd string

	// ByteOrderMark names the encoding whose mark starts the file, such as "utf-8" or
	// "utf-16le", or is empty. As in a read, it overrides [Options.Encoding].
	ByteOrderMark string

	// JSONArray, unless it is nil, chooses between one array and JSON lines, whatever the format's name.
	JSONArray *bool

	// ExactDates refuses a date that [Options.DateFormat] cannot hold, which is otherwise written in ISO 8601.
	ExactDates bool

	// NotKept describes what a write in this style would still do differently from the file.
	// A write ignores it.
	NotKept []string
}

// BecomesUTF8 is the entry of [Style.NotKept] for a file whose encoding is neither UTF-8 nor declared.
const BecomesUTF8 = "its encoding becomes UTF-8; to keep the old one, set the table's encoding"

// Styled is implemented by a [Table] that can report the style of its file.
type Styled interface {
	Style() (Style, error)
}

// StyleOf returns the style of a table's file, or the zero Style if its format has none.
func StyleOf(table Table) (Style, error) {
	if styled, ok := table.(Styled); ok {
		return styled.Style()
	}
	return Style{}, nil
}
