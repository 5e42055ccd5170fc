package formats

// A Style is the part of a text file's dialect that no option describes, because a reader
// accepts every variant of it. It lets a new file look like the one that it replaces.
// The zero value is the default style.
type Style struct {
	// LineEnd is "\n", "\r\n" or "\r". Empty means "\n".
	LineEnd string

	// ByteOrderMark names the encoding whose mark starts the file, such as "utf-8" or "utf-16le".
	// It is empty if there is no mark. It overrides [Options.Encoding], as a mark does in a read.
	ByteOrderMark string

	// JSONArray chooses between one JSON array and JSON lines. If it is nil, the format decides.
	JSONArray *bool

	// ExactDates makes a write fail on a date that [Options.DateFormat] cannot represent.
	// Without it, such a date is written in ISO 8601.
	ExactDates bool

	// NotKept describes each way in which a file written in this style would still differ from
	// the original. It is for the notes of a plan, and a write ignores it.
	NotKept []string
}

// BecomesUTF8 is the entry of [Style.NotKept] for a file whose encoding is neither UTF-8 nor declared.
const BecomesUTF8 = "its encoding becomes UTF-8; to keep the old one, set the table's encoding"

// Styled is implemented by a [Table] that can report the style of its file.
type Styled interface {
	// Style returns the style in which to write a file that looks like this one. It may read the file.
	Style() (Style, error)
}

// StyleOf returns the style of a table's file, or the zero Style if the table is not [Styled].
func StyleOf(table Table) (Style, error) {
	if styled, ok := table.(Styled); ok {
		return styled.Style()
	}
	return Style{}, nil
}
