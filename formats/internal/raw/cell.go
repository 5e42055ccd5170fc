package raw

// A Cell is the position of one value in a block's text, without its quotes.
// A cell whose Size is 0 is NULL. An empty cell that has a flag is the empty string.
type Cell struct {
	Start uint32
	Size  uint32 // the length in bytes, combined with the flags below
}

// These flags are stored in the high bits of [Cell.Size].
const (
	// Quoted marks a cell that was enclosed in quotes.
	Quoted = 1 << 31
	// Escaped marks a cell whose text must be unescaped before it is used.
	Escaped = 1 << 30
	// Unreadable marks a spreadsheet cell that has no usable value, such as #DIV/0!.
	// It fits no type, unless null_values lists its text. It shares a bit with Escaped,
	// because spreadsheet cells have no escapes.
	Unreadable = Escaped
)

// Len returns the length of the cell's text.
func (c Cell) Len() uint32 { return c.Size &^ (Quoted | Escaped) }

// IsQuoted reports whether the cell has the [Quoted] flag.
func (c Cell) IsQuoted() bool { return c.Size&Quoted != 0 }

// In returns the part of text that the cell covers, still escaped.
func (c Cell) In(text []byte) []byte { return text[c.Start : c.Start+c.Len()] }

// A Span is the position of one record in a block's text, including its line end.
type Span struct{ Start, End uint32 }

// In returns the part of text that the span covers.
func (s Span) In(text []byte) []byte { return text[s.Start:s.End] }
