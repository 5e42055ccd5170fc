package connector

import "github.com/apache/arrow-go/v18/arrow"

// A Scan says which rows and columns to read.
type Scan struct {
	Source  string   // a declared table, [Files] or [Contents]
	Path    string   // instead of Source, a file, folder or glob; on Files and Contents, a glob
	Columns []string // nil means all, which leaves out [FileColumn] and [LineColumn]
	Where   Filter   // nil means every row
	Limit   int64    // 0 means none
	Native  bool     // keep the file's own Arrow types in place of those of [Type]

	// Nested keeps structs and maps, whose fields get the types of [NestedTypeOf], in
	// place of making them JSON. The objects of a JSON file become structs too, where its
	// sample has one shape; with Native, that is all it changes. A column that is declared
	// as json stays JSON, and a connector that has no structs may ignore Nested.
	Nested bool

	// Options say how to read a Path that has no Source. They are a JSON object with
	// the other keys of a table's entry, such as {"format": "csv", "separator": ";"}.
	// A connector that cannot honour one fails the scan.
	Options []byte

	// OnBadRow, if set, is handed each row of a text file that cannot be read, and
	// the read goes on without it unless that returns an error. It is called from
	// [Reader.Next], in order; under a Limit, perhaps for rows just past it. A
	// fault that leaves the following rows in doubt still fails the read.
	OnBadRow func(BadRow) error
}

// The columns that a table of files has when a [Scan] names them, in Columns or
// Where, unless it has real ones by those names.
const (
	FileColumn = "_file" // the path of the row's file
	LineColumn = "_line" // the line on which the row starts; NULL in a format without lines
)

// A BadRow is a row that was left out, and why.
type BadRow struct {
	ParseError
	Text string // the whole record
}

// A Description tells what a [Scan] returns.
type Description struct {
	Schema  *arrow.Schema
	Format  string // or those of its files, parted by commas
	Files   int    // how many the table has, if it is a folder or a glob
	Rows    int64  // a guess at how many the table has, for planning; 0 if there is none
	Origin  Origin
	Options map[string]string // the table options in force, declared or found
	Notes   []string          // what the reader decided for itself, and why

	// MemberOrigins, unless it is nil, lists the origin of each file of a folder or a glob.
	MemberOrigins func() []Origin `json:"-"`
}

// An Origin names the exact data behind a read. An effect can be made
// conditional on its Version.
type Origin struct {
	Connection string
	Root       string // the absolute path of the connection's folder, if it has one
	Resource   string // a path under the connection's root
	Version    string // opaque; differs whenever the content does

	// MemberOf is the Resource of the folder or glob through which a file was read, if any.
	// The file's own Resource then has its links followed.
	MemberOf string `json:",omitempty"`
}
