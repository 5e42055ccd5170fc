package connector

import "github.com/apache/arrow-go/v18/arrow"

// A Scan says which rows and columns to read.
type Scan struct {
	// Source is the name of a declared table, or [Files] or [Contents].
	Source string

	// Path is a file, a folder or a glob to read as a table, in place of a Source.
	// With the source Files or Contents, it is a glob that selects the files to list.
	Path string

	// Columns are the columns to return, in this order. Nil means all of them, except for
	// [FileColumn] and [LineColumn].
	Columns []string

	// Where selects the rows. Nil means every row.
	Where Filter

	// Limit is the most rows to return. 0 means no limit.
	Limit int64

	// Native keeps the file's own Arrow types, such as int32, instead of converting each column
	// to the Arrow type of its [Type].
	Native bool

	// Nested keeps structs and maps instead of converting them to JSON. Their fields get the
	// types of [NestedTypeOf]. The objects in a JSON file become structs too, if all the sampled
	// ones have the same shape. When Native is set, that is the only thing that Nested changes.
	//
	// A column that is declared as json stays JSON. A connector that has no structs may ignore Nested.
	Nested bool

	// Options say how to read a Path that has no Source. They are a JSON object with the keys of a
	// table's entry in the configuration, such as {"format": "csv", "separator": ";"}.
	// A connector must fail the scan if it cannot honor one of them.
	Options []byte

	// OnBadRow, if it is not nil, is called for each row of a text file that cannot be parsed.
	// The read skips that row and continues, unless OnBadRow returns an error. Damage that leaves
	// the following rows in doubt still fails the read.
	//
	// It is called from [Reader.Next], in the order of the rows. With a Limit, it may also be
	// called for rows just past the limit.
	OnBadRow func(BadRow) error
}

// A table that is read from files has these virtual columns, unless it has real columns of the same
// names. A [Scan] gets them only by naming them, in Columns or in Where.
const (
	FileColumn = "_file" // the path of the row's file
	LineColumn = "_line" // the line on which the row starts; NULL in a format without lines
)

// A BadRow is a row that a read has skipped, with the reason. See [Scan.OnBadRow].
type BadRow struct {
	ParseError
	Text string // the whole record
}

// A Description says what a [Scan] would return.
type Description struct {
	Schema *arrow.Schema

	// Format is the table's format. If its files have several, they are separated by commas.
	Format string

	// Files is the number of files in the table, if it is a folder or a glob.
	Files int

	// Rows estimates the number of rows in the table, for query planning. 0 means unknown.
	Rows int64

	Origin Origin

	// Options are the table's options that are in force, whether declared or detected.
	Options map[string]string

	// Notes explain, for people, what the reader has decided without being told, and why.
	Notes []string

	// MemberOrigins, if it is not nil, returns the origin of each file of a folder or a glob.
	MemberOrigins func() []Origin `json:"-"`
}

// An Origin identifies the exact data that a read came from. An effect can be made conditional on
// its Version, for optimistic concurrency.
type Origin struct {
	Connection string // the connection's name
	Root       string // the absolute path of the connection's folder, if it has one
	Resource   string // a path under the connection's root
	Version    string // opaque; it must differ whenever the content does

	// MemberOf is set for a file that was read as part of a folder or a glob, and is the Resource
	// of that folder or glob. The file's own Resource then has its symbolic links resolved.
	MemberOf string `json:",omitempty"`
}
